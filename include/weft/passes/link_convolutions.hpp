// Offers convolutions two links to their neighbours, in floats and in bytes alike: a depthwise one
// is paired with the pointwise one that follows it, and one whose result is concatenated writes it
// in place. lowering/linear/links.hpp has the operator, and the layout of its node.
#pragma once

#include "weft/passes/rewriter.hpp"
#include "weft/plan/registry.hpp"

namespace weft::detail {

/// A convolution with constant weights, as the linked operator would run it.
struct Linkable {
  Node linked;
  bool is_quantized;
  std::size_t inputs;  ///< That each of its convolutions has room for.
  Shape weights;       ///< Of the last of them, as the following members are.
  std::size_t first_input = 0;

  [[nodiscard]] std::string& input(std::size_t position) {
    return linked.inputs[first_input + position];
  }

  /// Puts a convolution into the node, as the first or as the second.
  void take(const Node& conv, bool is_second) {
    first_input = is_second ? inputs : 0;
    std::copy(conv.inputs.begin(), conv.inputs.end(), &input(0));
    for (const auto& [name, value] : conv.attributes)
      linked.attributes.set((is_second ? "2." : "1.") + name, value);
    linked.outputs = conv.outputs;
    if (!is_second) return;
    input(0).clear();
    linked.attributes.set("is_pair", Index{1});
  }
};

inline std::optional<Linkable> linkable(const Rewriter& graph, const Node* node) {
  if (node == nullptr || node->outputs.size() != 1) return {};
  const bool is_linked = is_one_of(node->op, {"weft.LinkedConv", "weft.LinkedQuantizedConv"});
  const bool is_quantized =
      is_one_of(node->op, {"QLinearConv", "weft.QuantizedConv", "weft.LinkedQuantizedConv"});
  if (!is_linked && !is_quantized && !is_one_of(node->op, {"Conv", "weft.Conv"})) return {};

  Linkable conv{is_linked ? *node : Node{.op = {}, .name = node->name, .opset = node->opset},
                is_quantized,
                is_quantized ? 10U : 6U,
                {}};
  conv.linked.op = is_quantized ? "weft.LinkedQuantizedConv" : "weft.LinkedConv";
  conv.linked.inputs.resize(2 * conv.inputs + 1);
  if (!is_linked) conv.take(*node, false);
  if (conv.linked.attributes.flag("is_pair")) conv.first_input = conv.inputs;
  const Tensor* weights = graph.constant(conv.input(is_quantized ? 3 : 1));
  if (weights == nullptr) return {};
  conv.weights = weights->shape();
  return conv.weights.rank() >= 3 && conv.weights.elements() > 0 ? std::optional(conv)
                                                                 : std::nullopt;
}

inline void fuse_separable(Rewriter& graph, Node& node) {
  const std::optional<Linkable> second = linkable(graph, &node);
  if (!second || node.op == second->linked.op || node.attributes.get<Index>("group", 1) != 1 ||
      second->weights.slice(2, second->weights.rank()).elements() != 1 ||
      graph.only_reader(node.inputs[0]) == nullptr) {
    return;
  }
  Node* producer = graph.producer(node.inputs[0]);
  std::optional<Linkable> pair = linkable(graph, producer);
  if (!pair || pair->is_quantized != second->is_quantized || pair->weights[1] != 1 ||
      producer->attributes.get<Index>("group", 1) == 1) {
    return;
  }
  pair->take(node, true);
  graph.replace(node, std::move(pair->linked));
  graph.remove(*producer);
}

/// One input of a concatenation.
struct JoinedPart {
  std::size_t position;  ///< Among the node's inputs.
  Index start;           ///< Its first channel in the result.
  Node* producer;
  std::optional<Linkable> conv;  ///< If that can write it in place.
};

/// Whether all that reads `name`, besides `concat`, does so as fast if its pixels have gaps.
inline bool tolerates_gaps(Rewriter& graph, const std::string& name, Node& concat) {
  return !graph.is_output(name) && graph.readers(name).count(&concat) == 1 &&
         std::ranges::all_of(graph.readers(name), [&](const Node* reader) {
           return reader == &concat || reader->op == "MaxPool" || reader->op.ends_with("Conv");
         });
}

/// Makes a quantized convolution give the coding of the concatenation's result, if that is free.
/// It is if the codings agree, or if the convolution ends with a table that nothing else needs.
inline bool takes_coding(Rewriter& graph, const Node& concat, JoinedPart& part) {
  const Strings& in = concat.inputs;
  const std::string& scale = in[part.position + 1];
  const std::string& zero = in[part.position + 2];
  if (in[1].empty() || zero.empty()) return false;
  if (graph.are_equal(scale, in[0]) && graph.are_equal(zero, in[1])) return true;
  std::string& table = part.conv->input(part.conv->inputs - 1);
  if (table.empty() || graph.only_reader(in[part.position]) == nullptr) return false;
  table =
      graph.add({"weft.Requantize", {table, scale, zero, in[0], in[1]}, {graph.new_name(table)}})
          .outputs[0];
  return true;
}

inline void concatenate_in_place(Rewriter& graph, Node& node) {
  constexpr std::size_t most_inputs = 64;
  const bool is_quantized = node.op == "com.microsoft.QLinearConcat";
  const std::size_t step = is_quantized ? 3 : 1;
  if ((node.op != "Concat" && !is_quantized) || node.inputs.size() > most_inputs ||
      node.inputs.size() % step != step - 1)
    return;

  std::vector<JoinedPart> parts;
  Index rank = 0;
  for (std::size_t i = step - 1; i < node.inputs.size(); i += step) {
    Node* producer = graph.producer(node.inputs[i]);
    parts.push_back({i, 0, producer, linkable(graph, producer)});
    if (parts.back().conv) rank = parts.back().conv->weights.rank();
  }
  const auto axis = node.attributes.get<Index>("axis", 0);
  if (rank == 0 || (axis != 1 && axis != 1 - rank)) return;

  Index total = 0;
  for (JoinedPart& part : parts) {
    const Shape sizes =
        part.conv ? part.conv->weights : graph.shape(node.inputs[part.position]).value_or(Shape());
    if (sizes.rank() != rank || sizes[part.conv ? 0 : 1] <= 0) return;
    part.start = total;
    total = checked_sum(total, sizes[part.conv ? 0 : 1]);
  }
  // The joint tensor goes from one convolution to the next, in the order that they have.
  std::ranges::sort(parts, {},
                    [](const JoinedPart& part) { return std::pair(part.producer, part.position); });

  Node join{is_quantized ? "weft.QuantizedJoin" : "weft.Join", {""}, node.outputs, {}, node.name};
  if (is_quantized) join.inputs = {"", node.inputs[0], node.inputs[1]};
  Ints starts;
  for (JoinedPart& part : parts) {
    const auto name = node.inputs.begin() + static_cast<Index>(part.position);
    if (!part.conv || !tolerates_gaps(graph, *name, node) ||
        (is_quantized && (!part.conv->is_quantized || !takes_coding(graph, node, part)))) {
      join.inputs.insert(join.inputs.end(), name, name + static_cast<Index>(step));
      starts.push_back(part.start);
      continue;
    }
    Node& linked = part.conv->linked;
    linked.attributes.set("place", Ints{part.start, total});
    linked.inputs.back() = std::exchange(join.inputs[0], graph.new_name(node.outputs[0]));
    linked.outputs.push_back(join.inputs[0]);
    graph.replace(*part.producer, std::move(linked));
  }
  join.attributes.set("starts", std::move(starts));
  if (!join.inputs[0].empty()) graph.replace(node, std::move(join));
}

/// They come after the epilogues are fused, which leaves convolutions next to each other.
inline void add_linking_passes(OperatorRegistry& registry) {
  registry.add_pass({"fuse_separable", 34, NodePass{fuse_separable}});
  registry.add_pass({"concatenate_in_place", 36, NodePass{concatenate_in_place}});
}

}  // namespace weft::detail
