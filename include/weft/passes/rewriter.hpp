// What passes share: who makes and who reads each value, kept true while nodes are changed.
//
// Nodes stay in their places, so pointers to them stay valid. A pass changes one node of a pattern,
// usually the last, into the fused node; whatever that leaves unused is dropped after the pass,
// and the graph is sorted again.
#pragma once

#include <algorithm>
#include <deque>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "weft/graph/graph.hpp"

namespace weft::detail {

class Rewriter {
 public:
  explicit Rewriter(Graph& graph) : graph_(graph) {
    for (const ValueInfo& input : graph.inputs) values_[input.name].input = &input;
    for (const auto& [name, value] : graph.constants) room_ += 16 * std::ssize(value.bytes());
    for (const ValueInfo& output : graph.outputs) values_[output.name].is_output = true;
    for (Node& node : graph.nodes) link(node);
  }

  /// Calls `visit(node)` for each node that is still there, in order, and then adds the new nodes.
  /// A Rewriter serves one such sweep.
  template <class Visit>
  void sweep(const Visit& visit) {
    for (Node& node : graph_.nodes) {
      try {
        if (!node.outputs.empty()) visit(node);
      } catch (const Error& error) {
        throw error.within(to_string(node));
      }
    }
    std::move(added_.begin(), added_.end(), std::back_inserter(graph_.nodes));
    values_.clear();
  }

  [[nodiscard]] const Graph& graph() const noexcept { return graph_; }

  /// Null unless the value is a constant.
  [[nodiscard]] const Tensor* constant(const std::string& name) const {
    const auto found = graph_.constants.find(name);
    return found == graph_.constants.end() ? nullptr : &found->second;
  }

  /// Null unless the node has that input and it is a constant.
  [[nodiscard]] const Tensor* constant(const Node& node, std::size_t position) const {
    return position < node.inputs.size() ? constant(node.inputs[position]) : nullptr;
  }

  /// The node that makes the value, if there is one and, when `op` is given, it is of that kind.
  Node* producer(const std::string& name, std::string_view op = {}) {
    return matching(values_[name].producer, op);
  }

  /// Once for each time that a node reads the value.
  const std::multiset<Node*>& readers(const std::string& name) { return values_[name].readers; }

  /// Null unless the value is an input of the graph.
  const ValueInfo* input(const std::string& name) { return values_[name].input; }

  bool is_output(const std::string& name) { return values_[name].is_output; }

  /// The reader of a value that is read once and is no output, if it is of the kind `op`.
  Node* only_reader(const std::string& name, std::string_view op = {}) {
    const Value& value = values_[name];
    return value.readers.size() == 1 && !value.is_output ? matching(*value.readers.begin(), op)
                                                         : nullptr;
  }

  /// A name that begins like `hint` and that no value has.
  std::string new_name(const std::string& hint) {
    std::string name = hint;
    while (values_.contains(name) || graph_.constants.contains(name)) {
      name = cat(hint, "/", ++serial_);
    }
    values_[name];
    return name;
  }

  /// Ask before computing a constant of more than a few bytes. Many nodes may share one weight, and
  /// the work of a pass must stay in proportion to the graph.
  bool has_room_for(Index bytes) noexcept {
    if (bytes > room_) return false;
    room_ -= bytes;
    return true;
  }

  /// Returns the constant's name.
  std::string add_constant(const std::string& hint, Tensor value) {
    return graph_.constants.emplace(new_name(hint), std::move(value)).first->first;
  }

  Node& add(Node node) {
    link(added_.emplace_back(std::move(node)));
    return added_.back();
  }

  /// Frees the constants that only the old node read.
  void replace(Node& node, Node replacement) {
    const Node old = std::exchange(node, std::move(replacement));
    for (const std::string& name : old.outputs) {
      if (values_[name].producer == &node) values_[name].producer = nullptr;
    }
    for (const std::string& name : old.inputs) {
      if (name.empty()) continue;
      std::multiset<Node*>& list = values_[name].readers;
      list.erase(list.find(&node));
    }
    link(node);
    for (const std::string& name : old.inputs) {
      if (readers(name).empty() && !is_output(name)) graph_.constants.erase(name);
    }
  }

  void remove(Node& node) { replace(node, {}); }

 private:
  struct Value {
    Node* producer = nullptr;
    const ValueInfo* input = nullptr;
    std::multiset<Node*> readers;
    bool is_output = false;
  };

  static Node* matching(Node* node, std::string_view op) noexcept {
    return node != nullptr && (op.empty() || node->op == op) ? node : nullptr;
  }

  void link(Node& node) {
    for (const std::string& name : node.inputs) {
      if (!name.empty()) values_[name].readers.insert(&node);
    }
    for (const std::string& name : node.outputs) {
      if (!name.empty()) values_[name].producer = &node;
    }
  }

  Graph& graph_;
  std::unordered_map<std::string, Value> values_;
  std::deque<Node> added_;
  Index serial_ = 0;
  Index room_ = Index{1} << 24;
};

/// Runs `visit(rewriter, node)` on each node of a graph, in order.
template <class Visit>
void rewrite(Graph& graph, const Visit& visit) {
  Rewriter rewriter(graph);
  rewriter.sweep([&](Node& node) { visit(rewriter, node); });
}

}  // namespace weft::detail
