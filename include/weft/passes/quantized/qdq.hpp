// How the quantization passes read the "QDQ" form, in which a graph has float operators, with a
// DequantizeLinear before each and a QuantizeLinear after it.
//
// Three passes run in turn. sink.hpp moves dequantization past the operators that only move data,
// tabulate.hpp turns element-wise functions into tables, and fuse.hpp makes integer operators of
// the rest.
#pragma once

#include <optional>

#include "weft/lowering/quantized/coding.hpp"
#include "weft/passes/rewriter.hpp"

namespace weft::detail {

/// The 8-bit side of a QuantizeLinear or a DequantizeLinear: the names of its integers, its scale
/// and its zero point.
struct QdqValue {
  Node* node;
  std::string values;
  std::string scale;
  std::string zero;  ///< Never empty.
  DataType type;
  std::optional<Index> axis;  ///< Absent if there is one scale for all.

  void append_to(Strings& inputs) const { inputs.insert(inputs.end(), {values, scale, zero}); }
};

/// Returns nothing unless `node` has 8-bit integers, with one scale for all or one for each
/// position along an axis. If the node has no zero point, this adds a constant of zeros.
inline std::optional<QdqValue> qdq_value(Rewriter& graph, Node* node) {
  if (node == nullptr || node->attributes.get<Index>("block_size", 0) != 0) return {};
  const auto precision = node->attributes.get<Index>("precision", 0);
  if (precision != 0 && precision != onnx_type_number(DataType::f32)) return {};
  const bool quantizes = node->op == "QuantizeLinear";
  const auto declared = node->attributes.get<Index>("output_dtype", 0);
  const std::string values = quantizes ? node->outputs[0] : node->inputs[0];
  const std::string zero = input_name(*node, 2);
  const std::optional<DataType> type = graph.type(zero.empty() ? values : zero);
  if (!type || !is_byte(*type)) return {};
  const std::string& scale = node->inputs[1];
  const std::optional<Shape> sizes = graph.shape(scale);
  if (!sizes || sizes->rank() > 1 || graph.type(scale) == DataType::s32 ||
      (declared != 0 && declared != onnx_type_number(quantizes ? *type : DataType::f32))) {
    return {};
  }
  QdqValue qdq{node, values, scale, zero, *type, {}};
  if (sizes->rank() == 1 && sizes->back() != 1) qdq.axis = node->attributes.get<Index>("axis", 1);
  if (zero.empty()) {
    if (qdq.axis && (sizes->back() < 0 || !graph.has_room_for(sizes->back()))) return {};
    qdq.zero = graph.add_constant("zero_point", Tensor(*type, *sizes));
  }
  return qdq;
}

/// The 8-bit tensor that a value was dequantized from, if any.
inline std::optional<QdqValue> dequantized(Rewriter& graph, const std::string& name) {
  return qdq_value(graph, graph.producer(name, "DequantizeLinear"));
}

inline std::optional<QdqValue> if_per_tensor(std::optional<QdqValue> qdq) {
  return qdq && !qdq->axis ? std::move(qdq) : std::nullopt;
}

/// The 8-bit tensor that a value is quantized to, if that is its only use and there is one scale.
inline std::optional<QdqValue> quantized_next(Rewriter& graph, const std::string& name) {
  Node* reader = graph.only_reader(name, "QuantizeLinear");
  return reader != nullptr && reader->inputs[0] == name ? if_per_tensor(qdq_value(graph, reader))
                                                        : std::nullopt;
}

}  // namespace weft::detail
