// Moves the scaling, the additions and the activation that follow a convolution or a matrix product
// into its node, as the "epilogue" that its step applies to each block of results while that is
// still in the cache.
//
// The fused node is "weft.Conv", "weft.MatMul" and so on. Its inputs are the data, the weights, a
// bias and a residual, and its attributes hold the activation. Each visit absorbs one more node,
// and the activation comes last. Only a convolution goes on after that, with the *tail* of
// kernels/tail.hpp: the slopes of a PRelu as input 4, a scale and a shift as attributes, and an
// addend as input 5.
#pragma once

#include <cmath>
#include <string_view>

#include "weft/lowering/activation.hpp"
#include "weft/passes/fold_into_weights.hpp"
#include "weft/passes/rewriter.hpp"

namespace weft::detail {

/// "Conv", "ConvTranspose", "Gemm" or "MatMul" for such a node or its fused form, and otherwise
/// empty.
inline std::string_view linear_kind(const Node& node) {
  std::string_view op = node.op;
  if (op.starts_with("weft.")) op.remove_prefix(5);
  return is_one_of(op, {"Conv", "ConvTranspose", "Gemm", "MatMul"}) ? op : "";
}

/// The linear node that produces input `position` of `node`, provided that nothing else reads its
/// result. Otherwise null.
inline Node* fusable_producer(Rewriter& graph, const Node& node, std::size_t position) {
  if (graph.only_reader(input_name(node, position)) == nullptr) return nullptr;
  Node* producer = graph.producer(node.inputs[position]);
  return producer != nullptr && !linear_kind(*producer).empty() ? producer : nullptr;
}

inline bool has_affine_tail(const Node& conv) {
  return conv.attributes.contains("weft.scale") || conv.attributes.contains("weft.shift");
}

/// Like `absorb` below, for the tail of a convolution.
inline bool absorb_in_tail(Rewriter& graph, const Node& node, std::size_t position, Node& fused) {
  const Tensor* weights = graph.constant(fused, 1);
  if (linear_kind(fused) != "Conv" || weights == nullptr || weights->type() != DataType::f32 ||
      weights->shape().rank() < 3 || node.inputs.size() != 2 || !input_name(fused, 5).empty()) {
    return false;
  }
  fused.inputs.resize(6);
  const Index rank = weights->shape().rank();
  const Index channels = weights->shape()[0];
  const Tensor* other = graph.constant(node, 1 - position);
  if (node.op == "PRelu") {
    const std::vector<double> slopes = per_channel(other, rank, channels);
    if (position != 0 || slopes.empty() || !fused.inputs[4].empty() || has_affine_tail(fused))
      return false;
    fused.inputs[4] = graph.add_constant(node.outputs[0] + "/slopes",
                                         Tensor({channels}, Floats(slopes.begin(), slopes.end())));
    return true;
  }
  if (other == nullptr || other->shape().elements() != 1) {
    fused.inputs[5] = node.inputs[1 - position];
    return node.op == "Add";
  }
  const std::optional<ChannelAffine> affine = channel_affine(graph, node, position, rank, 1);
  if (!affine) return false;
  const auto scale =
      static_cast<float>(fused.attributes.get<float>("weft.scale", 1) * affine->scale[0]);
  const auto shift = static_cast<float>(
      fused.attributes.get<float>("weft.shift", 0) * affine->scale[0] + affine->shift[0]);
  fused.attributes.set("weft.scale", scale);
  fused.attributes.set("weft.shift", shift);
  return std::isnormal(scale) && std::isfinite(shift);
}

/// Makes `fused` also do what `node` does to its input `position`. Returns false if it cannot, and
/// `fused` is then to be discarded.
inline bool absorb(const Rewriter& graph, const Node& node, std::size_t position, Node& fused) {
  const std::string_view kind = linear_kind(fused);
  const bool is_product = kind == "Gemm" || kind == "MatMul";
  if (node.op == "Add") {
    // The first addend of a product becomes its bias, and any other the residual.
    const bool is_first =
        is_product && fused.inputs[2].empty() && fused.attributes.get<float>("beta", 1) == 1;
    std::string& addend = fused.inputs[is_first ? 2 : 3];
    if (!addend.empty() || kind == "ConvTranspose") return false;
    addend = node.inputs[1 - position];
    return true;
  }
  if (node.op == "Mul" || (node.op == "Div" && position == 0)) {
    const Tensor* factor = graph.constant(node, 1 - position);
    if (!is_product || !fused.inputs[2].empty() || !fused.inputs[3].empty() || factor == nullptr ||
        factor->type() != DataType::f32 || factor->shape().rank() != 0) {
      return false;
    }
    const auto alpha = fused.attributes.get<float>("alpha", 1);
    const float value = factor->values<float>()[0];
    const float scaled = node.op == "Mul" ? alpha * value : alpha / value;
    fused.attributes.set("alpha", scaled);
    // Each part of a deep sum is scaled on its own, and 0 or infinity would change what is NaN.
    return std::isnormal(scaled);
  }
  const Tensor* weights = graph.constant(fused, 1);
  if (position != 0 || weights == nullptr || weights->type() != DataType::f32) return false;
  const std::optional<Activation> activation = activation_of(node, graph.graph());
  if (activation) set_activation(fused.attributes, *activation);
  return activation.has_value();
}

inline void fuse_epilogues(Rewriter& rewriter, Node& node) {
  for (const std::size_t position : {0U, 1U}) {
    Node* linear = fusable_producer(rewriter, node, position);
    if (linear == nullptr) continue;
    Node fused = *linear;
    fused.op = cat("weft.", linear_kind(*linear));
    fused.inputs.resize(4);
    fused.outputs = node.outputs;
    Node with_tail = fused;
    with_tail.inputs = linear->inputs;
    const bool has_ended = get_activation(linear->attributes).kind != ActivationKind::none ||
                           linear->inputs.size() > 4;
    if (has_ended || !absorb(rewriter, node, position, fused)) {
      if (!absorb_in_tail(rewriter, node, position, with_tail)) continue;
      fused = std::move(with_tail);
    }
    rewriter.replace(node, std::move(fused));
    rewriter.remove(*linear);
    return;
  }
}

}  // namespace weft::detail
