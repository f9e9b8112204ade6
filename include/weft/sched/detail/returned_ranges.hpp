// Ranges of a parallel loop that a worker claimed and then handed back, because its tile had become
// too long. Any worker may take them.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <limits>

#include "weft/core/detail/checks.hpp"

namespace weft::detail {

/// The iterations from `first` to before `end`.
struct Iterations {
  Index first;
  Index end;

  [[nodiscard]] Index size() const noexcept { return end - first; }
  [[nodiscard]] bool empty() const noexcept { return first == end; }

  /// Removes at most `most` from the front, and returns them.
  Iterations split(Index most) noexcept {
    const Index start = first;
    first += most < size() ? most : size();
    return {start, first};
  }
};

/// Thread-safe and lock-free. Workers take from it before they claim new iterations, so it seldom
/// holds more ranges than there are workers.
class ReturnedRanges {
 public:
  /// No other thread may use it meanwhile.
  void clear() noexcept {
    free_.store(~Mask{0}, std::memory_order_relaxed);
    full_.store(0, std::memory_order_relaxed);
  }

  [[nodiscard]] bool empty() const noexcept { return full_.load(std::memory_order_relaxed) == 0; }

  /// Returns false if there is no room.
  bool put(Iterations range) noexcept {
    WEFT_ASSERT(range.size() > 0);
    const Mask slot = take_bit(free_);
    if (slot == 0) return false;
    at(slot) = range;
    full_.fetch_or(slot, std::memory_order_release);
    return true;
  }

  /// Returns an empty range if there is none.
  Iterations take() noexcept {
    const Mask slot = take_bit(full_);
    if (slot == 0) return {};
    const Iterations range = at(slot);
    free_.fetch_or(slot, std::memory_order_release);
    return range;
  }

 private:
  /// A bit for each slot. A slot that is in neither mask belongs to the thread that took its bit.
  using Mask = std::uint32_t;

  /// Clears the lowest bit and returns it, or 0. Pairs with the release that set that bit.
  static Mask take_bit(std::atomic<Mask>& mask) noexcept {
    Mask seen = mask.load(std::memory_order_relaxed);
    while (seen != 0 &&
           !mask.compare_exchange_weak(seen, seen & (seen - 1), std::memory_order_acquire,
                                       std::memory_order_relaxed)) {
    }
    return seen & ~(seen - 1);
  }

  Iterations& at(Mask slot) noexcept { return slots_[to_size(std::countr_zero(slot))]; }

  std::atomic<Mask> free_{~Mask{0}};
  std::atomic<Mask> full_{0};
  std::array<Iterations, std::numeric_limits<Mask>::digits> slots_;
};

}  // namespace weft::detail
