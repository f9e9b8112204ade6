// Finds the "captures" of a subgraph: the values of the graphs around it that it reads without
// listing them as inputs.
#pragma once

#include <algorithm>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "weft/graph/graph.hpp"

namespace weft::detail {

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
