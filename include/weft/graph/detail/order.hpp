// Checks a graph's names and puts its nodes in an order in which they can run. Everything here is
// linear in the size of the graph and does not recurse along it.
#pragma once

#include <algorithm>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "weft/graph/graph.hpp"

namespace weft::detail {

/// Throws if a name is undefined or defined twice, or if there is a cycle. Nodes that are already
/// in order stay where they are.
inline void sort_nodes(Graph& graph) {
  constexpr std::size_t given = SIZE_MAX;
  std::unordered_map<std::string_view, std::size_t> producers;
  const auto define = [&](const std::string& name, std::size_t producer) {
    if (!producers.emplace(name, producer).second) fail_invalid(quote(name), " is defined twice");
  };
  for (const ValueInfo& input : graph.inputs) {
    require(!input.name.empty(), "an input has no name");
    define(input.name, given);
  }
  for (const auto& constant : graph.constants) define(constant.first, given);
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const std::string& name : graph.nodes[i].outputs) {
      if (!name.empty()) define(name, i);
    }
  }
  for (const ValueInfo& output : graph.outputs) {
    require(!output.name.empty(), "an output has no name");
    if (!producers.contains(output.name)) {
      fail_invalid("nothing produces output ", quote(output.name));
    }
  }

  enum class Mark : std::uint8_t { unseen, on_path, placed };
  std::vector<Mark> marks(graph.nodes.size());
  std::vector<std::size_t> order;
  std::vector<std::pair<std::size_t, std::size_t>> path;  // a node, and its next input
  for (std::size_t root = 0; root < graph.nodes.size(); ++root) {
    if (marks[root] == Mark::unseen) path.emplace_back(root, 0);
    while (!path.empty()) {
      auto& [number, next] = path.back();
      const Node& node = graph.nodes[number];
      marks[number] = next < node.inputs.size() ? Mark::on_path : Mark::placed;
      if (marks[number] == Mark::placed) {
        order.push_back(number);
        path.pop_back();
        continue;
      }
      const std::string& name = node.inputs[next++];
      if (name.empty()) continue;
      const auto producer = producers.find(name);
      if (producer == producers.end()) fail_invalid(node, ": input ", quote(name), " is undefined");
      if (producer->second == given || marks[producer->second] == Mark::placed) continue;
      if (marks[producer->second] == Mark::on_path) {
        fail_invalid(node, ": input ", quote(name), " closes a cycle");
      }
      path.emplace_back(producer->second, 0);
    }
  }

  std::vector<Node> sorted;
  sorted.reserve(order.size());
  for (const std::size_t number : order) sorted.push_back(std::move(graph.nodes[number]));
  graph.nodes = std::move(sorted);
}

/// Drops the nodes and constants of a sorted graph that no output depends on.
inline void drop_unused(Graph& graph) {
  std::unordered_set<std::string> used;
  for (const ValueInfo& output : graph.outputs) used.insert(output.name);
  const auto is_used = [&](const std::string& name) {
    return !name.empty() && used.contains(name);
  };
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (std::any_of(node->outputs.begin(), node->outputs.end(), is_used)) {
      used.insert(node->inputs.begin(), node->inputs.end());
    } else {
      node->outputs.clear();
    }
  }
  std::erase_if(graph.nodes, [](const Node& node) { return node.outputs.empty(); });
  std::erase_if(graph.constants, [&](const auto& constant) { return !is_used(constant.first); });
}

inline bool has_subgraph(const Node& node) noexcept {
  return std::any_of(node.attributes.begin(), node.attributes.end(), [](const Attribute& each) {
    return std::holds_alternative<Subgraph>(each.value);
  });
}

inline std::vector<std::string> names_from_outside(const Graph& graph, Index depth_left);

/// The values from outside that a node's subgraphs read, sorted.
// NOLINTNEXTLINE(misc-no-recursion): bounded by `depth_left`.
inline std::vector<std::string> captured_names(const Node& node, Index depth_left) {
  std::vector<std::string> names;
  for (const Attribute& attribute : node.attributes) {
    const auto* subgraph = std::get_if<Subgraph>(&attribute.value);
    if (subgraph == nullptr) continue;
    require(*subgraph != nullptr, node, ": a subgraph is null");
    if (depth_left <= 0) fail(ErrorKind::limit, node, ": subgraphs nest deeper than max_nesting");
    for (std::string& name : names_from_outside(**subgraph, depth_left - 1)) {
      names.push_back(std::move(name));
    }
  }
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

/// The names that a graph reads without defining them, each once.
// NOLINTNEXTLINE(misc-no-recursion): bounded by `depth_left`.
inline std::vector<std::string> names_from_outside(const Graph& graph, Index depth_left) {
  std::unordered_set<std::string> seen = {""};
  for (const ValueInfo& input : graph.inputs) seen.insert(input.name);
  for (const auto& constant : graph.constants) seen.insert(constant.first);
  for (const Node& node : graph.nodes) seen.insert(node.outputs.begin(), node.outputs.end());
  std::vector<std::string> names;
  const auto note = [&](const std::string& name) {
    if (seen.insert(name).second) names.push_back(name);
  };
  for (const Node& node : graph.nodes) {
    for (const std::string& name : node.inputs) note(name);
    for (const std::string& name : captured_names(node, depth_left)) note(name);
  }
  for (const ValueInfo& output : graph.outputs) note(output.name);
  return names;
}

}  // namespace weft::detail
