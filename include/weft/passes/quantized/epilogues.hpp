// Shortens the epilogue of a quantized convolution, and moves the table look-up that follows it
// there.
#pragma once

#include <cmath>

#include "weft/passes/quantized/fuse.hpp"

namespace weft::detail {

/// Quantizers give a bias the scale of the sums. It is then added to them as the integer that it
/// is, which saves a multiplication for each result. Returns its name, or else an empty string.
inline std::string integer_bias(Rewriter& graph, const Node& conv) {
  const Node* bias = graph.producer(input_name(conv, bias_slot), "DequantizeLinear");
  if (bias == nullptr || bias->attributes.get<Index>("block_size", 0) != 0) return {};
  const auto numbers = [&](const Node& node, std::size_t position) {
    const Tensor* value = graph.constant(node, position);
    return value != nullptr ? Operand(*value).doubles() : std::vector<double>();
  };
  const Tensor* values = graph.constant(*bias, 0);
  const std::vector<double> own = numbers(*bias, 1);
  const std::vector<double> zeros = numbers(*bias, 2);
  const std::vector<double> of_a = numbers(conv, a_scale_slot);
  const std::vector<double> of_b = numbers(conv, b_scale_slot);
  if (values == nullptr || values->type() != DataType::s32 || values->shape().rank() != 1 ||
      own.empty() || of_a.size() != 1 || of_b.empty() ||
      (zeros.empty() && !input_name(*bias, 2).empty()) ||
      std::ranges::any_of(zeros, [](double zero) { return zero != 0; })) {
    return {};
  }
  // A bias near the ends of its range could make the 32-bit sums wrap around.
  constexpr std::int32_t largest = 1 << 30;
  constexpr double tolerance = 1e-6;
  for (std::size_t c = 0; const std::int32_t value : values->values<std::int32_t>()) {
    const double scale = of_a[0] * of_b[c % of_b.size()];
    if (value < -largest || value > largest ||
        !(std::abs(own[c++ % own.size()] - scale) <= tolerance * std::abs(scale)))
      return {};
  }
  return bias->inputs[0];
}

inline void fuse_quantized_epilogues(Rewriter& graph, Node& node) {
  if (node.op == "weft.QuantizedConv") {
    Node shorter = node;
    shorter.inputs.resize(std::max<std::size_t>(node.inputs.size(), table_slot));
    shorter.inputs[bias_slot] = integer_bias(graph, node);
    if (!shorter.inputs[bias_slot].empty()) graph.replace(node, std::move(shorter));
    return;
  }
  Node* conv = node.op == "weft.LookUp" ? graph.producer(node.inputs[0]) : nullptr;
  if (conv == nullptr || !is_one_of(conv->op, {"QLinearConv", "weft.QuantizedConv"}) ||
      graph.only_reader(node.inputs[0]) == nullptr || !input_name(*conv, table_slot).empty()) {
    return;
  }
  Node fused = *conv;
  fused.op = "weft.QuantizedConv";
  fused.outputs = node.outputs;
  fused.inputs.resize(table_slot);
  fused.inputs.push_back(node.inputs[1]);
  graph.replace(node, std::move(fused));
  graph.remove(*conv);
}

}  // namespace weft::detail
