// The public names for operators and passes of a user's own.
#include <weft/graph.hpp>
#include <weft/runtime.hpp>

#include "support/catch.hpp"

namespace {

using weft::DataType;
using weft::Operand;

/// The first `count[0]` elements of x, each plus a constant.
class ShiftedPrefix {
 public:
  explicit ShiftedPrefix(weft::Setup& setup)
      : shift_(weft::dense(setup.planner(), setup.constant(2))) {
    CHECK((setup.node().op == "my.Prefix" && setup.opset() == weft::newest_opset));
    CHECK((setup.has_input(2) && !setup.wants_output(1) && setup.allows("winograd")));
    CHECK(setup.attributes().get<float>("gain", 1) == 1);
    setup.release_input(2);
  }

  weft::Lowered plan(weft::Planner& planner, const weft::Operands& in) const {
    CHECK((in.size() == in.end() - in.begin() && !in[2]));
    const Operand y = planner.allocate(DataType::f32, in[0].shape());
    weft::copy(planner, in[0], y);
    const Operand flat = weft::reshape(planner, y, {y.elements()});
    const weft::Ref<const float> shift = planner.read<float>(shift_);
    const weft::Ref<float> values = planner.write<float>(flat);
    const weft::Work work{.items = y.elements(), .rounds = 1, .flops = 1, .scalars = 0, .bytes = 8};
    CHECK(work.grain == 1);
    planner.add_step("shift", work, [=](const weft::Tile& tile) {
      float& kept = *tile.scratch<float>();
      kept = weft::read_once(*tile[shift]);
      for (weft::Index i = tile.begin; i < tile.end; ++i) tile[values][i] += kept;
      if (tile.round > 0) tile.fail("there is one round");
    });
    return weft::Lowered::when_known(in[1], [flat](weft::Planner&, const Operand& count) {
      return flat.sliced(0, 0, count.ints()[0]);
    });
  }

 private:
  Operand shift_;
};

static_assert(weft::Operator<ShiftedPrefix>);

/// Reverses a vector, by way of scratch memory of just the size that it needs.
struct Reversed {
  static weft::Lowered plan(weft::Planner& planner, const weft::Operands& in) {
    const weft::Index count = in[0].elements();
    const Operand y = planner.allocate(DataType::f32, in[0].shape());
    const weft::Ref<const float> from = planner.read<float>(weft::dense(planner, in[0]));
    const weft::Ref<float> to = planner.write<float>(y);
    planner.add_step("reverse", {.items = 1}, [=](const weft::Tile& tile) {
      float* const kept = tile.scratch<float>(count);
      std::copy_n(tile[from], count, kept);
      std::reverse_copy(kept, kept + count, tile[to]);
    });
    return y;
  }
};

}  // namespace

TEST_CASE("the interface of operands") {
  const Operand x(weft::Tensor::of<float>({2, 2}, {1, 2, 3, 4}));
  const Operand turned = x.transposed({1, 0});
  CHECK((x.is_constant() && x.is_dense() && turned.is_dense(turned.order())));
  CHECK((turned.strides() == weft::Shape{1, 2} && !turned.try_reshape({4})));
  CHECK(turned.selected(0, 1).doubles() == std::vector<double>{2, 4});
  CHECK(x.restrided({2}, {3}).value().values<float>()[1] == 4);
  CHECK(x.unsqueezed(0).broadcast_to({3, 2, 2}).rank() == 3);
  CHECK((x.standing_for_f16(true).stands_for_f16() && x.type() == DataType::f32));
  CHECK(weft::to_string(x) == "float32 [2,2]");
}

TEST_CASE("the interface of a registry") {
  weft::OperatorRegistry operators;
  operators.add<ShiftedPrefix>("my.Prefix",
                               weft::OperatorTraits{.inputs = weft::Arity{.least = 3, .most = 3},
                                                    .outputs = {1, weft::Arity::any},
                                                    .value_inputs = {},
                                                    .half = weft::HalfRule::widen,
                                                    .folds_after_passes = false,
                                                    .has_subgraphs = false,
                                                    .note = "Mine."});
  STATIC_REQUIRE(weft::HalfRule::move != weft::HalfRule::convert);
  operators.add_pass(weft::Pass{.name = "tenfold", .stage = 0, .run = [](weft::Graph& graph) {
                                  graph.constants.at("shift") = weft::Tensor::scalar(10.0F);
                                }});
  CHECK(operators.names() == std::vector<std::string>{"my.Prefix"});
  CHECK((operators.find("my.Prefix")->note == "Mine." && operators.passes().size() == 1));

  weft::Workspace workspace(
      weft::compile({.inputs = {{"x", DataType::f32}, {"count", DataType::s64}},
                     .outputs = {{"y"}},
                     .constants = {{"shift", weft::Tensor::scalar(1.0F)}},
                     .nodes = {{"my.Prefix", {"x", "count", "shift"}, {"y"}}}},
                    operators));
  REQUIRE(
      workspace.run({weft::Tensor::of<float>({3}, {1, 2, 3}), weft::Tensor::scalar<weft::Index>(2)})
          .ok());
  CHECK(std::ranges::equal(workspace.outputs()[0].values<float>(), std::array{11.0F, 12.0F}));
}

TEST_CASE("the interface of a tile's scratch memory with a size") {
  weft::OperatorRegistry operators;
  operators.add<Reversed>("my.Reversed");
  weft::Workspace workspace(weft::compile({.inputs = {{"x", DataType::f32}},
                                           .outputs = {{"y"}},
                                           .nodes = {{"my.Reversed", {"x"}, {"y"}}}},
                                          operators));
  REQUIRE(workspace.run({weft::Tensor::of<float>({3}, {1, 2, 3})}).ok());
  CHECK(std::ranges::equal(workspace.outputs()[0].values<float>(), std::array{3.0F, 2.0F, 1.0F}));
}
