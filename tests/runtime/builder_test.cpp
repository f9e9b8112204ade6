// Graphs from the builder, and many requests on them at once.
#include <random>

#include "support/catch.hpp"
#include "support/graphs.hpp"
#include "weft/executor.hpp"
#include "weft/graph.hpp"
#include "weft/linked_operators.hpp"

namespace weft::test {

TEST_CASE("the builder knows shapes, open sizes included, and refuses a wrong call at once") {
  GraphBuilder net(linked_operators());
  const Value x = net.input("x", DataType::f32, {open_size, 3, open_size, 10});
  const Value y = net.add("Conv", {x, net.constant(random_tensor({4, 3, 3, 3}))});
  CHECK(y.type == DataType::f32);
  CHECK(y.shape == Shape{open_size, 4, open_size, 8});
  CHECK(net.add("Expand", {net.constant(Tensor::scalar(1.0F)), net.add("Shape", {y})}).shape ==
        y.shape);
  CHECK(!net.add("NonZero", {y}).shape);

  const std::size_t nodes = net.graph().nodes.size();
  CHECK_THROWS_WITH(net.add("Add", {x, y}), ContainsSubstring("do not broadcast"));
  CHECK_THROWS_WITH(net.add("Convolve", {x}), ContainsSubstring("not supported"));
  CHECK_THROWS_WITH(net.add("Softmax", {x}, {{"axis", 0.5F}}),
                    ContainsSubstring("must be an integer"));
  CHECK_THROWS_WITH(net.input("x", DataType::f32, {}), ContainsSubstring("taken"));
  CHECK_THROWS_WITH(net.input("q", DataType::u8, {}, {{1, -1}}), ContainsSubstring("does not fit"));
  CHECK(net.graph().nodes.size() == nodes);

  net.output("y", y);
  const Model model = make_model(net.graph(), linked_operators());
  const PlanInfo plan = model.prepare({{2, 3, 5, 10}});
  CHECK(plan.outputs[0].shape == Shape{2, 4, 3, 8});
  CHECK(plan.workspace_bytes >= 2 * 4 * 3 * 8 * 4);
  CHECK(model.constant_bytes() >= 4 * 3 * 3 * 3 * 4);
  CHECK_THROWS_WITH(model.prepare({{1, 5, 10, 3}}), ContainsSubstring("looks channels-last"));
}

TEST_CASE("a refused call on quantized inputs leaves nothing in the graph") {
  GraphBuilder net(linked_operators());
  const Value x = net.input("x", DataType::u8, {2}, {{0.5F, 3}});
  const Value y = net.constant(Tensor(DataType::u8, {3}), {{0.5F, 3}});
  CHECK_THROWS_WITH(net.add("Add", {x, y}), ContainsSubstring("do not broadcast"));
  CHECK(net.graph().nodes.empty());
  CHECK(net.graph().constants.size() == 1);
  CHECK(net.graph().constants.contains(y.name));
}

TEST_CASE("1,000 slices at random priorities each get their own output") {
  const DataType type = GENERATE(DataType::f32, DataType::f16, DataType::u8, DataType::s8);
  const bool is_quantized = size_of(type) == 1;
  const Shape shape = {3, 4, 50};
  GraphBuilder net(linked_operators());
  const Value x = net.input("x", type, shape,
                            is_quantized ? std::optional<Quantization>({0.5F, 3}) : std::nullopt);
  // x[2, None, ..., ::-1]
  const Value y = net.strided_slice(x, {.begin = {2, 0, 0, 0},
                                        .end = {3, 0, 0, 0},
                                        .strides = {1, 1, 1, -1},
                                        .begin_mask = 8,
                                        .end_mask = 8,
                                        .ellipsis_mask = 4,
                                        .new_axis_mask = 2,
                                        .shrink_axis_mask = 1});
  CHECK(y.quantization == x.quantization);
  net.output("y", y);
  const Model model = make_model(net.graph(), linked_operators());

  Executor<> executor({.workers = 4});
  std::mt19937 engine(1);
  std::vector<std::pair<Tensor, InferenceRequest>> requests;
  for (unsigned i = 0; i < 1000; ++i) {
    const Tensor input = random_tensor(shape, i, type);
    requests.emplace_back(
        input, submit(executor, model, {input}, {.priority = static_cast<Priority>(engine() % 3)}));
  }
  int wrong = 0;
  for (const auto& [input, request] : requests) {
    const Tensor expected =
        Operand(input).selected(0, 2).sliced(1, 49, 50, -1).unsqueezed(0).value();
    const InferenceResult result = request.wait();
    if (!result.ok() || !difference(result.outputs[0], expected).empty()) ++wrong;
  }
  CHECK(wrong == 0);
}

}  // namespace weft::test
