// Builds a Graph from C++, checking each node as it is added.
//
// This is a front end, like the ONNX reader, and the only file of the runtime that names operators.
// Its shorthands write QuantizeLinear, DequantizeLinear, Identity and weft.StridedSlice nodes, and
// it knows that Pad and Trilu fill with zeros.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weft/runtime/detail/shape_probe.hpp"

namespace weft {

/// An 8-bit element q stands for `scale * (q - zero_point)`.
struct Quantization {
  float scale = 1;
  int zero_point = 0;
  friend bool operator==(const Quantization&, const Quantization&) = default;
};

/// A tensor in a graph that is being built. The default is an optional input that is left out. Its
/// type and shape are unknown after a node whose shapes depend on data.
struct Value : ValueInfo {
  std::optional<Quantization> quantization{};
};

/// As in TensorFlow: bit i of a mask speaks of entry i of `begin`, `end` and `strides`.
struct StridedSlice {
  Ints begin{};
  Ints end{};
  Ints strides{};  ///< Empty means all 1.
  Index begin_mask = 0;
  Index end_mask = 0;
  Index ellipsis_mask = 0;
  Index new_axis_mask = 0;
  Index shrink_axis_mask = 0;
};

/// Operators have their ONNX names, inputs and attributes. A call that throws changes nothing.
///
///     GraphBuilder net(operators);
///     Value x = net.input("x", DataType::f32, {open_size, 3, 64, 64});
///     Value y = net.add("Conv", {x, net.constant(weights)}, {{"pads", Ints{1, 1, 1, 1}}});
///     net.output("y", net.add("Relu", {y}));
///     Model model = compile(net.graph(), operators);
///
/// Open sizes are checked as 1, 32 and 96, and a node is refused if it is wrong for all three.
class GraphBuilder {
 public:
  /// `operators` must outlive the builder. `opset` selects the version of every operator.
  explicit GraphBuilder(const OperatorRegistry& operators, int opset = newest_opset)
      : operators_(&operators), opset_(opset) {}
  GraphBuilder(OperatorRegistry&&, int = 0) = delete;

  Value input(const std::string& name, DataType type, const Shape& shape,
              std::optional<Quantization> quantization = {}) {
    check(type, quantization);
    check_is_free(name);
    values_[name] = detail::ProbedValue::of(type, shape);
    return {graph_.inputs.emplace_back(ValueInfo{name, type, shape}), quantization};
  }

  /// Shares the tensor's memory.
  Value constant(const Tensor& tensor, std::optional<Quantization> quantization = {}) {
    check(tensor.type(), quantization);
    const std::string name = new_name("constant");
    graph_.constants.emplace(name, tensor);
    values_[name] = detail::ProbedValue::of(tensor.type(), tensor.shape(), Operand(tensor));
    return {{name, tensor.type(), tensor.shape()}, quantization};
  }

  /// Adds a node and returns its first output. Throws an Error if the operator is unknown, or its
  /// attributes, types or shapes are wrong.
  ///
  /// Inputs with a Quantization count as the real numbers that they stand for, so the result is
  /// float32 until `quantize` says otherwise; such a sequence runs on the 8-bit kernels. An
  /// operator that only moves data keeps them as they are.
  Value add(const std::string& op, const std::vector<Value>& inputs,
            const Attributes& attributes = {}) {
    return add(op, inputs, attributes, 1).front();
  }

  /// The same for a node with `output_count` outputs.
  std::vector<Value> add(const std::string& op, std::vector<Value> inputs,
                         const Attributes& attributes, Index output_count) {
    detail::require(output_count > 0, "a node needs at least one output");
    const std::optional<Quantization> kept = kept_quantization(op, inputs);
    const std::size_t nodes_before = graph_.nodes.size();
    const Index serial_before = serial_;
    try {
      for (Value& input : inputs) {
        if (input.quantization && !kept) input = convert("DequantizeLinear", input, input);
      }
      std::vector<Value> results = add_node(op, inputs, attributes, output_count);
      for (Value& result : results) {
        if (kept && result.type == inputs.front().type) result.quantization = kept;
      }
      return results;
    } catch (...) {
      // Take back the DequantizeLinear nodes, and their scales and zero points.
      graph_.nodes.resize(nodes_before);
      for (Index serial = serial_before; serial < serial_; ++serial) {
        graph_.constants.erase(detail::cat("constant_", serial));
      }
      throw;
    }
  }

  Value strided_slice(const Value& data, const StridedSlice& slice) {
    return add("weft.StridedSlice", {data},
               {{"begin", slice.begin},
                {"end", slice.end},
                {"strides", slice.strides.empty() ? Ints(slice.begin.size(), 1) : slice.strides},
                {"begin_mask", slice.begin_mask},
                {"end_mask", slice.end_mask},
                {"ellipsis_mask", slice.ellipsis_mask},
                {"new_axis_mask", slice.new_axis_mask},
                {"shrink_axis_mask", slice.shrink_axis_mask}});
  }

  /// Rounds real numbers to `type`, which is int8 or uint8.
  Value quantize(const Value& value, DataType type, Quantization quantization) {
    check(type, quantization);
    const Value real = value.quantization ? convert("DequantizeLinear", value, value) : value;
    Value result = convert("QuantizeLinear", real, {{"", type}, quantization});
    result.quantization = quantization;
    return result;
  }

  void output(const std::string& name, const Value& value) {
    check_is_free(name);
    detail::require(values_.contains(value.name), "output ", detail::quote(name),
                    " is no value of this builder");
    values_[name] = values_[value.name];
    graph_.nodes.push_back({.op = "Identity", .inputs = {value.name}, .outputs = {name}});
    graph_.outputs.push_back({name, value.type, value.shape});
  }

  [[nodiscard]] const Graph& graph() const noexcept { return graph_; }

 private:
  static void check(DataType type, const std::optional<Quantization>& quantization) {
    if (!quantization) return;
    detail::require(type == DataType::s8 || type == DataType::u8,
                    "a quantized tensor is int8 or uint8, not ", type);
    const int lowest = type == DataType::s8 ? -128 : 0;
    detail::require(quantization->zero_point >= lowest && quantization->zero_point <= lowest + 255,
                    "zero point ", quantization->zero_point, " does not fit ", type);
    detail::require(quantization->scale > 0, "scale ", quantization->scale, " is not positive");
  }

  void check_is_free(const std::string& name) const {
    detail::require(!name.empty() && !values_.contains(name), "the name ", detail::quote(name),
                    " is empty or taken");
  }

  std::string new_name(const std::string& hint) {
    for (;;) {
      std::string name = detail::cat(hint, "_", serial_++);
      if (!values_.contains(name)) return name;
    }
  }

  /// The Quantization that the results of `op` keep: that of the first input, if `op` only moves
  /// data and all inputs but indices share it.
  [[nodiscard]] std::optional<Quantization> kept_quantization(
      const std::string& op, const std::vector<Value>& inputs) const {
    const OperatorTraits* traits = operators_->find(op);
    if (traits == nullptr || traits->half != HalfRule::move || inputs.empty()) return {};
    const Value& first = inputs.front();
    const auto agrees = [&](const Value& other) {
      const bool is_index = other.type == DataType::s64 || other.type == DataType::s32;
      return other.name.empty() || is_index ||
             (other.type == first.type && other.quantization == first.quantization);
    };
    // Pad would fill with the integer 0, which is not the real number 0.
    const bool keeps =
        op != "Pad" && op != "Trilu" && std::all_of(inputs.begin(), inputs.end(), agrees);
    return keeps ? first.quantization : std::nullopt;
  }

  /// Quantizes or dequantizes `value` with the type and the Quantization of `form`.
  Value convert(const std::string& op, const Value& value, const Value& form) {
    const auto [scale, zero_point] = form.quantization.value_or(Quantization{});
    const Tensor zero = form.type == DataType::s8
                            ? Tensor::scalar(static_cast<std::int8_t>(zero_point))
                            : Tensor::scalar(static_cast<std::uint8_t>(zero_point));
    return add_node(op, {value, constant(Tensor::scalar(scale)), constant(zero)}, {}, 1).front();
  }

  std::vector<Value> add_node(const std::string& op, const std::vector<Value>& inputs,
                              const Attributes& attributes, Index output_count) {
    Node node{.op = op, .attributes = attributes, .opset = opset_};
    for (const Value& input : inputs) node.inputs.push_back(input.name);
    while (std::ssize(node.outputs) < output_count) node.outputs.push_back(new_name(op));
    std::vector<Value> results;
    for (const detail::ProbedValue& probed : detail::probe(node, graph_, values_, *operators_)) {
      const std::string& name = node.outputs[results.size()];
      values_[name] = probed;
      results.push_back({probed.info(name)});
    }
    graph_.nodes.push_back(std::move(node));
    return results;
  }

  const OperatorRegistry* operators_;
  int opset_;
  Graph graph_;
  detail::ProbedValues values_;
  Index serial_ = 0;
};

}  // namespace weft
