// Memory of a request's that may be of any size: an arena, its outputs, what a loop collects.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "weft/memory/block_pool.hpp"
#include "weft/memory/chores.hpp"

namespace weft::detail {

/// It keeps a small size to itself, so that a tiny model takes no lock, and borrows a large one
/// from a pool. The pool outlives it.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&&) noexcept = default;
  Buffer& operator=(Buffer&&) = delete;
  ~Buffer() { release(); }

  friend void swap(Buffer& a, Buffer& b) noexcept {
    std::swap(a.small_, b.small_);
    std::swap(a.block_, b.block_);
    std::swap(a.pool_, b.pool_);
  }

  /// Makes room for `bytes`, which may lose the contents. Call `use` next.
  void make_room(Index bytes, Tenure tenure, BlockPool& pool, Chores& chores) {
    if (block_) {
      if (bytes <= capacity() && block_->bin == BlockPool::bin_of(tenure, bytes)) return;
      release();
    }
    if (bytes < BufferCollector::least_bytes) return small_.reserve(bytes);
    block_ = pool.take(tenure, bytes, chores.disposals());
    pool_ = &pool;
  }

  /// Says that the first `bytes` of the capacity will be written once `chores` are done. Call it at
  /// most once before they are. What an earlier call covered keeps its contents.
  void use(Index bytes, Chores& chores) {
    if (!block_) return;
    pool_->use(*block_, bytes);
    const Index fresh = bytes - block_->touched;
    if (fresh > touched_bytes_per_tile) {
      chores.touch({data() + block_->touched, to_size(fresh)}, &block_->touched);
    } else if (fresh > 0) {
      block_->touched = bytes;  // Whichever tile comes first can bear so few faults.
    }
  }

  void reserve(Index bytes, Tenure tenure, BlockPool& pool, Chores& chores) {
    make_room(bytes, tenure, pool, chores);
    use(bytes, chores);
  }

  /// Gives back what it has borrowed. Returns false if that is nothing.
  bool release() noexcept {
    if (!block_) return false;
    pool_->give_back(std::move(block_));
    return true;
  }

  [[nodiscard]] std::byte* data() const noexcept { return memory().data(); }
  [[nodiscard]] Index capacity() const noexcept { return memory().size(); }

 private:
  [[nodiscard]] const AlignedBuffer& memory() const noexcept {
    return block_ ? block_->memory : small_;
  }

  AlignedBuffer small_;
  std::unique_ptr<BlockPool::Block> block_;
  BlockPool* pool_ = nullptr;
};

}  // namespace weft::detail
