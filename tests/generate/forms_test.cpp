// Each form of decoder gives the logits of its graph, with the cache in place wherever that is
// right.
#include "generate/decoders.hpp"
#include "support/catch.hpp"
#include "tools/support/decoding.hpp"
#include "tools/support/runner.hpp"
#include "weft/generate/generator.hpp"
#include "weft/kernels/gemm/half_weights.hpp"

namespace weft::test {
namespace {

using Catch::Matchers::Contains;

/// Checks that `graph` has the logits of `sketch` after prompts, single tokens and a rewind.
/// Returns why the cache is copied.
std::string check_graph(Graph graph, const DecoderSketch& sketch, DecoderOptions options = {},
                        Index longest = 23) {
  options.capacity = longest + 3;
  const Decoder decoder = tools::make_decoder(std::move(graph), options);
  const auto executor = tools::make_executor({.workers = 2});
  Generator generator(*executor, decoder);
  const Tensor encoded = random_tensor({1, 1, 5, sketch.width()});
  if (sketch.is_merged) generator.set_context({encoded});

  const auto check_after = [&](Index count) {
    REQUIRE(generator.generate(some_prompt(count), {.max_tokens = 0}).status.message() == "ok");
    const Tensor expected =
        sketch.expected_logits({generator.tokens().begin(), generator.tokens().end()}, encoded);
    CHECK(difference({{decoder.vocabulary_size()}, generator.logits()}, expected, 2e-4) == "");
  };
  check_after(longest);
  REQUIRE(generator.generate({}, {.max_tokens = 2}).ok());
  check_after(1);
  generator.rewind(6);
  check_after(0);
  check_after(3);
  return decoder.why_cache_is_copied();
}

std::string check_decoder(const DecoderSketch& sketch, const DecoderOptions& options = {},
                          Index longest = 23) {
  return check_graph(sketch.graph(), sketch, options, longest);
}

TEST_CASE("every form of attention keeps its cache in place") {
  using enum AttentionForm;
  const AttentionForm form = GENERATE(spelled_out, standard, multi_head, group_query);
  DecoderSketch sketch{.form = form, .groups = form == multi_head ? 4 : 2};
  CAPTURE(form);
  SECTION("with shared heads") { CHECK(check_decoder(sketch) == ""); }
  SECTION("with a window, and heads that fill no vector") {
    sketch.window = 7;
    sketch.depth = 6;
    CHECK(check_decoder(sketch, {.max_chunk = 4}) == "");
  }
  SECTION("unless it is asked not to") {
    CHECK_THAT(check_decoder(sketch, {.cache_in_place = false}), Contains("cache_in_place"));
  }
}

TEST_CASE("the habits of a tracing exporter leave the cache in place") {
  CHECK(check_decoder({.is_traced = true}) == "");
  // This mask cannot be made for as many tokens as the cache holds.
  const DecoderSketch tabled{.bias = "Gather #f32[100]=0 keys > none ; Add causal none > bias ; "};
  CHECK(tools::make_decoder(tabled.graph(), {.capacity = 300}).why_cache_is_copied() == "");
}

TEST_CASE("the tokens and their positions may come in other forms") {
  const DecoderSketch sketch;
  Graph graph = sketch.graph();
  const auto maker_of = [&](std::string_view name) -> Node& {
    return *std::ranges::find(graph.nodes, name, [](const Node& node) { return node.outputs[0]; });
  };
  SECTION("32-bit inputs") { graph.inputs[0].type = graph.inputs[1].type = DataType::s32; }
  SECTION("an input with one axis") {
    graph.inputs.push_back({"cache_position", DataType::s64, Shape{-1}});
    maker_of("pe").inputs[1] = "cache_position";
  }
  SECTION("a slice of the table of positions") {
    graph.constants["axis"] = Tensor::of<Index>({1}, {0});
    maker_of("pe") = {"Slice", {"wp", "from", "to", "axis"}, {"pe"}};
    graph.nodes.push_back({"Unsqueeze", {"cached", "axis"}, {"from"}});
    graph.nodes.push_back({"Unsqueeze", {"total", "axis"}, {"to"}});
  }
  CHECK(check_graph(graph, sketch) == "");
}

TEST_CASE("a long cache is read in several parts") {
  CHECK(check_decoder({.form = AttentionForm::group_query, .heads = 2, .groups = 1, .depth = 64},
                      {}, 600) == "");
}

TEST_CASE("a merged decoder makes the keys of its cross-attention once") {
  CHECK(check_decoder({.is_merged = true}) == "");
  CHECK(check_decoder({.is_merged = true}, {.cache_in_place = false}) != "");
  const auto executor = tools::make_executor({.workers = 1});
  Generator generator(
      *executor, tools::make_decoder(DecoderSketch{.is_merged = true}.graph(), {.capacity = 9}));
  CHECK_THAT(std::string(generator.generate(some_prompt(1)).status.message()),
             Contains("\"encoded\": give that to set_context"));
  CHECK_THROWS_WITH(generator.set_context({}), Contains("\"encoded\" is missing"));
}

TEST_CASE("a graph that a cache in place would change runs as it is written") {
  CHECK_THAT(
      check_decoder(
          {.bias =
               "Cast behind to=1 > d ; Mul d #f32[]=-0.1 > slope ; Add causal slope > bias ; "}),
      Contains("not causal"));

  DecoderSketch sketch;
  Graph graph = sketch.graph();
  for (Node& node : graph.nodes) {
    if (node.outputs[0] == "pe") node.inputs[1] = "total";
  }
  CHECK_THAT(tools::make_decoder(graph, {.capacity = 9}).why_cache_is_copied(),
             Contains("\"pe\" (Gather) depends on the length"));

  graph = sketch.graph();
  graph.constants["tiled"] = Tensor::of<Index>({1}, {1});
  graph.constants["twice"] = Tensor::of<Index>({4}, {2, 1, 1, 1});
  for (Node& node : graph.nodes) {
    if (node.outputs[0] == "uw1") node.inputs[1] = "tiled";
    if (node.outputs[0] == "ew1") node.inputs[1] = "twice";
  }
  CHECK_THAT(tools::make_decoder(graph, {.capacity = 9}).why_cache_is_copied(),
             Contains("rearranges \"present.1.value\""));
}

TEST_CASE("tied weights are held once") {
  const DecoderSketch sketch{.block = GENERATE(0, 16, 32)};
  CHECK(check_decoder(sketch) == "");
  const auto bytes = [&](const Strings& disabled) {
    return tools::make_decoder(sketch.graph(), {.capacity = 9, .model = {.disabled = disabled}})
        .constant_bytes();
  };
  const Index weights = DecoderSketch::vocabulary * sketch.width();
  CHECK(bytes({"tie_weights"}) - bytes({}) >= (sketch.block == 0 ? 4 * weights : weights / 2));
}

TEST_CASE("weights that were trained in 16 bits are kept in 16 bits") {
  const DecoderSketch sketch{.depth = GENERATE(6, 136),
                             .is_merged = GENERATE(false, true),
                             .trained_in = GENERATE(Arithmetic::f16, Arithmetic::bf16)};
  CHECK(check_decoder(sketch, {}, 9) == "");
  const auto bytes = [&](const DecoderSketch& its, const Strings& disabled) {
    return tools::make_decoder(its.graph(), {.capacity = 9, .model = {.disabled = disabled}})
        .constant_bytes();
  };
  const Strings off = {"keep_weights_in_16_bits"};
  const Index saved = bytes(sketch, off) - bytes(sketch, {});
  if (sketch.trained_in == Arithmetic::bf16 ||
      WEFT_FOR_ISA(best_isa(), half_weight_kernels).has_fast_f16) {
    // Each of the two layers has products with twice as many columns as the width.
    CHECK(saved >= 2 * (4 * sketch.width() * sketch.width()));
  }
  CHECK(bytes({}, off) == bytes({}, {}));
}

TEST_CASE("what is no decoder is refused") {
  CHECK_THROWS_WITH(tools::make_decoder(GraphText::parse("in x f32[1] ; Relu x")),
                    Contains("this model has the inputs \"x\""));
  CHECK_THROWS_WITH(tools::make_decoder(DecoderSketch().graph(), {.capacity = 0}),
                    Contains("capacity"));
}

}  // namespace
}  // namespace weft::test
