// The states of a ring of buffers through which numbered blocks pass: free, being filled, ready,
// free again. It holds no memory and hands out no work: the caller decides who runs which tile.
//
// The calls for one block:
//
//     can_fill(block)                  is true once its buffer is free
//     finish_fill(block, parts, uses)  once for each part, after writing it
//     can_use(block)                   is true once all parts are written
//     finish_use(block)                once for each use, after reading
//
// Each buffer has one atomic word, with the number of its block, its state and a count. The ring
// counts uses, not threads, so any thread may leave between tiles. tests/spin/block_ring.pml models
// it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "weft/core/detail/aligned_buffer.hpp"
#include "weft/core/detail/checks.hpp"
#include "weft/sync/sharing.hpp"

namespace weft::detail {

/// Blocks are numbered from 0, and block `b` takes buffer `b % buffers` once block `b - buffers`
/// has had its last use. No operation blocks or allocates.
template <Sharing Mode = Sharing::concurrent>
class BlockRing {
 public:
  static constexpr Index max_buffers = 16;
  static constexpr Index max_count = (Index{1} << 31) - 1;

  explicit BlockRing(Index buffers = 1) noexcept { reset(buffers); }

  /// Starts again at block 0, with 1 to `max_buffers` buffers. No other thread may be inside.
  void reset(Index buffers) noexcept {
    WEFT_ASSERT(buffers >= 1 && buffers <= max_buffers);
    buffers_ = buffers;
    for (Index block = 0; block < buffers; ++block) {
      word(block).store(free_for(block), std::memory_order_relaxed);
    }
  }

  [[nodiscard]] Index buffers() const noexcept { return buffers_; }
  [[nodiscard]] Index buffer_of(Index block) const noexcept { return block % buffers_; }

  /// Whether parts of `block` may be written. Stays true until its last part is finished.
  [[nodiscard]] bool can_fill(Index block) const noexcept {
    return state_of(block) == free_for(block);
  }

  /// Counts one of the block's `parts`. The last makes it ready for `uses` uses, and returns true.
  /// Both counts are from 1 to `max_count`, and the same in every call for one block.
  bool finish_fill(Index block, Index parts, Index uses) noexcept {
    WEFT_ASSERT(can_fill(block) && parts >= 1 && uses >= 1 && uses <= max_count);
    // Acquires the releases of the earlier parts, which the store below passes on.
    if (parts > 1 && count_of(word(block).fetch_add(1, std::memory_order_acq_rel)) + 1 < parts) {
      return false;
    }
    word(block).store(ready_with(block) | static_cast<Word>(uses), std::memory_order_release);
    return true;
  }

  /// Whether `block` may be read. Stays true until its last use is finished.
  [[nodiscard]] bool can_use(Index block) const noexcept {
    return state_of(block) == ready_with(block);
  }

  /// Counts one use. The last frees the buffer for the next block, and returns true.
  bool finish_use(Index block) noexcept {
    WEFT_ASSERT(can_use(block));
    // Acquires the releases of the earlier uses, which the store below passes on.
    if (count_of(word(block).fetch_sub(1, std::memory_order_acq_rel)) > 1) return false;
    word(block).store(free_for(block + buffers_), std::memory_order_release);
    return true;
  }

  /// Whether `block` has had its last use, whose writes are then visible. Stays true, as long as
  /// there are fewer than 2^32 blocks.
  [[nodiscard]] bool is_finished(Index block) const noexcept {
    return state_of(block) >= free_for(block + buffers_);
  }

 private:
  // From the top: 32 bits of block number, the ready bit, and the parts done or the uses left.
  using Word = std::uint64_t;
  static constexpr Word count_mask = max_count;

  static Word free_for(Index block) noexcept { return static_cast<Word>(block) << 32; }
  static Word ready_with(Index block) noexcept { return free_for(block) | (count_mask + 1); }
  static Index count_of(Word value) noexcept { return static_cast<Index>(value & count_mask); }

  /// Pairs with the release stores in `finish_fill` and `finish_use`.
  [[nodiscard]] Word state_of(Index block) const noexcept {
    return slots_[to_size(buffer_of(block))].word.load(std::memory_order_acquire) & ~count_mask;
  }

  Cell<Word, Mode>& word(Index block) noexcept { return slots_[to_size(buffer_of(block))].word; }

  struct alignas(Mode == Sharing::concurrent ? cache_line : sizeof(Word)) Slot {
    Cell<Word, Mode> word;
  };

  std::array<Slot, max_buffers> slots_;
  Index buffers_ = 1;
};

}  // namespace weft::detail
