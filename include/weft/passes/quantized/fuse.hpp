// Makes integer operators of float operators between DequantizeLinear and QuantizeLinear, and of
// the sequence that dynamic quantizers write behind ConvInteger and MatMulInteger.
#pragma once

#include "weft/lowering/activation.hpp"
#include "weft/passes/quantized/qdq.hpp"

namespace weft::detail {

/// Builds a fused node. It starts as a copy of `first`, and follows the chain of nodes that each
/// are the only reader of the previous result. `advance` absorbs the next of them, and `finish`
/// puts the fused node in the place of the last. Until then, no node of the graph is changed.
class Fusion {
 public:
  Fusion(Rewriter& graph, Node& first) : node(first), graph_(graph), last_(&first) {}

  /// The only reader of the current result, if it is of that kind, and otherwise null.
  [[nodiscard]] Node* next(std::string_view op = {}) const {
    return graph_.only_reader(result(), op);
  }
  [[nodiscard]] const std::string& result() const noexcept { return last_->outputs[0]; }

  /// The other input of the only reader, if that is an `op` with two inputs, and otherwise empty.
  [[nodiscard]] std::string other_input(std::string_view op) const {
    const Node* reader = next(op);
    return reader == nullptr ? std::string()
                             : reader->inputs[reader->inputs[0] == result() ? 1 : 0];
  }

  void advance() { last_ = next(); }

  /// Absorbs the next node if it is an activation whose kind is at most `most`.
  void take_activation(ActivationKind most = ActivationKind::gelu_tanh) {
    const Node* reader = next();
    if (reader == nullptr || reader->inputs[0] != result()) return;
    const std::optional<Activation> activation = activation_of(*reader, graph_.graph());
    if (!activation || activation->kind > most) return;
    set_activation(node.attributes, *activation);
    advance();
  }

  std::optional<QdqValue> take_quantization() {
    std::optional<QdqValue> y = quantized_next(graph_, result());
    if (y) advance();
    return y;
  }

  void finish(std::string op) {
    node.op = std::move(op);
    node.outputs = last_->outputs;
    graph_.replace(*last_, std::move(node));
  }

  Node node;

 private:
  Rewriter& graph_;
  Node* last_;
};

/// The inputs of "weft.QuantizedConv" and its relatives are in the order of QLinearConv's.
enum ProductSlot : std::uint8_t {
  a_scale_slot = 1,
  b_slot = 3,
  b_scale_slot = 4,
  y_scale_slot = 6,
  y_zero_slot = 7,
  bias_slot = 8,
  table_slot = 9
};

/// Checks that `name` is a float32 constant, or a dequantized one, that is the same for all results
/// of a product with these `weights` or varies along its output channels alone. Returns a name for
/// it as a scalar or as [channels], and otherwise an empty string.
inline std::string as_channel_vector(Rewriter& graph, const std::string& name, bool is_conv,
                                     const std::string& weights) {
  const Node* dequantizer = graph.producer(name, "DequantizeLinear");
  const Tensor* value = graph.constant(dequantizer != nullptr ? dequantizer->inputs[0] : name);
  if (value == nullptr || (dequantizer == nullptr && value->type() != DataType::f32)) return {};
  const Shape& shape = value->shape();
  if (shape.rank() == 0) return name;
  if (!is_conv && shape.rank() > 1) return {};
  const Shape sizes = graph.shape(weights).value_or(Shape());
  if (sizes.rank() < 2) return {};
  const Index channels = is_conv ? sizes[0] : sizes.back();
  const Index trailing = is_conv ? sizes.rank() - 2 : 0;
  const bool follows = shape.rank() > trailing && shape[shape.rank() - 1 - trailing] == channels &&
                       shape.elements() == channels;
  if (shape.rank() > sizes.rank() || (!follows && shape.elements() != 1)) return {};
  if (shape.rank() == 1) return name;
  return dequantizer != nullptr ? ""
                                : graph.add_constant(name, value->reshaped({shape.elements()}));
}

/// Absorbs the bias, the activation and the quantization that follow a product.
inline void finish_product(Rewriter& graph, Fusion& fusion, const std::string& kind) {
  Strings& inputs = fusion.node.inputs;
  if (inputs[bias_slot].empty() && (kind == "Conv" || kind == "MatMul")) {
    const std::string& weights = inputs[b_slot];
    const std::string bias =
        as_channel_vector(graph, fusion.other_input("Add"), kind == "Conv", weights);
    const Tensor* value = graph.constant(bias);
    // A convolution's bias does not broadcast. One of rank 1 implies that the weights have a shape.
    const bool fits = kind == "MatMul" || (value != nullptr && value->shape().rank() == 1 &&
                                           value->shape()[0] == (*graph.shape(weights))[0]);
    if (!bias.empty() && fits) {
      inputs[bias_slot] = bias;
      fusion.advance();
    }
  }
  fusion.take_activation();
  if (const std::optional<QdqValue> y = fusion.take_quantization()) {
    inputs[y_scale_slot] = y->scale;
    inputs[y_zero_slot] = y->zero;
  }
  fusion.finish("weft.Quantized" + kind);
}

/// Whether the scales of the weights, if there are several, follow the result's channels.
inline bool scales_follow_channels(Rewriter& graph, const Node& node, const QdqValue& weights) {
  if (!weights.axis) return true;
  const Index rank = graph.rank(weights.values).value_or(0);
  const auto is = [&](Index axis) {
    return *weights.axis == axis || (rank > 1 && (*weights.axis - axis) % rank == 0);
  };
  if (node.op == "ConvTranspose") return is(1);
  return node.op == "Conv" || node.attributes.flag("transB") ? is(0) : rank != 1 && is(-1);
}

inline void fuse_product(Rewriter& graph, Node& node) {
  const std::optional<QdqValue> a = if_per_tensor(dequantized(graph, node.inputs[0]));
  const std::optional<QdqValue> b = dequantized(graph, node.inputs[1]);
  const std::string bias = input_name(node, 2);
  if (!a || !b || !scales_follow_channels(graph, node, *b)) return;
  if (!bias.empty() && node.attributes.get<float>("beta", 1) != 1) return;
  Fusion fusion(graph, node);
  fusion.node.inputs = {a->values, a->scale, a->zero, b->values, b->scale, b->zero, "", "", bias};
  finish_product(graph, fusion, std::string(node.op));
}

/// Whether `name` is the scale that a DynamicQuantizeLinear chose for `values`. Unlike the types of
/// these values, that can be told in a subgraph and after a shape that depends on data.
inline bool is_scale_of(Rewriter& graph, const std::string& name, const std::string& values) {
  const Node* quantizer = graph.producer(values, "DynamicQuantizeLinear");
  return quantizer != nullptr && quantizer->outputs.size() > 1 && quantizer->outputs[1] == name;
}

/// Fuses what dynamic quantizers write after ConvInteger and MatMulInteger: a Cast to float32, and
/// then multiplications by the scale of A, by that of B, or by the product of both.
inline void fuse_dynamic_product(Rewriter& graph, Node& node) {
  const bool is_conv = node.op == "ConvInteger";
  Fusion fusion(graph, node);
  const Node* cast = fusion.next("Cast");
  if (cast == nullptr || cast->attributes.get<Index>("to", 0) != onnx_type_number(DataType::f32))
    return;
  fusion.advance();
  Strings& inputs = fusion.node.inputs;
  inputs = {
      node.inputs[0], "", input_name(node, 2), node.inputs[1], "", input_name(node, 3), "", "", ""};
  for (std::string factor; !(factor = fusion.other_input("Mul")).empty(); fusion.advance()) {
    const Node* product = graph.producer(factor, "Mul");
    Strings scaled = inputs;
    // Makes a factor the scale of A or else of B. Returns false if it can be neither.
    const auto place = [&](const std::string& name) {
      const bool is_a = scaled[a_scale_slot].empty() &&
                        (is_scale_of(graph, name, node.inputs[0]) ||
                         (graph.rank(name) == 0 && graph.type(name) == DataType::f32));
      std::string& slot = scaled[is_a ? a_scale_slot : b_scale_slot];
      if (!slot.empty()) return false;
      slot = is_a ? name : as_channel_vector(graph, name, is_conv, node.inputs[1]);
      return !slot.empty();
    };
    const bool fits =
        product != nullptr ? place(product->inputs[0]) && place(product->inputs[1]) : place(factor);
    if (!fits) break;
    inputs = std::move(scaled);
  }
  if (inputs[a_scale_slot].empty() && inputs[b_scale_slot].empty()) return;
  finish_product(graph, fusion, is_conv ? "Conv" : "MatMul");
}

/// Fuses Add, Sub, Mul, Concat and the average pools, whose integer forms need 8-bit inputs and an
/// 8-bit output.
inline void fuse_between_bytes(Rewriter& graph, Node& node) {
  Fusion fusion(graph, node);
  Strings& inputs = fusion.node.inputs;
  inputs.clear();
  for (const std::string& name : node.inputs) {
    const std::optional<QdqValue> x = if_per_tensor(dequantized(graph, name));
    if (!x) return;
    x->append_to(inputs);
  }
  if (is_one_of(node.op, {"Add", "Sub", "Mul"})) fusion.take_activation(ActivationKind::clamp);
  const std::optional<QdqValue> y = fusion.take_quantization();
  if (!y) return;
  inputs.insert(node.op == "Concat" ? inputs.begin() : inputs.end(), {y->scale, y->zero});
  fusion.finish((node.op == "Sub" ? "weft.Quantized" : "com.microsoft.QLinear") + node.op);
}

inline void fuse_quantized(Rewriter& graph, Node& node) {
  if (is_one_of(node.op, {"Conv", "ConvTranspose", "MatMul", "Gemm"})) {
    fuse_product(graph, node);
  } else if (is_one_of(node.op, {"ConvInteger", "MatMulInteger"})) {
    fuse_dynamic_product(graph, node);
  } else if (is_one_of(node.op,
                       {"Add", "Sub", "Mul", "Concat", "AveragePool", "GlobalAveragePool"})) {
    fuse_between_bytes(graph, node);
  }
}

}  // namespace weft::detail
