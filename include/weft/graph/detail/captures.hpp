// Finds the "captures" of a subgraph: the values of the graphs around it that it reads without
// listing them as inputs.
#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <string_view>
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
  std::set<std::string> names;
  for (const Attribute& attribute : node.attributes) {
    const auto* subgraph = std::get_if<Subgraph>(&attribute.value);
    if (subgraph == nullptr) continue;
    require(*subgraph != nullptr, node, ": a subgraph is null");
    if (depth_left <= 0) fail(ErrorKind::limit, node, ": subgraphs nest deeper than max_nesting");
    const Strings read = names_from_outside(**subgraph, depth_left - 1);
    names.insert(read.begin(), read.end());
  }
  return {names.begin(), names.end()};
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

/// The attribute that holds the names under which a node's subgraphs know its last inputs.
inline constexpr std::string_view captures_attribute = "weft.captures";

/// Appends the captures of a node's subgraphs to its inputs. Sorting, passes and lifetimes then
/// treat them like any other input.
inline void list_captures_as_inputs(Node& node, Index max_nesting) {
  if (node.attributes.contains(captures_attribute)) {
    fail_invalid(node, ": attribute ", quote(captures_attribute), " is reserved");
  }
  Strings names = captured_names(node, max_nesting);
  if (names.empty()) return;
  node.inputs.insert(node.inputs.end(), names.begin(), names.end());
  node.attributes.set(captures_attribute, std::move(names));
}

}  // namespace weft::detail
