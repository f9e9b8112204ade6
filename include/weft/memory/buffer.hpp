// Memory of a request's that may be of any size: an arena, its outputs, what a loop collects.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "weft/memory/block_pool.hpp"
#include "weft/memory/memory_work.hpp"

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
  void make_room(Index bytes, BlockLifetime lifetime, BlockPool& pool, MemoryWork& memory_work) {
    if (block_) {
      if (bytes <= capacity() && block_->bin == BlockPool::bin_of(lifetime, bytes)) return;
      release();
    }
    if (bytes < BufferCollector::least_bytes) return small_.reserve(bytes);
    block_ = pool.take(lifetime, bytes, memory_work.disposals());
    pool_ = &pool;
  }

  /// Says that the first `bytes` of the capacity will be written once `memory_work` are done. Call
  /// it at most once before they are. What an earlier call covered keeps its contents.
  void use(Index bytes, MemoryWork& memory_work) {
    if (!block_) return;
    pool_->use(*block_, bytes);
    const Index fresh = bytes - block_->touched;
    if (fresh > touched_bytes_per_tile) {
      memory_work.touch({data() + block_->touched, to_size(fresh)}, &block_->touched);
    } else if (fresh > 0) {
      block_->touched = bytes;  // Whichever tile comes first can bear so few faults.
    }
  }

  void reserve(Index bytes, BlockLifetime lifetime, BlockPool& pool, MemoryWork& memory_work) {
    make_room(bytes, lifetime, pool, memory_work);
    use(bytes, memory_work);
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
