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
