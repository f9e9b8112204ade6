// A list of spare objects that any thread may take or give back, even after their owner has gone.
//
// It has two stacks. `give` pushes onto a lock-free one, so a worker that finishes with an object
// never waits. `take` pops from a locked one, and refills that with the whole lock-free stack at
// once. Since no single node is ever popped without the lock, there is no ABA problem.
#pragma once

#include <atomic>
#include <memory>
#include <utility>

#include "weft/core/detail/aligned_buffer.hpp"
#include "weft/sync/detail/guarded.hpp"

namespace weft::detail {

/// `Node` has a member `Node*& next_free()`, and keeps the list alive with a `shared_ptr`. The
/// owner breaks that cycle with `close`. A forked child may use the list.
template <class Node>
class FreeList {
 public:
  /// Null if there is no spare.
  std::unique_ptr<Node> take() noexcept {
    const auto locked = spare_.lock();
    Node*& spare = *locked;
    if (spare == nullptr) {
      if (returned_.load(std::memory_order_relaxed) == this) return nullptr;
      // Pairs with the release in `give`.
      spare = static_cast<Node*>(returned_.exchange(nullptr, std::memory_order_acquire));
      if (spare == nullptr) return nullptr;
    }
    return std::unique_ptr<Node>(std::exchange(spare, spare->next_free()));
  }

  /// Lock-free. Deletes the node if the list is closed, which may delete the list too.
  void give(std::unique_ptr<Node> node) noexcept {
    void* head = returned_.load(std::memory_order_relaxed);
    while (head != this) {
      node->next_free() = static_cast<Node*>(head);
      if (returned_.compare_exchange_weak(head, node.get(), std::memory_order_release,
                                          std::memory_order_relaxed)) {
        static_cast<void>(node.release());
        return;
      }
    }
  }

  /// Deletes the spares, and from now on whatever comes back.
  void close() noexcept {
    Node* spare = nullptr;
    void* returned = nullptr;
    {
      const auto locked = spare_.lock();
      spare = std::exchange(*locked, nullptr);
      // Pairs with the release in `give`.
      returned = returned_.exchange(this, std::memory_order_acquire);
    }
    if (returned == this) return;
    delete_all(spare);
    delete_all(static_cast<Node*>(returned));
  }

 private:
  static void delete_all(Node* node) noexcept {
    while (node != nullptr) {
      const std::unique_ptr<Node> garbage(std::exchange(node, node->next_free()));
    }
  }

  Guarded<Node*> spare_;
  alignas(cache_line) std::atomic<void*> returned_{nullptr};  // `this` once closed
};

}  // namespace weft::detail
