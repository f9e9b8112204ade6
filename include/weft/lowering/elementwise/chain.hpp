// The operator that a pass makes of a connected group of element-wise nodes. It applies the formula
// of each node to the Terms of the nodes before it, so the whole group becomes one expression.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "weft/lowering/elementwise/rules.hpp"
#include "weft/lowering/normalization/standardize.hpp"

namespace weft::detail {

/// Returns the node's rule if it can be part of a chain, and otherwise null.
inline const Rule* rule_of(const Node& node) {
  static constexpr Rule batch_rules[] = {{"BatchNormalization", batch_normalized, {5}}};
  if (node.outputs.size() != 1) return nullptr;
  for (const auto& [name, value] : node.attributes) {
    const auto* setting = std::get_if<Index>(&value);
    if (name == "training_mode" && (setting == nullptr || *setting != 0)) return nullptr;
  }
  for (const auto rules : std::initializer_list<std::span<const Rule>>{
           formula::binary_rules, formula::activation_rules, formula::unary_rules, batch_rules}) {
    for (const Rule& rule : rules) {
      if (rule.op == node.op) return &rule;
    }
  }
  return nullptr;
}

/// Its attribute "body" is a graph with the node's inputs, whose last node gives the result.
inline Lowering elementwise_chain_op(const Setup& setup) {
  struct Link {
    Node node;
    const Rule* rule;
    /// Numbers of values. 0 is an absent input, then come the chain's inputs, and then the results.
    std::vector<std::size_t> inputs{};
  };
  const Graph& body = *setup.attributes().get<Subgraph>("body");
  require(!body.nodes.empty() && body.inputs.size() == setup.node().inputs.size(),
          "the body does not fit the node");
  Strings names{""};
  for (const ValueInfo& input : body.inputs) names.push_back(input.name);
  std::vector<Link> links;
  for (const Node& node : body.nodes) {
    Link& link = links.emplace_back(Link{node, rule_of(node)});
    require(link.rule != nullptr, node, " is not element-wise");
    for (const std::string& name : node.inputs) {
      link.inputs.push_back(to_size(std::ranges::find(names, name) - names.begin()));
      require(link.inputs.back() < names.size(), node, " reads an unknown value");
    }
    names.push_back(node.outputs.front());
  }
  return [links = std::move(links)](Planner& planner, const Operands& in) -> Lowered {
    std::vector<Term> values(1);
    for (const Operand& input : in) values.emplace_back(planner, input);
    for (const Link& link : links) {
      Use use{link.node};
      for (const std::size_t value : link.inputs) use.inputs.push_back(values[value]);
      try {
        for (Index i = 0; i < link.rule->inputs.least; ++i) {
          require(static_cast<bool>(use[to_size(i)]), "input ", i, " cannot be left out");
        }
        values.push_back(link.rule->formula(use));
      } catch (const Error& error) {
        throw error.within(to_string(link.node));
      }
    }
    return values.back().operand();
  };
}

}  // namespace weft::detail
