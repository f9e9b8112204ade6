// Brings a decoder's graph, as exporters write it, into the one form that the rest of this folder
// knows. Its inputs are told by their usual names.
#pragma once

#include <optional>
#include <string>

#include "weft/graph/detail/order.hpp"
#include "weft/graph/io.hpp"
#include "weft/passes/rewriter.hpp"
#include "weft/runtime/detail/node_checks.hpp"

namespace weft::detail {

inline constexpr const char* tokens_name = "input_ids";
inline constexpr const char* positions_name = "position_ids";
inline constexpr const char* mask_name = "attention_mask";
inline constexpr const char* length_name = "weft.length";
inline constexpr std::string_view cache_prefix = "weft.cache.";
inline constexpr std::string_view past_prefix = "past_key_values.";

/// Whether it is an input of keys or values that grows with each token. Those of cross-attention
/// do not.
inline bool is_growing_past(std::string_view name) {
  return name.starts_with(past_prefix) && name.find(".encoder.") == std::string_view::npos;
}

/// The output that an input of keys or values comes from.
inline std::string present_of(std::string_view past) {
  return cat("present.", past.substr(past_prefix.size()));
}

inline const ValueInfo* find_named(const std::vector<ValueInfo>& values, std::string_view name) {
  const auto found = std::ranges::find(values, name, &ValueInfo::name);
  return found != values.end() ? &*found : nullptr;
}

/// What an input of keys or values is before the first token.
inline TensorType empty_past(const ValueInfo& past) {
  require(past.type && past.shape && past.shape->rank() == 4 && (*past.shape)[1] > 0 &&
              (*past.shape)[3] > 0,
          "input ", quote(past.name),
          " must declare its heads and their depth, as [batch, heads, length, depth]");
  return {*past.type, {1, (*past.shape)[1], 0, (*past.shape)[3]}};
}

/// Drops the nodes, the constants and the inputs that no output needs.
inline void prune(Graph& graph) {
  if (std::ranges::any_of(graph.nodes, has_subgraph)) return;  // Those may read any value.
  sort_nodes(graph);
  drop_unused(graph);
  Rewriter index(graph);
  std::vector<ValueInfo> used;
  for (const ValueInfo& input : graph.inputs) {
    if (!index.readers(input.name).empty() || index.is_output(input.name)) used.push_back(input);
  }
  graph.inputs = std::move(used);
}

/// The graph with one branch of the If node `choice` in place of that node.
inline Graph with_branch(const Graph& merged, const Node& choice, const char* name) {
  const Graph& branch = *choice.attributes.get<Subgraph>(name);
  require(branch.outputs.size() == choice.outputs.size(), choice, ": its ", name, " has ",
          branch.outputs.size(), " outputs");
  Graph graph = merged;
  std::erase_if(graph.nodes, [&](const Node& node) { return node.outputs == choice.outputs; });
  graph.constants.insert(branch.constants.begin(), branch.constants.end());
  graph.nodes.insert(graph.nodes.end(), branch.nodes.begin(), branch.nodes.end());
  for (std::size_t i = 0; i < choice.outputs.size(); ++i) {
    if (branch.outputs[i].name != choice.outputs[i])
      graph.nodes.push_back({"Identity", {branch.outputs[i].name}, {choice.outputs[i]}});
  }
  std::erase_if(graph.inputs,
                [&](const ValueInfo& input) { return input.name == choice.inputs[0]; });
  return graph;
}

/// A merged decoder has a branch for the first step and one for all others. This leaves `graph`
/// with the second. Of the first it returns the part that makes the keys and values of
/// cross-attention, if there are any.
inline std::optional<Graph> split_merged(Graph& graph) {
  const auto choice = std::ranges::find_if(graph.nodes, [](const Node& node) {
    return node.op == "If" && node.inputs == Strings{"use_cache_branch"};
  });
  if (choice == graph.nodes.end()) return std::nullopt;
  Graph first = with_branch(graph, *choice, "else_branch");
  graph = with_branch(graph, *choice, "then_branch");
  first.outputs.clear();
  for (const ValueInfo& input : graph.inputs) {
    if (input.name.starts_with(past_prefix) && !is_growing_past(input.name))
      first.outputs.push_back({present_of(input.name)});
  }
  return first.outputs.empty() ? std::nullopt : std::optional(std::move(first));
}

/// Makes the tokens, the positions and the mask int64 of two axes, whatever the file declares.
inline void normalize_integer_inputs(Graph& graph) {
  for (ValueInfo& input : graph.inputs) {
    if (!is_one_of(input.name, {tokens_name, positions_name, mask_name})) continue;
    const DataType type = input.type.value_or(DataType::s64);
    input.type = DataType::s64;
    input.shape = Shape{1, open_size};
    if (type == DataType::s64) continue;
    const std::string converted = cat("weft.converted.", input.name);
    for (Node& node : graph.nodes) std::ranges::replace(node.inputs, input.name, converted);
    graph.nodes.push_back({"Cast", {input.name}, {converted}, {{"to", onnx_type_number(type)}}});
  }
  // Some exporters pass the positions a second time, with one axis.
  if (std::erase_if(graph.inputs,
                    [](const ValueInfo& input) { return input.name == "cache_position"; }) == 0)
    return;
  if (find_named(graph.inputs, positions_name) == nullptr)
    graph.inputs.push_back({positions_name, DataType::s64, Shape{1, open_size}});
  graph.constants["weft.flat"] = Tensor::of<Index>({1}, {-1});
  graph.nodes.push_back({"Reshape", {positions_name, "weft.flat"}, {"cache_position"}});
}

/// Makes output 0 the float32 logits of the last token alone. The head, which is a fifth of a small
/// model, is then not computed for the other tokens of a prompt.
inline void keep_last_logits(Rewriter& graph, const std::string& result) {
  const auto number = [&](Index value) {
    return graph.add_constant("weft.bound", Tensor::of<Index>({1}, {value}));
  };
  const auto last_of = [&](const std::string& name) {
    return graph
        .add({"Slice", {name, number(-1), number(INT64_MAX), number(-2)}, {graph.new_name(name)}})
        .outputs[0];
  };
  const auto is_head = [](const Node* node) {
    return node != nullptr &&
           is_one_of(node->op, {"MatMul", "MatMulInteger", "com.microsoft.MatMulNBits"}) &&
           node->inputs.size() >= 2;
  };
  // Whatever else an element-wise node reads broadcasts, so its last row stays right.
  Node* node = graph.producer("logits");
  while (node != nullptr && !is_head(node) &&
         is_one_of(node->op, {"Cast", "Identity", "Add", "Mul", "Div", "Tanh"}) &&
         !node->inputs.empty()) {
    const std::string& input =
        node->inputs[graph.constant(node->inputs[0]) != nullptr ? node->inputs.size() - 1 : 0];
    node = graph.only_reader(input) != nullptr ? graph.producer(input) : nullptr;
  }
  if (is_head(node) && graph.constant(node->inputs[0]) == nullptr &&
      graph.readers("logits").empty()) {
    Node head = *node;
    head.inputs[0] = last_of(head.inputs[0]);
    graph.replace(*node, std::move(head));
  }
  graph.add({"Cast", {last_of("logits")}, {result}, {{"to", onnx_type_number(DataType::f32)}}});
}

/// Calls `change` with an index of the graph, which gets the nodes that it adds.
inline void rewrite(Graph& graph, const std::function<void(Rewriter&)>& change) {
  Rewriter rewriter(graph);
  change(rewriter);
  rewriter.visit_nodes([](Rewriter&, Node&) {});
}

}  // namespace weft::detail
