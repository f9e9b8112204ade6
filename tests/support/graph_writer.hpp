// Writes a Graph as an ONNX model, whether it is right or wrong.
#pragma once

#include <map>
#include <string>
#include <variant>

#include "support/onnx_writer.hpp"
#include "weft/graph/graph.hpp"

namespace weft::test::proto {

inline Bytes tensor_of(const std::string& name, const Tensor& value) {
  const auto* data = static_cast<const char*>(value.data());
  return tensor(name, static_cast<int>(onnx_type_number(value.type())),
                Sizes(value.shape().begin(), value.shape().end()),
                field(9, Bytes(data, data + value.bytes().size())));
}

inline Bytes value_of(const ValueInfo& info) {
  if (!info.type) return field(1, info.name);
  const auto type = static_cast<int>(onnx_type_number(*info.type));
  if (!info.shape) return field(1, info.name) + field(2, field(1, number(1, type)));
  return value(info.name, type, Sizes(info.shape->begin(), info.shape->end()));
}

// NOLINTBEGIN(misc-no-recursion): as deep as the subgraphs.
inline Bytes graph_of(const Graph& graph);

inline Bytes attribute_of(const Attribute& given) {
  const auto& [name, held] = given;
  if (const auto* x = std::get_if<float>(&held)) return attribute(name, 1, real(2, *x));
  if (const auto* x = std::get_if<Index>(&held)) return attribute(name, 2, number(3, *x));
  if (const auto* x = std::get_if<std::string>(&held)) return attribute(name, 3, field(4, *x));
  if (const auto* x = std::get_if<Tensor>(&held)) {
    return attribute(name, 4, field(5, tensor_of("", *x)));
  }
  if (const auto* x = std::get_if<Floats>(&held)) return attribute(name, 6, field(7, raw(*x)));
  if (const auto* x = std::get_if<Ints>(&held)) return attribute(name, 7, packed(8, *x));
  if (const auto* x = std::get_if<Strings>(&held)) return attribute(name, 8, fields(9, *x));
  return subgraph(name, graph_of(*std::get<Subgraph>(held)));
}

inline Bytes graph_of(const Graph& graph) {
  Bytes bytes;
  for (const Node& each : graph.nodes) {
    const std::size_t dot = each.op.rfind('.');
    Bytes more = dot == std::string::npos ? "" : domain(each.op.substr(0, dot));
    for (const Attribute& given : each.attributes) more += attribute_of(given);
    bytes += node(each.op.substr(dot + 1), each.inputs, each.outputs, more);
  }
  for (const auto& [name, constant] : std::map(graph.constants.begin(), graph.constants.end())) {
    bytes += initializer(tensor_of(name, constant));
  }
  for (const ValueInfo& info : graph.inputs) bytes += input(value_of(info));
  for (const ValueInfo& info : graph.outputs) bytes += output(value_of(info));
  return bytes;
}
// NOLINTEND(misc-no-recursion)

/// The model imports the opset of the graph's first node.
inline Bytes model_of(const Graph& graph) {
  return model(graph_of(graph), graph.nodes.empty() ? newest_opset : graph.nodes.front().opset);
}

}  // namespace weft::test::proto
