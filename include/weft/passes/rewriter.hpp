// What a graph pass is written against: an index of the graph that stays true while the pass
// changes it, and the type and shape of each value.
//
// Vocabulary: a "value" is a tensor's name. Its "producer" is the node that makes it, and its
// "readers" are the nodes that take it as an input.
//
// Most passes are a NodePass, a function that is called once for each node, in order:
//
//     void drop_double_negation(Rewriter& graph, Node& node) {
//       const Node* inner = node.op == "Neg" ? graph.producer(node.inputs[0], "Neg") : nullptr;
//       if (inner == nullptr || graph.type(node.inputs[0]) != DataType::f32) return;
//       graph.replace(node, {"Identity", inner->inputs, node.outputs});
//     }
//     registry.add_pass({"drop_double_negation", 10, NodePass{drop_double_negation}});
//
// It matches a pattern that ends at that node, and replaces the node with the fused one. It need
// not clean up: after each pass the compiler drops what is unused and sorts the graph again. Nodes
// never move during a pass, so pointers to them stay valid. A replacement must leave each value
// with the meaning that it had.
//
// The type of a computed value is found on demand, by planning the nodes that lead to it (see
// runtime/detail/type_inference.hpp). That costs load time, so ask last, once the rest of the
// pattern has matched. The answer may always be "unknown", and the pass then leaves the node as it
// is.
#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "weft/core/detail/checks.hpp"
#include "weft/graph/graph.hpp"

namespace weft::detail {

inline bool is_one_of(std::string_view op, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), op) != names.end();
}

/// The name of an input, which is empty if it is left out.
inline std::string input_name(const Node& node, std::size_t position) {
  return position < node.inputs.size() ? node.inputs[position] : std::string();
}

class Rewriter {
 public:
  /// Finds the type and shape of a value that a node computes. The runtime supplies it.
  using Infer = std::function<ValueInfo(Rewriter&, const std::string&)>;

  /// Without `infer`, only the types of constants and graph inputs are known.
  explicit Rewriter(Graph& graph, Infer infer = {}) : graph_(graph), infer_(std::move(infer)) {
    for (const ValueInfo& input : graph.inputs) values_[input.name].input = &input;
    for (const auto& [name, value] : graph.constants)
      room_ += room_per_byte * std::ssize(value.bytes());
    for (const ValueInfo& output : graph.outputs) values_[output.name].is_output = true;
    for (Node& node : graph.nodes) link(node);
  }

  /// Calls `visit` for each node that has not been removed, in order, and then appends the new
  /// nodes to the graph. That ends the use of this Rewriter. Returns whether the graph has changed.
  bool visit_nodes(const std::function<void(Rewriter&, Node&)>& visit) {
    for (Node& node : graph_.nodes) {
      try {
        if (!node.outputs.empty()) visit(*this, node);
      } catch (const Error& error) {
        throw error.within(to_string(node));
      }
    }
    std::move(added_.begin(), added_.end(), std::back_inserter(graph_.nodes));
    values_.clear();
    return is_changed_;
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

  /// Whether both are one value, or constants of one type with the same elements.
  [[nodiscard]] bool are_equal(const std::string& a, const std::string& b) const {
    const Tensor* first = constant(a);
    const Tensor* second = constant(b);
    return a == b || (first != nullptr && second != nullptr && first->type() == second->type() &&
                      std::ranges::equal(first->bytes(), second->bytes()));
  }

  /// The element type, or nothing if it is unknown. A computed float16 value counts as float32,
  /// since operators see it that way.
  std::optional<DataType> type(const std::string& name) { return info(name).type; }

  /// The shape, or nothing if even the rank is unknown. A size that is not certain is `open_size`,
  /// as are all sizes of a value that is computed from an input with an open size.
  std::optional<Shape> shape(const std::string& name) { return info(name).shape; }

  /// The rank, or nothing if it is unknown.
  std::optional<Index> rank(const std::string& name) {
    const std::optional<Shape> sizes = shape(name);
    return sizes ? std::optional(sizes->rank()) : std::nullopt;
  }

  /// The node that makes the value, if there is one and, when `op` is given, it is of that kind.
  Node* producer(const std::string& name, std::string_view op = {}) {
    return matching(values_[name].producer, op);
  }

  /// The nodes that read the value, each as often as it does so.
  const std::multiset<Node*>& readers(const std::string& name) { return values_[name].readers; }

  bool is_output(const std::string& name) { return values_[name].is_output; }

  /// The one reader of a value, or null if the value is read more than once, is a graph output, or
  /// has a reader of another kind than `op`.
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

  /// Call this before computing a constant of more than a few bytes, and give up if it returns
  /// false. Many nodes may share one weight, and without this budget a small file could make a pass
  /// copy that weight for each of them.
  bool has_room_for(Index bytes) noexcept {
    if (bytes > room_) return false;
    room_ -= bytes;
    return true;
  }

  /// Returns the constant's name.
  std::string add_constant(const std::string& hint, Tensor value) {
    is_changed_ = true;
    return graph_.constants.emplace(new_name(hint), std::move(value)).first->first;
  }

  Node& add(Node node) {
    is_changed_ = true;
    link(added_.emplace_back(std::move(node)));
    return added_.back();
  }

  /// Puts `replacement` in the place of `node`, and frees the constants that only the old node
  /// read.
  void replace(Node& node, Node replacement) {
    is_changed_ = true;
    const Node old = std::exchange(node, std::move(replacement));
    for (const std::string& name : old.outputs) {
      if (values_[name].producer == &node) values_[name].producer = nullptr;
    }
    for (const std::string& name : old.inputs) {
      if (name.empty()) continue;
      std::multiset<Node*>& list = values_[name].readers;
      WEFT_ASSERT(list.contains(&node));
      list.erase(list.find(&node));
    }
    link(node);
    for (const std::string& name : old.inputs) {
      if (readers(name).empty() && !is_output(name)) graph_.constants.erase(name);
    }
  }

  void remove(Node& node) { replace(node, {}); }

 private:
  /// The budget of `has_room_for`: a fixed part, and a part for each byte of the graph's constants.
  /// It is generous, since it only has to keep the work linear in the size of the file.
  static constexpr Index least_room = Index{16} << 20;
  static constexpr Index room_per_byte = 16;

  struct Value {
    Node* producer = nullptr;
    const ValueInfo* input = nullptr;
    std::multiset<Node*> readers;
    bool is_output = false;
  };

  static Node* matching(Node* node, std::string_view op) noexcept {
    return node != nullptr && (op.empty() || node->op == op) ? node : nullptr;
  }

  ValueInfo info(const std::string& name) {
    if (const Tensor* value = constant(name)) return {name, value->type(), value->shape()};
    if (const ValueInfo* input = values_[name].input) return *input;
    return infer_ && producer(name) != nullptr ? infer_(*this, name) : ValueInfo{name};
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
  Infer infer_;
  std::unordered_map<std::string, Value> values_;
  std::deque<Node> added_;
  bool is_changed_ = false;
  Index serial_ = 0;
  Index room_ = least_room;
};

/// A `Pass::run` that calls `visit` for each node. The compiler recognizes it and supplies `infer`.
struct NodePass {
  /// Returns whether the graph has changed.
  bool operator()(Graph& graph, Rewriter::Infer infer = {}) const {
    // Each run gets a copy of the visitor, which may keep state from node to node.
    return Rewriter(graph, std::move(infer)).visit_nodes(decltype(visit)(visit));
  }

  std::function<void(Rewriter&, Node&)> visit;
};

}  // namespace weft::detail
