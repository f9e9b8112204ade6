// Operators of the tests' own, with which the runtime shows that it knows none by name.
#pragma once

#include <algorithm>
#include <vector>

#include "support/graphs.hpp"
#include "weft/plan/registry.hpp"

namespace weft::test {

/// Adds its two inputs, and refuses negative sums.
struct Plus {
  static Lowered plan(Planner& planner, const Operands& in) {
    detail::require(in[0].shape() == in[1].shape(), "the shapes differ");
    const Operand left = dense(planner, in[0]);
    const Operand right = dense(planner, in[1]);
    const Operand sum = planner.allocate(DataType::f32, left.shape());
    const auto a = planner.read<float>(left);
    const auto b = planner.read<float>(right);
    const auto y = planner.write<float>(sum);
    planner.add_step("plus", {.items = sum.elements(), .bytes = 12}, [=](const Tile& tile) {
      for (Index i = tile.begin; i < tile.end; ++i) {
        tile[y][i] = tile[a][i] + tile[b][i];
        if (tile[y][i] < -100) tile.fail("the sum is too low");
      }
    });
    return sum;
  }
};

/// The elements before the first zero.
struct UntilZero {
  static Lowered plan(Planner& planner, const Operands& in) {
    const Operand data = dense(planner, in[0]);
    const Operand count = planner.allocate(DataType::s64, {});
    const auto x = planner.read<float>(data);
    const auto n = planner.write<Index>(count);
    planner.add_step("count", {}, [=, size = data.elements()](const Tile& tile) {
      *tile[n] = std::find(tile[x], tile[x] + size, 0.0F) - tile[x];
    });
    return Lowered::when_known(count, [data](Planner&, const Operand& known) {
      return data.sliced(0, 0, known.ints()[0]);
    });
  }
};

struct Choose {
  explicit Choose(Setup& setup)
      : yes(detail::compile_subgraph(setup, "yes")), no(detail::compile_subgraph(setup, "no")) {}
  Lowered plan(Planner& /*planner*/, const Operands& in) const {
    return detail::inlined(in[0].ints()[0] != 0 ? *yes : *no);
  }
  std::shared_ptr<const detail::CompiledSubgraph> yes, no;
};

inline const OperatorRegistry& toy_operators() {
  static const OperatorRegistry operators = [] {
    OperatorRegistry registry;
    registry.add<Plus>("Plus", {.inputs = {2}});
    registry.add<UntilZero>("UntilZero");
    registry.add<Choose>("Choose", {.value_inputs = {0}, .has_subgraphs = true});
    return registry;
  }();
  return operators;
}

inline Graph graph_of(std::vector<Node> nodes, const Shape& shape = {open_size}) {
  return {.inputs = {{"x", DataType::f32, shape}}, .outputs = {{"y"}}, .nodes = std::move(nodes)};
}

inline Model doubler(const ModelOptions& options = {}) {
  return make_model(graph_of({{"Plus", {"x", "x"}, {"y"}}}), toy_operators(), options);
}

/// `y` and `next` are both `x + total`.
inline Model accumulator() {
  Graph graph = graph_of({{"Plus", {"x", "total"}, {"y"}}, {"Plus", {"x", "total"}, {"next"}}});
  graph.inputs.insert(graph.inputs.begin(), {"total", DataType::f32, Shape{open_size}});
  graph.outputs.push_back({"next"});
  return make_model(graph, toy_operators());
}

inline Tensor floats(std::initializer_list<float> values) {
  return Tensor::of({std::ssize(values)}, values);
}

inline float first_of(const InferenceResult& result) {
  return result.outputs[0].values<float>()[0];
}

}  // namespace weft::test
