// A doubly linked list whose links are in its nodes, so that queueing never allocates.
#pragma once

#include <utility>

#include "weft/core/detail/checks.hpp"

namespace weft::detail {

template <class Node>
struct Links {
  Node* previous = nullptr;
  Node* next = nullptr;
};

/// Owns nothing. A node is in at most one list for each `Links` member.
template <class Node, Links<Node> Node::* Member>
class IntrusiveList {
 public:
  [[nodiscard]] bool empty() const noexcept { return front_ == nullptr; }
  [[nodiscard]] bool has_several() const noexcept { return front_ != back_; }
  [[nodiscard]] Node* front() const noexcept { return front_; }
  [[nodiscard]] Node* back() const noexcept { return back_; }

  /// The first node that `matches`, or null.
  template <class Predicate>
  [[nodiscard]] Node* find(Predicate matches) const {
    Node* node = front_;
    while (node != nullptr && !matches(*node)) node = links(*node).next;
    return node;
  }

  /// `visit` may remove the node that it is given.
  template <class Visitor>
  void for_each(Visitor visit) {
    for (Node* node = front_; node != nullptr;) visit(*std::exchange(node, links(*node).next));
  }

  void push_front(Node& node) noexcept { insert_after(nullptr, node); }
  void push_back(Node& node) noexcept { insert_after(back_, node); }

  /// Keeps a sorted list sorted, and equal nodes in their order of arrival. It searches from the
  /// back, where later times usually belong. Returns whether `node` passed another.
  template <class Order>
  bool insert_sorted(Node& node, Order precedes) {
    Node* before = back_;
    while (before != nullptr && precedes(node, *before)) before = links(*before).previous;
    insert_after(before, node);
    return back_ != &node;
  }

  void remove(Node& node) noexcept {
    const auto [previous, next] = links(node);
    WEFT_ASSERT((previous != nullptr ? links(*previous).next : front_) == &node);
    (previous != nullptr ? links(*previous).next : front_) = next;
    (next != nullptr ? links(*next).previous : back_) = previous;
  }

  /// Moves all of `other` to the back.
  void append(IntrusiveList& other) noexcept {
    if (other.empty()) return;
    links(*other.front_).previous = back_;
    (back_ != nullptr ? links(*back_).next : front_) = other.front_;
    back_ = other.back_;
    other = {};
  }

 private:
  static Links<Node>& links(Node& node) noexcept { return node.*Member; }

  void insert_after(Node* before, Node& node) noexcept {
    Node* after = std::exchange(before != nullptr ? links(*before).next : front_, &node);
    (after != nullptr ? links(*after).previous : back_) = &node;
    links(node) = {before, after};
  }

  Node* front_ = nullptr;
  Node* back_ = nullptr;
};

}  // namespace weft::detail
