#include "support/graphs.hpp"

#include <cmath>
#include <random>
#include <stdexcept>

#include "weft/runtime/compile.hpp"

namespace weft::test {
namespace {

/// Gives the Argument::Form::channels_last view back its own axes.
struct ChannelsFirst {
  static Lowered plan(Planner& /*planner*/, const Operands& in) {
    return in[0].transposed(detail::inverse(detail::order_with_last(in[0].rank(), 1)));
  }
};

}  // namespace

Tensor random_tensor(const Shape& shape, unsigned seed, DataType type) {
  Tensor tensor(type, shape);
  std::minstd_rand engine(seed * 7919 + 1);
  visit_type(type, [&]<class T>(std::type_identity<T>) {
    for (T& value : tensor.values<T>()) {
      const auto draw = static_cast<int>(engine() >> 4);
      if constexpr (!std::is_integral_v<T>) {
        value = static_cast<T>(static_cast<float>(draw % 20001) / 10000 - 1);
      } else if constexpr (sizeof(T) == 1) {
        value = static_cast<T>(std::is_same_v<T, bool> ? draw % 2 : draw);
      } else {
        value = static_cast<T>(std::is_signed_v<T> ? draw % 201 - 100 : draw % 101);
      }
    }
  });
  return tensor;
}

Model make_model(Graph graph, const OperatorRegistry& operators, const ModelOptions& options) {
  return compile(std::move(graph), operators, options);
}

std::vector<Tensor> run_model(const Model& model, const std::vector<Tensor>& inputs) {
  Workspace workspace(model);
  const Status status = workspace.run(inputs);
  if (!status.ok()) throw std::runtime_error(std::string(status.message()));
  std::vector<Tensor> outputs;
  while (outputs.size() < workspace.outputs().size()) {
    outputs.emplace_back(workspace.outputs()[outputs.size()]);
  }
  return outputs;
}

std::vector<Tensor> run_node(const OperatorRegistry& operators, const NodeCase& node) {
  OperatorRegistry extended = operators;
  extended.add<ChannelsFirst>("test.ChannelsFirst", {.half = HalfRule::move});
  Graph graph;
  Node tested{.op = node.op, .attributes = node.attributes, .name = "tested", .opset = node.opset};
  std::vector<Tensor> inputs;
  for (const auto& [value, form] : node.arguments) {
    std::string name = detail::cat("input_", tested.inputs.size());
    tested.inputs.push_back(form == Argument::Form::absent ? "" : name);
    if (form == Argument::Form::constant) graph.constants.emplace(name, value);
    if (form == Argument::Form::absent || form == Argument::Form::constant) continue;
    inputs.push_back(value);
    if (form == Argument::Form::channels_last) {
      const Shape order = detail::order_with_last(value.shape().rank(), 1);
      inputs.back() = Operand(value).transposed(order).value();
      graph.nodes.push_back({"test.ChannelsFirst", {name + "_stored"}, {name}});
      name += "_stored";
    }
    graph.inputs.push_back({name, value.type(), inputs.back().shape()});
  }
  for (int i = 0; i < node.outputs; ++i) {
    graph.outputs.push_back({tested.outputs.emplace_back(detail::cat("output_", i))});
  }
  graph.nodes.push_back(std::move(tested));
  return run_model(compile(std::move(graph), extended, node.options), inputs);
}

std::string difference(const TensorView& got, const TensorView& expected, double tolerance) {
  if (got.type() != expected.type() || got.shape() != expected.shape()) {
    return detail::cat("got ", got.type(), " ", got.shape(), ", expected ", expected.type(), " ",
                       expected.shape());
  }
  return visit_type(got.type(), [&]<class T>(std::type_identity<T>) -> std::string {
    using Wide = std::conditional_t<std::is_same_v<T, Float16>, float, T>;
    const std::span<const T> wanted = expected.values<T>();
    for (std::size_t i = 0; const T value : got.values<T>()) {
      const auto a = static_cast<long double>(static_cast<Wide>(value));
      const auto b = static_cast<long double>(static_cast<Wide>(wanted[i++]));
      if (a == b || (std::isnan(a) && std::isnan(b))) continue;
      if (std::isfinite(b) && std::abs(a - b) <= tolerance * (1 + std::abs(b))) continue;
      return detail::cat("element ", i - 1, " is ", static_cast<double>(a), ", expected ",
                         static_cast<double>(b));
    }
    return {};
  });
}

}  // namespace weft::test
