// Brings memory into the cache a few lines at a time, while the CPU is busy with arithmetic.
#pragma once

#include <algorithm>
#include <cstdint>

#include "weft/core/detail/aligned_buffer.hpp"

namespace weft::detail {

/// Memory that will be read soon: `rows` runs of `bytes`. It is only a hint, so it may reach past
/// the end of an array, which is why its address is a number.
struct Upcoming {
  std::uintptr_t address = 0;
  Index bytes = 0;
  Index rows = 1;
  Index stride = 0;  ///< In bytes.

  /// Whole cache lines of each run, in the proportion of `count` from `first` among `total`. The
  /// shares of ranges that adjoin neither overlap nor leave a gap.
  [[nodiscard]] Upcoming share(Index first, Index count, Index total) const noexcept {
    const Index begin = round_up(bytes * first / total, cache_line);
    const Index end = round_up(bytes * (first + count) / total, cache_line);
    return {address + static_cast<std::uintptr_t>(begin), end - begin, rows, stride};
  }
};

inline std::uintptr_t address_number(const void* data, Index bytes_later = 0) noexcept {
  return reinterpret_cast<std::uintptr_t>(data) + static_cast<std::uintptr_t>(bytes_later);
}

[[gnu::always_inline]] inline void prefetch(std::uintptr_t address) noexcept {
  __builtin_prefetch(reinterpret_cast<const void*>(address));
}

/// A core gets about half as much again from memory if it reads at four distant places in turn,
/// rather than straight through. So a kernel that is bound by its weights cuts them into *runs* of
/// equal length, and takes the same piece of each run together.
class MemoryStreams {
 public:
  static constexpr Index most = 4;

  /// How many bytes ahead to prefetch in each run. A longer lead competes with the prefetcher of a
  /// large core and slows it down, while a small core may not follow four runs without any.
  static constexpr Index lead = 512;

  explicit MemoryStreams(Index pieces, Index runs = most) noexcept
      : pieces_(pieces), length_(ceil_div(pieces, runs)) {}

  /// The pieces in a run. The last runs may have fewer.
  [[nodiscard]] Index length() const noexcept { return length_; }

  /// How many runs have a piece at that position.
  [[nodiscard]] Index count(Index position) const noexcept {
    return ceil_div(pieces_ - position, length_);
  }

  /// The number of that piece of a run, or of the last of all if the run has ended.
  [[nodiscard]] Index piece(Index run, Index position) const noexcept {
    return std::min(run * length_ + position, pieces_ - 1);
  }

 private:
  Index pieces_;
  Index length_;
};

/// Walks through upcoming memory with one addition per step, which an inner loop can afford. Only
/// `begin_pass`, between such loops, turns or stops.
class Prefetcher {
 public:
  /// There will be `passes` passes of `steps` steps.
  Prefetcher(const Upcoming& memory, Index passes, Index steps) noexcept : steps_(steps) {
    if (memory.bytes == 0 || memory.rows == 0 || passes * steps == 0) return;
    address = start_ = memory.address;
    if (memory.rows == 1) {
      stride = std::min(ceil_div(memory.bytes, passes * steps), cache_line);
      left_ = memory.bytes / stride;
    } else {  // down the rows, a line's width at a time
      stride = memory.stride;
      left_ = rows_ = memory.rows;
      turns_ = (memory.bytes - 1) / cache_line;
    }
  }

  [[gnu::always_inline]] void begin_pass(const void* idle) noexcept {
    if (left_ <= 0 && turns_ > 0) {
      --turns_;
      address = start_ += cache_line;
      left_ = rows_;
    } else if (left_ <= 0) {
      address = address_number(idle);
      stride = 0;
    }
    left_ -= steps_;
  }

  std::uintptr_t address = 0;
  Index stride = 0;

 private:
  std::uintptr_t start_ = 0;
  Index steps_;
  Index left_ = 0;
  Index rows_ = 0;
  Index turns_ = 0;
};

}  // namespace weft::detail
