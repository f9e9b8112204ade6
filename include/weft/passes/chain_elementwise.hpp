// Joins element-wise nodes whose results nothing else reads, so that they make one pass over
// memory.
#pragma once

#include <algorithm>
#include <memory>
#include <unordered_map>
#include <vector>

#include "weft/lowering/elementwise/chain.hpp"
#include "weft/passes/rewriter.hpp"

namespace weft::detail {

/// The input of the chain that has the type of its result, if that is a floating-point one.
inline std::string typing_input(const std::vector<Node*>& members) {
  std::string name = members.back()->outputs.front();
  for (auto member = members.rbegin(); member != members.rend(); ++member) {
    if ((*member)->outputs.front() == name) name = (*member)->inputs[rule_of(**member)->typed_like];
  }
  return name;
}

/// The "weft.Elementwise" node that computes `members`, which are in the order of the graph. It has
/// the outputs and the name of the last, and its first input has the type of its result.
inline Node chain_of(const std::vector<Node*>& members) {
  auto body = std::make_shared<Graph>();
  Node chain{"weft.Elementwise", {}, members.back()->outputs, {}, members.back()->name};
  Strings known{""};
  const auto add_input = [&](const std::string& name) {
    if (std::ranges::find(known, name) != known.end()) return;
    known.push_back(name);
    chain.inputs.push_back(name);
    body->inputs.push_back({name});
  };
  add_input(typing_input(members));
  for (const Node* member : members) {
    std::ranges::for_each(member->inputs, add_input);
    known.push_back(member->outputs.front());
    body->nodes.push_back(*member);
  }
  body->outputs.push_back({known.back()});
  chain.attributes.set("body", Subgraph(std::move(body)));
  return chain;
}

/// Visits the nodes from the last to the first. A node joins a chain if that chain contains all its
/// readers, and otherwise starts a new one.
inline void chain_elementwise(Graph& graph) {
  // Bounds the nodes of a chain and the inputs of each, so that the searches in a chain stay short.
  constexpr std::size_t longest = 16;
  Rewriter rewriter(graph);
  std::vector<std::vector<Node*>> chains;
  std::unordered_map<const Node*, std::size_t> chain_holding;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (node->inputs.size() > longest || rule_of(*node) == nullptr) continue;
    const std::multiset<Node*>& readers = rewriter.readers(node->outputs.front());
    const auto chain_of_reader = [&](const Node* reader) {
      const auto found = chain_holding.find(reader);
      return found == chain_holding.end() ? chains.size() : found->second;
    };
    const bool is_private = !readers.empty() && !rewriter.is_output(node->outputs.front());
    std::size_t chain = is_private ? chain_of_reader(*readers.begin()) : chains.size();
    for (const Node* reader : readers) {
      if (chain_of_reader(reader) != chain) chain = chains.size();
    }
    if (chain < chains.size() && chains[chain].size() >= longest) chain = chains.size();
    if (chain == chains.size()) chains.emplace_back();
    chains[chain].insert(chains[chain].begin(), &*node);
    chain_holding[&*node] = chain;
  }
  for (const std::vector<Node*>& members : chains) {
    if (members.size() > 1) *members.back() = chain_of(members);
  }
}

}  // namespace weft::detail
