// The memory in which one client's requests run, whatever their models. It goes when the client
// does.
//
// The limit counts what the running requests need, and not what earlier ones have left behind. That
// stays in the pool for later requests, which frees it before it would grow past the limit.
#pragma once

#include <atomic>
#include <memory>

#include "weft/runtime/detail/arena.hpp"
#include "weft/sync/detail/recycler.hpp"

namespace weft::detail::ipc {

/// Thread-safe.
class Workspaces {
 public:
  explicit Workspaces(Index limit) : blocks(BlockPool::make(limit)), limit_(limit) {}

  [[nodiscard]] Index limit() const noexcept { return limit_; }

  /// Returns false if the running requests would then have more than the limit.
  bool try_claim(Index bytes) noexcept {
    Index seen = claimed_.load(std::memory_order_relaxed);
    while (bytes <= limit_ - seen) {
      if (claimed_.compare_exchange_weak(seen, seen + bytes, std::memory_order_relaxed))
        return true;
    }
    return false;
  }

  void give_back(Index bytes) noexcept {
    WEFT_ASSERT(bytes <= claimed_.load(std::memory_order_relaxed));
    claimed_.fetch_sub(bytes, std::memory_order_relaxed);
  }

  const std::shared_ptr<BlockPool> blocks;
  const std::shared_ptr<Recycler<Arena>> arenas = std::make_shared<Recycler<Arena>>();

 private:
  const Index limit_;
  std::atomic<Index> claimed_{0};
};

}  // namespace weft::detail::ipc
