// Undoes two habits of PyTorch's tracing exporter that would hide a decoder's attention.
#pragma once

#include <unordered_map>

#include "weft/generate/detail/decoder_graph.hpp"
#include "weft/passes/recognize_attention.hpp"

namespace weft::detail {

/// Transformers appends a past to an empty cache, which leaves a Concat of one input. This makes
/// its readers read the past itself. The nodes must be sorted.
inline void bypass_copies_of_past(Graph& graph) {
  std::unordered_map<std::string, std::string> originals;
  for (Node& node : graph.nodes) {
    for (std::string& name : node.inputs) {
      if (const auto found = originals.find(name); found != originals.end()) name = found->second;
    }
    if (is_one_of(node.op, {"Concat", "Identity"}) && node.inputs.size() == 1 &&
        is_growing_past(node.inputs[0])) {
      originals[node.outputs[0]] = node.inputs[0];
    }
  }
}

/// Whether a value is the root of one element of a shape, however that is converted.
inline bool is_root_of_size(Rewriter& graph, const std::string& name) {
  const Node* node = graph.producer(name);
  const auto skip = [&](std::initializer_list<std::string_view> ops, std::size_t input = 0) {
    if (node == nullptr || !is_one_of(node->op, ops)) return false;
    node = graph.producer(node->inputs[input]);
    return true;
  };
  // `torch.full([], x)` becomes a filled tensor plus x.
  if (node != nullptr && node->op == "Add" &&
      graph.producer(node->inputs[0], "ConstantOfShape") != nullptr)
    skip({"Add"}, 1);
  return skip({"Pow", "Sqrt"}) && skip({"Cast"}) && skip({"Squeeze", "Gather"}) &&
         (skip({"Shape"}) || (skip({"Slice"}) && skip({"Shape"})));
}

/// GPT-2 divides its scores by the root of a head's depth, which it takes from a shape, so that it
/// is no constant yet. This divides the queries instead.
inline void divide_queries(Rewriter& graph, Node& node) {
  if (node.op != "Div" || !is_root_of_size(graph, node.inputs[1])) return;
  const Node* product = private_producer(graph, node.inputs[0], "MatMul");
  if (product == nullptr) return;
  const Node& queries =
      graph.add({"Div", {product->inputs[0], node.inputs[1]}, {graph.new_name(node.outputs[0])}});
  graph.replace(node, {"MatMul", {queries.outputs[0], product->inputs[1]}, node.outputs});
}

}  // namespace weft::detail
