// Turns a Pad with zeros before a convolution into that convolution's own padding.
#pragma once

#include <algorithm>
#include <optional>

#include "weft/passes/rewriter.hpp"

namespace weft::detail {

/// The pads of a node that only adds zeros, for all axes, if they are constant. For quantized
/// values, `zero` names the zero point.
inline std::optional<Ints> zero_pads(const Rewriter& graph, const Node& pad,
                                     const std::string& zero = {}) {
  if (pad.attributes.get<std::string>("mode", "constant") != "constant") return {};
  Ints pads;
  if (pad.opset < 11) {
    if (pad.attributes.get<float>("value", 0) != 0 || !zero.empty()) return {};
    pads = pad.attributes.get<Ints>("pads", {});
  } else {
    const Tensor* given = graph.constant(pad, 1);
    const Tensor* value = graph.constant(pad, 2);
    const bool is_zero = value != nullptr && value->type() == DataType::f32 &&
                         value->shape().elements() == 1 && value->values<float>()[0] == 0;
    if (given == nullptr || given->type() != DataType::s64) return {};
    const bool adds_zeros = zero.empty() ? input_name(pad, 2).empty() || is_zero
                                         : graph.are_equal(input_name(pad, 2), zero);
    if (!adds_zeros || !input_name(pad, 3).empty()) return {};
    pads.assign(given->values<Index>().begin(), given->values<Index>().end());
  }
  // A Conv cannot crop, and unlike Pad it has a limit on its pads, which this stays far below.
  constexpr Index widest_pad = 1024;
  const auto is_modest = [](Index size) { return size >= 0 && size <= widest_pad; };
  return std::all_of(pads.begin(), pads.end(), is_modest) ? std::optional(pads) : std::nullopt;
}

inline void fold_padding(Rewriter& rewriter, Node& node) {
  const bool is_quantized = is_one_of(node.op, {"QLinearConv", "weft.QuantizedConv"});
  const Node* pad =
      node.op == "Conv" || is_quantized ? rewriter.producer(node.inputs[0], "Pad") : nullptr;
  if (pad == nullptr || node.attributes.get<std::string>("auto_pad", "NOTSET") != "NOTSET") return;
  const Ints added =
      zero_pads(rewriter, *pad, is_quantized ? input_name(node, 2) : "").value_or(Ints{});
  // Pad lists the starts of all axes and then their ends. Conv leaves out batch and channels.
  const std::size_t rank = added.size() / 2;
  if (rank < 3 || added.size() % 2 != 0 || added[0] + added[1] + added[rank] + added[rank + 1] != 0)
    return;
  Ints pads = node.attributes.get<Ints>("pads", Ints(2 * rank - 4, 0));
  if (pads.size() != 2 * rank - 4) return;
  for (std::size_t i = 0; i < pads.size(); ++i) {
    if (pads[i] < 0) return;
    pads[i] = checked_sum(pads[i], added[i < rank - 2 ? i + 2 : i + 4]);
  }
  Node padded = node;
  padded.inputs[0] = pad->inputs[0];
  padded.attributes.set("pads", std::move(pads));
  rewriter.replace(node, std::move(padded));
}

}  // namespace weft::detail
