// How the quantization passes recognise values that are 8-bit numbers in disguise.
#pragma once

#include <optional>
#include <string_view>

#include "weft/lowering/quantized/coding.hpp"
#include "weft/passes/rewriter.hpp"

namespace weft::detail {

inline bool is_one_of(std::string_view op, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), op) != names.end();
}

/// The name of an input, which is empty if it is left out.
inline std::string input_name(const Node& node, std::size_t position) {
  return position < node.inputs.size() ? node.inputs[position] : std::string();
}

/// What is known before planning: about constants, inputs, and the results of quantizing.
inline ValueInfo known_about(Rewriter& graph, const std::string& name) {
  if (const Tensor* value = graph.constant(name)) return {name, value->type(), value->shape()};
  const Node* maker = graph.producer(name);
  if (maker == nullptr) {
    if (const ValueInfo* input = graph.input(name)) return *input;
  } else if (const Tensor* matrix =
                 maker->op == "Transpose" ? graph.constant(*maker, 0) : nullptr) {
    const Shape& shape = matrix->shape();
    const bool swaps =
        shape.rank() == 2 && maker->attributes.get<Ints>("perm", {1, 0}) == Ints{1, 0};
    if (swaps) return {name, matrix->type(), Shape{shape[1], shape[0]}};
  } else if (maker->op == "DynamicQuantizeLinear") {
    const bool is_scale = maker->outputs.size() > 1 && name == maker->outputs[1];
    return {name, is_scale ? DataType::f32 : DataType::u8,
            name == maker->outputs[0] ? std::nullopt : std::optional(Shape{})};
  } else if (maker->op == "QuantizeLinear") {
    const auto declared = maker->attributes.get<Index>("output_dtype", 0);
    if (const Tensor* zero = graph.constant(*maker, 2)) return {name, zero->type()};
    if (!input_name(*maker, 2).empty()) return {name};
    if (declared == onnx_type_number(DataType::s8)) return {name, DataType::s8};
    if (declared == 0 || declared == onnx_type_number(DataType::u8)) return {name, DataType::u8};
  }
  return {name};
}

/// The 8-bit side of a QuantizeLinear or a DequantizeLinear.
struct Coded {
  Node* node;
  std::string values;
  std::string scale;
  std::string zero;  ///< Never empty.
  DataType type;
  std::optional<Index> axis;  ///< Absent if there is one scale for all.

  void append_to(Strings& inputs) const { inputs.insert(inputs.end(), {values, scale, zero}); }
};

inline std::optional<Coded> coded_side(Rewriter& graph, Node* node) {
  if (node == nullptr || node->attributes.get<Index>("block_size", 0) != 0) return {};
  const bool quantizes = node->op == "QuantizeLinear";
  const auto declared = node->attributes.get<Index>("output_dtype", 0);
  const std::string values = quantizes ? node->outputs[0] : node->inputs[0];
  const std::string zero = input_name(*node, 2);
  const std::optional<DataType> type = known_about(graph, zero.empty() ? values : zero).type;
  const ValueInfo scale = known_about(graph, node->inputs[1]);
  if (!type || !is_byte(*type) || !scale.shape || scale.shape->rank() > 1 ||
      scale.type == DataType::s32 ||
      (declared != 0 && declared != onnx_type_number(quantizes ? *type : DataType::f32)) ||
      known_about(graph, values).type.value_or(*type) != type) {
    return {};
  }
  Coded coded{node, values, scale.name, zero, *type, {}};
  if (scale.shape->rank() == 1 && scale.shape->back() != 1)
    coded.axis = node->attributes.get<Index>("axis", 1);
  if (zero.empty()) {
    if (coded.axis && (scale.shape->back() < 0 || !graph.has_room_for(scale.shape->back())))
      return {};
    coded.zero = graph.add_constant("zero_point", Tensor(*type, *scale.shape));
  }
  return coded;
}

/// The bytes that a value was dequantized from.
inline std::optional<Coded> dequantized(Rewriter& graph, const std::string& name) {
  return coded_side(graph, graph.producer(name, "DequantizeLinear"));
}

inline std::optional<Coded> if_per_tensor(std::optional<Coded> coded) {
  return coded && !coded->axis ? std::move(coded) : std::nullopt;
}

/// The bytes, with one scale, that are the only use of a value.
inline std::optional<Coded> quantized_next(Rewriter& graph, const std::string& name) {
  Node* reader = graph.only_reader(name, "QuantizeLinear");
  return reader != nullptr && reader->inputs[0] == name ? if_per_tensor(coded_side(graph, reader))
                                                        : std::nullopt;
}

}  // namespace weft::detail
