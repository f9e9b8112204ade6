// docs/operators.md is generated from the registry. To rewrite it, run this test with
// WEFT_WRITE_MANUAL set.
#include <fstream>

#include "support/generated_page.hpp"
#include "weft/linked_operators.hpp"
#include "weft/plan/registry.hpp"

namespace weft::test {
namespace {

std::string describe(const Arity& arity) {
  if (arity.most == Arity::any) return detail::cat(arity.least, " or more");
  return arity.most == arity.least ? detail::cat(arity.least)
                                   : detail::cat(arity.least, "-", arity.most);
}

std::string manual(const OperatorRegistry& registry) {
  std::string text = R"(# Operators

Generated from the registry by `tests/lowering/manual_test.cpp`.

Each operator follows its ONNX specification, in every version from opset 7 on, for float32, float16,
float64, the 8- to 64-bit integers and bool, as far as the specification allows each. Float16 is
computed in float32. A bfloat16 constant is widened to float32, and int4 and uint4 constants can be
dequantized. Strings, optionals, maps and the 4- to 8-bit floats are refused as unsupported, and so
is an attribute that is not listed here.

A model has one plan for each value of the inputs under "Planned on" (counted from 0), unless they
are constants or follow from shapes. See [models.md](models.md).

| Operator | Inputs | Outputs | Planned on | Attributes | Notes |
|---|---|---|---|---|---|
)";
  for (const std::string& name : registry.names()) {
    if (name.starts_with("weft.")) continue;
    const OperatorTraits& traits = *registry.find(name);
    INFO(name << " must list its attributes, or any other would be ignored");
    REQUIRE(traits.attributes);
    std::string planned_on;
    for (const Index input : traits.value_inputs)
      planned_on += detail::cat(planned_on.empty() ? "" : ", ", input);
    text += detail::cat("| ", name, " | ", describe(traits.inputs), " | ", describe(traits.outputs),
                        " | ", planned_on, " | ", traits.attributes.value(), " | ", traits.note,
                        " |\n");
  }
  text +=
      "\n## Conformance\n\nThe node tests of ONNX 1.24 for these operators and types pass, but for "
      "these:\n\n";
  std::ifstream exceptions(WEFT_SOURCE_DIR "/tests/conformance/exceptions.txt");
  for (std::string line; std::getline(exceptions, line);) {
    if (!line.starts_with('#')) text += detail::cat("- ", line, ".\n");
  }
  text +=
      "\n## Passes\n\nThese run in order when a model is loaded. `ModelOptions::disabled` turns "
      "any of them off, as it does\n`fold_constants` and `winograd`.\n\n";
  for (const Pass& pass : registry.passes()) text += detail::cat("- `", pass.name, "`\n");
  return text;
}

}  // namespace

TEST_CASE("the manual lists the registry's operators") {
  check_generated_page(WEFT_SOURCE_DIR "/docs/operators.md", manual(linked_operators()));
}

}  // namespace weft::test
