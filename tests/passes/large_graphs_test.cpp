// Long and wide graphs of standard operators load, plan and run. The hidden case shows the times:
//
//     test_passes "[.times]"
#include <chrono>
#include <iostream>

#include "support/catch.hpp"
#include "support/elements.hpp"
#include "support/graph_writer.hpp"
#include "support/text_models.hpp"
#include "weft/onnx/read.hpp"

namespace weft::test {
namespace {

/// `step` is repeated, with `@` for its number and `~` for the one before. `last` follows, with `*`
/// for all the results `y@`. With inputs of 1, the result is the number of steps.
struct Family {
  const char* name;
  const char* step;
  int nodes;
  const char* last;
};

constexpr Family families[] = {
    {"element-wise chain", "Add y~ x > y@", 1, "Sub y~ x"},
    {"chain of convolutions", "Conv y~ w > c@ ; Add c@ x > y@", 2, "Sub y~ x"},
    {"chain of constants", "Add k~ w > k@", 1, "Sub k~ w"},
    {"readers of one weight", "Conv x w > c@ ; Relu c@ > y@", 2, "Sum *"},
    {"quantized inputs", "DequantizeLinear u8[1,1,1] #f32[]=1 > d@ ; Flatten d@ > y@", 2,
     "Concat * axis=0 > all ; ReduceSum all"},
    {"branches", "If yes then_branch={ Add y~ x } else_branch={ out x } > y@", 2, "Sub y~ x"},
};

Graph graph_of_family(const Family& family, int nodes) {
  std::string text =
      "in x f32[1,1,1] ; let w #f32[1,1,1]=1 ; let yes #bool[]=1 ; Identity x > y0 ; "
      "Identity w > k0 ; ";
  const int steps = nodes / family.nodes;
  const auto append = [&](std::string_view pattern, int number) {
    for (const char letter : pattern) {
      if (letter == '@' || letter == '~') {
        text += std::to_string(letter == '@' ? number : number - 1);
      } else if (letter == '*') {
        for (int i = 1; i <= steps; ++i) text += detail::cat(" y", i);
      } else {
        text += letter;
      }
    }
  };
  for (int i = 1; i <= steps; ++i) append(detail::cat(family.step, " ; "), i);
  append(detail::cat(family.last, " > result ; out result"), steps + 1);
  return GraphText::parse(text);
}

/// Returns the seconds that reading, compiling and planning took.
double check_family(const Family& family, int nodes) {
  Graph graph = graph_of_family(family, nodes);
  std::reverse(graph.nodes.begin(), graph.nodes.end());
  const proto::Bytes file = proto::model_of(graph);

  const auto start = std::chrono::steady_clock::now();
  const Model model = make_model(read_onnx(proto::as_span(file)), linked_operators());
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;

  std::vector<Tensor> inputs(model.inputs().size(), Tensor::of<std::uint8_t>({1, 1, 1}, {1}));
  inputs[0] = Tensor::of<float>({1, 1, 1}, {1});
  const int steps = nodes / family.nodes;
  CAPTURE(family.name);
  CHECK(run_model(model, inputs)[0].values<float>()[0] == static_cast<float>(steps));
  return time.count();
}

TEST_CASE("graphs of 10,000 nodes load, last node first") {
  for (const Family& family : families) check_family(family, 10'000);
}

TEST_CASE("the time to load 10,000 and 100,000 nodes", "[.times]") {
  for (const Family& family : families) {
    const double small = check_family(family, 10'000);
    std::cout << family.name << ": " << small << " s, " << check_family(family, 100'000) << " s\n";
  }
}

}  // namespace
}  // namespace weft::test
