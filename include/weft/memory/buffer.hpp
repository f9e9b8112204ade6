// A request's memory for something that may be of any size: an arena, its outputs, or what a loop
// collects.
//
// Call `reserve`, or `make_room` and then `use`. These only note the frees and page faults that are
// needed in a `MemoryWork`, and the request runs that before it writes to the memory.
#pragma once

#include <memory>
#include <utility>

#include "weft/memory/block_pool.hpp"
#include "weft/memory/memory_work.hpp"

namespace weft::detail {

/// It allocates small sizes itself, so that a tiny model takes no lock, and borrows large ones from
/// a pool. The pool must outlive it.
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

  /// Says that the first `bytes` of the capacity will be written once `memory_work` has run. Call
  /// it at most once before then. What an earlier call covered keeps its contents.
  void use(Index bytes, MemoryWork& memory_work) {
    if (!block_) return;
    pool_->use(*block_, bytes);
    const Index fresh = bytes - block_->touched;
    if (fresh > touched_bytes_per_tile) {
      memory_work.touch({data() + block_->touched, to_size(fresh)}, &block_->touched);
    } else if (fresh > 0) {
      block_->touched = bytes;  // So few faults fit into whichever tile comes first.
    }
  }

  void reserve(Index bytes, BlockLifetime lifetime, BlockPool& pool, MemoryWork& memory_work) {
    make_room(bytes, lifetime, pool, memory_work);
    use(bytes, memory_work);
  }

  /// Gives back the block that it has borrowed. Returns false if it has none.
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
