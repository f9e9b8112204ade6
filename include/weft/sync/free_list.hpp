// Spare objects that any thread may take or give back, even after their owner has gone.
#pragma once

#include <atomic>
#include <memory>
#include <utility>

#include "weft/core/aligned_buffer.hpp"
#include "weft/sync/mutex.hpp"

namespace weft::detail {

/// `Node` has a member `Node*& next_free()`, and keeps the list alive with a `shared_ptr`. The
/// owner breaks that cycle with `close`.
template <class Node>
class FreeList {
 public:
  /// Null if there is no spare.
  std::unique_ptr<Node> take() noexcept {
    const Lock lock(mutex_);
    if (spare_ == nullptr) {
      if (closed_) return nullptr;
      // Pairs with the release in `give`.
      spare_ = static_cast<Node*>(returned_.exchange(nullptr, std::memory_order_acquire));
      if (spare_ == nullptr) return nullptr;
    }
    return std::unique_ptr<Node>(std::exchange(spare_, spare_->next_free()));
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

  /// Deletes the spares, and from now on whatever comes back. Call it once.
  void close() noexcept {
    Node* spare = nullptr;
    {
      const Lock lock(mutex_);
      closed_ = true;
      spare = std::exchange(spare_, nullptr);
    }
    delete_all(spare);
    // Pairs with the release in `give`.
    delete_all(static_cast<Node*>(returned_.exchange(this, std::memory_order_acquire)));
  }

 private:
  static void delete_all(Node* node) noexcept {
    while (node != nullptr) {
      const std::unique_ptr<Node> doomed(std::exchange(node, node->next_free()));
    }
  }

  // Takers empty `returned_` all at once, so that it has no ABA problem.
  Mutex mutex_;
  bool closed_ = false;
  Node* spare_ = nullptr;
  alignas(cache_line) std::atomic<void*> returned_{nullptr};  // `this` once closed
};

}  // namespace weft::detail
