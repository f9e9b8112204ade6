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
  constexpr std::size_t given = SIZE_MAX;  // the "producer" of an input or a constant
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

  // A depth-first search, which places each node once the producers of all its inputs are placed.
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

}  // namespace weft::detail
