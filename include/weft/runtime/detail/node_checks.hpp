// What the compiler does to each node before any operator or pass sees it, so that they can rely on
// the number of its inputs and outputs.
#pragma once

#include <string_view>
#include <utility>

#include "weft/graph/detail/captures.hpp"
#include "weft/plan/registry.hpp"

namespace weft::detail {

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

/// Throws unless the node has the inputs, outputs and subgraphs that `traits` allow.
inline void check_node(const Node& node, const OperatorTraits& traits) {
  require(traits.has_subgraphs || !has_subgraph(node), node,
          ": the operator takes no graph as an attribute");
  const auto check_count = [&](const Strings& names, std::size_t count, Arity arity,
                               const char* what) {
    while (count > 0 && names[count - 1].empty()) --count;
    const bool too_few = std::cmp_less(count, arity.least);
    require(!too_few && std::cmp_less_equal(count, arity.most), node, ": it has ", count, what,
            too_few ? ", but needs at least " : ", but may have at most ",
            too_few ? arity.least : arity.most);
  };
  const std::size_t captures = node.attributes.get<Strings>(captures_attribute, {}).size();
  check_count(node.inputs, node.inputs.size() - captures, traits.inputs, " inputs");
  check_count(node.outputs, node.outputs.size(), traits.outputs, " outputs");
  for (Index i = 0; i < traits.inputs.least; ++i) {
    require(!node.inputs[to_size(i)].empty(), node, ": input ", i, " cannot be left out");
  }
}

}  // namespace weft::detail
