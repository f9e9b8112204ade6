// Makes one node of a Resize between DequantizeLinear and QuantizeLinear.
#pragma once

#include "weft/passes/quantized/fuse.hpp"

namespace weft::detail {

inline void fuse_quantized_resize(Rewriter& graph, Node& node) {
  if (node.op != "Resize") return;
  const std::optional<QdqValue> x = if_per_tensor(dequantized(graph, node.inputs[0]));
  Fusion fusion(graph, node);
  const std::optional<QdqValue> y = x ? fusion.take_quantization() : std::nullopt;
  if (!x || !y) return;
  Strings& inputs = fusion.node.inputs;
  inputs[0] = x->values;
  inputs.resize(4);
  inputs.insert(inputs.end(), {x->scale, x->zero, y->scale, y->zero});
  fusion.finish("weft.QuantizedResize");
}

}  // namespace weft::detail
