// Rewrites a decoder's graph so that its attention keeps the cache in place.
//
// attention_sites.hpp finds the nodes and checks them, this file replaces them with those of
// cached_attention.hpp, and lengths.hpp frees the rest of the graph from the length of the past.
#pragma once

#include "weft/generate/detail/attention_sites.hpp"
#include "weft/generate/detail/habits.hpp"
#include "weft/generate/detail/lengths.hpp"
#include "weft/passes/recognize_attention.hpp"

namespace weft::detail {

inline Node cached_node(Rewriter& graph, const AttentionSite& site, const std::string& cache) {
  const Node& node = site.node;
  const Attributes& given = node.attributes;
  Node cached{"weft.CachedAttention",
              {node.inputs[0], site.operands[0].fresh, site.operands[1].fresh, cache, length_name},
              {node.outputs[0], cache + ".size"},
              given,
              node.name};
  if (node.op == "com.microsoft.GroupQueryAttention") {
    require(site.mask.empty() && given.flag("causal", true), node, " has a bias, or is not causal");
    cached.op = "weft.CachedGroupQueryAttention";
    cached.inputs.insert(cached.inputs.end(), 2, length_name);  // For the two inputs of lengths.
    cached.inputs.insert(cached.inputs.end(),
                         node.inputs.begin() + std::min<Index>(7, std::ssize(node.inputs)),
                         node.inputs.end());
    return cached;
  }
  if (node.op == "weft.Attention") {
    const auto axis = given.get<Index>("axis", node.opset < 13 ? 1 : -1);
    require(axis == -1 || axis == 3, node, " is not along the keys");
    cached.attributes.set("scale", given.get<float>("weft.scale", 1));
  } else if (node.op == "com.microsoft.MultiHeadAttention") {
    require(input_name(node, 3).empty() && !cached.inputs[2].empty(), node,
            " has a bias for its projections, or packed inputs");
    const auto heads = given.get<Index>("num_heads");
    cached.attributes = {{"q_num_heads", heads}, {"kv_num_heads", heads}};
    if (given.get<float>("scale", 0) != 0)
      cached.attributes.set("scale", given.get<float>("scale"));
  }
  if (site.window) {
    const auto stated = given.get<Index>("left_window_size", -1);
    cached.attributes.set("left_window_size",
                          stated < 0 ? *site.window : std::min(stated, *site.window));
  }
  if (!site.factor.empty()) {
    const std::string scalar = graph.add_constant("weft.scalar", Tensor(DataType::s64, {0}));
    const std::string factor =
        graph.add({"Reshape", {site.factor, scalar}, {graph.new_name(site.factor)}}).outputs[0];
    cached.inputs[0] =
        graph.add({"Mul", {node.inputs[0], factor}, {graph.new_name(node.inputs[0])}}).outputs[0];
  }
  return cached;
}

/// Returns a graph whose inputs have a cache for each layer and the length, in place of the pasts
/// and the mask. After the logits, its outputs give the size of each cache. Throws an Error that
/// says why, if that cannot be done.
inline Graph with_cache_in_place(Graph graph, const OperatorRegistry& registry, Index capacity,
                                 Index max_chunk) {
  require(std::ranges::none_of(graph.nodes, has_subgraph), "the graph has a branch or a loop");
  graph.outputs.resize(1);
  prune(graph);
  bypass_copies_of_past(graph);
  NodePass{divide_queries}(graph);
  prune(graph);
  NodePass{recognize_attention}(graph);
  prune(graph);
  const std::vector<AttentionSite> sites =
      find_attention_sites(graph, registry, capacity, max_chunk);

  LengthAnalysis lengths;
  graph.inputs.push_back({length_name, DataType::s64, Shape{1}});
  for (std::size_t i = 0; i < sites.size(); ++i) {
    graph.inputs.push_back({cat(cache_prefix, i), DataType::f32, Shape{open_size}});
    graph.outputs.push_back({cat(cache_prefix, i, ".size")});
  }
  rewrite(graph, [&](Rewriter& rewriter) {
    for (std::size_t i = 0; const AttentionSite& site : sites) {
      rewriter.replace(*rewriter.producer(site.node.outputs[0]),
                       cached_node(rewriter, site, cat(cache_prefix, i++)));
      for (const CachedOperand& x : site.operands) {
        lengths.add_growing(x.past, 4, 2);
        if (!x.present.empty()) lengths.add_growing(x.present, 4, 2);
      }
    }
  });
  prune(graph);
  lengths.add_growing(mask_name, 2, 1);
  NodePass{[&](Rewriter& rewriter, Node& node) { lengths.visit(rewriter, node); }}(graph);
  lengths.require_independent(graph.outputs[0].name);

  // What still reads a past or the mask reads only sizes, and gets those of an empty past.
  prune(graph);
  for (const ValueInfo& input : graph.inputs) {
    if (is_growing_past(input.name))
      graph.constants[input.name] = Tensor(empty_past(input).type, empty_past(input).shape);
  }
  if (find_named(graph.inputs, mask_name) != nullptr)
    graph.nodes.push_back({"Identity", {tokens_name}, {mask_name}});
  std::erase_if(graph.inputs, [](const ValueInfo& input) {
    return is_growing_past(input.name) || input.name == mask_name;
  });
  prune(graph);
  return graph;
}

}  // namespace weft::detail
