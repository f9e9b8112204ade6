// A sparse array whose copies share all that they have in common.
//
// Planning keeps its state at every pause, to go on from there for each answer. A plain copy would
// take time and memory in proportion to the graph, and so the square of that for a graph full of
// pauses. This is a radix tree: a copy takes its root, and a change copies one path.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <utility>

namespace weft::detail {

/// Many threads may copy one array and change their copies, as long as the original lives and stays
/// as it is. A copy changes a node in place if it holds the only reference, so it relies on the
/// original's references to tell it which nodes are shared.
// NOLINTBEGIN(misc-no-recursion): as deep as an index has hexadecimal digits.
template <class T>
class PersistentArray {
 public:
  /// Null if there is nothing. Valid until that index is changed.
  [[nodiscard]] const T* find(std::size_t index) const noexcept {
    if (!covers(index)) return nullptr;
    const void* at = root_.get();
    for (unsigned level = levels_; level > 0 && at != nullptr; --level) {
      at = static_cast<const Node*>(at)->children[digit(index, level)].get();
    }
    return static_cast<const T*>(at);
  }

  void set(std::size_t index, T value) {
    while (!covers(index)) {
      if (root_) root_ = std::make_shared<Node>(Node{{root_}});
      ++levels_;
    }
    replace(root_, levels_, index, std::make_shared<T>(std::move(value)));
  }

  void erase(std::size_t index) {
    if (find(index) != nullptr) replace(root_, levels_, index, nullptr);
  }

  template <class Visit>
  void for_each(const Visit& visit) const {
    walk(root_.get(), levels_, visit);
  }

 private:
  static constexpr unsigned digit_bits = 4;
  static constexpr std::size_t width = 1 << digit_bits;

  /// A Node, or on level 0 a T.
  using Link = std::shared_ptr<void>;

  struct Node {
    std::array<Link, width> children{};
  };

  static std::size_t digit(std::size_t index, unsigned level) noexcept {
    return (index >> (digit_bits * (level - 1))) % width;
  }

  [[nodiscard]] bool covers(std::size_t index) const noexcept {
    return (index >> (digit_bits * (levels_ - 1))) < width;
  }

  /// Sets or erases one entry, and copies the shared nodes on the way to it. Nodes that become
  /// empty are dropped, so that only live entries cost memory.
  static void replace(Link& link, unsigned level, std::size_t index, const Link& value) {
    if (level == 0) {
      link = value;
      return;
    }
    if (!link) {
      link = std::make_shared<Node>();
    } else if (link.use_count() > 1) {
      link = std::make_shared<Node>(*static_cast<const Node*>(link.get()));
    }
    auto& children = static_cast<Node*>(link.get())->children;
    replace(children[digit(index, level)], level - 1, index, value);
    const auto is_set = [](const Link& child) { return child != nullptr; };
    if (!value && std::none_of(children.begin(), children.end(), is_set)) link = nullptr;
  }

  template <class Visit>
  static void walk(const void* at, unsigned level, const Visit& visit) {
    if (at == nullptr) return;
    if (level == 0) return visit(*static_cast<const T*>(at));
    for (const Link& child : static_cast<const Node*>(at)->children) {
      walk(child.get(), level - 1, visit);
    }
  }

  Link root_;
  unsigned levels_ = 1;
};
// NOLINTEND(misc-no-recursion)

}  // namespace weft::detail
