// What loading checks of each node against its operator's traits, before any pass or operator sees
// the node.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "weft/core/detail/unsupported.hpp"
#include "weft/graph/detail/captures.hpp"
#include "weft/plan/registry.hpp"

namespace weft::detail {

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

/// Whether `word` is among `words`, which are separated by spaces.
inline bool lists(const std::string& words, const std::string& word) {
  return !word.empty() && word.find(' ') == std::string::npos &&
         cat(" ", words, " ").find(cat(" ", word, " ")) != std::string::npos;
}

/// Whether every operator accepts the attribute. Those that begin with "weft." are Weft's own. ONNX
/// sets aside those that begin with "__" for the notes of tools, and `consumed_inputs` is a hint
/// about memory from its first opset.
inline bool is_always_accepted(std::string_view attribute) noexcept {
  return attribute.starts_with("weft.") || attribute.starts_with("__") ||
         attribute == "consumed_inputs";
}

inline void note_unsupported(UnsupportedList& list, const Node& node, std::string cause,
                             std::string advice) {
  list.add(
      {to_string(node), cat(printable(node.op), " nodes"), std::move(cause), std::move(advice)});
}

/// Notes the node if the registry lacks its operator or one of its attributes. Returns the
/// operator's traits, or null.
inline const OperatorTraits* check_support(const Node& node, const OperatorRegistry& registry,
                                           UnsupportedList& list) {
  const OperatorTraits* traits = registry.find(node.op);
  if (traits == nullptr) {
    note_unsupported(list, node, "the operator is not supported",
                     "export the model without it, or add the operator to the registry");
    return nullptr;
  }
  if (!traits->attributes) return traits;
  const std::string& known = *traits->attributes;
  for (const auto& [name, value] : node.attributes) {
    if (is_always_accepted(name) || lists(known, name)) continue;
    note_unsupported(list, node, cat("attribute ", quote(name), " is not supported"),
                     cat("remove it if it has no effect (the operator takes ",
                         known.empty() ? "no attributes" : known, ")"));
  }
  return traits;
}

}  // namespace weft::detail
