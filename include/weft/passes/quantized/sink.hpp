// Moves each DequantizeLinear behind the operators that only move or choose elements, which then
// work on bytes.
#pragma once

#include "weft/passes/quantized/qdq.hpp"

namespace weft::detail {

/// Whether `node` gives the same result if it runs on the integers of its first input, and is
/// dequantized afterwards. For a Pad, this also replaces the padding value with the zero point.
inline bool commutes_with_scaling(Rewriter& graph, Node& node, const QdqValue& x) {
  if (is_one_of(node.op, {"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity", "Transpose",
                          "Slice", "weft.StridedSlice", "Split", "Gather", "GatherElements",
                          "GatherND", "Expand", "Tile", "DepthToSpace", "SpaceToDepth"})) {
    return true;
  }
  if (node.op == "MaxPool") {
    const Tensor* scale = graph.constant(x.scale);
    return node.outputs.size() == 1 && scale != nullptr && Operand(*scale).doubles().front() > 0;
  }
  if (node.op == "Resize" || node.op == "Upsample") {
    return node.attributes.get<std::string>("mode", "nearest") == "nearest" &&
           node.attributes.get<std::string>("coordinate_transformation_mode", "") !=
               "tf_crop_and_resize";
  }
  if (node.op != "Pad" || node.opset < 11) return false;
  if (!input_name(node, 2).empty()) {
    const Tensor* value = graph.constant(node, 2);
    if (value == nullptr || Operand(*value).doubles() != std::vector<double>{0}) return false;
  }
  node.inputs.resize(std::max<std::size_t>(node.inputs.size(), 3));
  node.inputs[2] = x.zero;
  return true;
}

/// The axis, counted from the back, to which `node` moves the axis of the scales. Returns nothing
/// unless it is a Transpose of a known rank.
inline std::optional<Index> transposed_axis(Rewriter& graph, const Node& node, const QdqValue& x) {
  const Index rank = node.op == "Transpose" ? graph.rank(x.values).value_or(0) : 0;
  const Index axis = *x.axis < 0 ? *x.axis + rank : *x.axis;
  const Ints* order = node.attributes.find<Ints>("perm");
  if (axis < 0 || axis >= rank) return {};
  if (order == nullptr) return -1 - axis;
  const auto found = std::find(order->begin(), order->end(), axis);
  return found == order->end() ? std::nullopt : std::optional(found - order->end());
}

inline void sink_dequantization(Rewriter& graph, Node& node) {
  const std::optional<QdqValue> x = dequantized(graph, input_name(node, 0));
  if (!x) return;
  Node moved = node;
  moved.inputs[0] = x->values;
  if (node.op == "Shape" || node.op == "Size") return graph.replace(node, std::move(moved));

  Attributes attributes = x->node->attributes;
  if (x->axis) {
    const std::optional<Index> axis = transposed_axis(graph, node, *x);
    if (!axis) return;
    attributes.set("axis", *axis);
  } else if (!commutes_with_scaling(graph, moved, *x)) {
    return;
  }
  for (std::string& output : moved.outputs) {
    if (output.empty()) continue;
    const std::string real = std::exchange(output, graph.new_name(output));
    graph.add({"DequantizeLinear",
               {output, x->scale, x->zero},
               {real},
               attributes,
               x->node->name,
               x->node->opset});
  }
  graph.replace(node, std::move(moved));
}

}  // namespace weft::detail
