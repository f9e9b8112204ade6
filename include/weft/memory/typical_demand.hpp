// How much memory a model's requests usually need, as opposed to what the largest once did.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "weft/core/arithmetic.hpp"

namespace weft::detail {

/// It looks at a number of recent requests and not at a span of time, so that a slow but steady
/// load keeps its memory.
class TypicalDemand {
 public:
  /// How many of the latest requests count.
  static constexpr Index window = 16;

  /// `is_certain` says that all requests of this model need the same.
  void note(Index bytes, bool is_certain) noexcept {
    if (is_certain) certain_ = std::max(certain_, bytes);
    next_ = (next_ + 1) % recent_.size();
    if (std::exchange(recent_[next_], bytes) == bytes) return;
    std::array<Index, repeats> largest{};
    std::partial_sort_copy(recent_.begin(), recent_.end(), largest.begin(), largest.end(),
                           std::greater());
    repeated_ = largest.back();
  }

  /// The most that several of the recent requests have needed.
  [[nodiscard]] Index bytes() const noexcept { return std::max(certain_, repeated_); }

 private:
  /// A size is typical if three of the last sixteen requests needed at least that much. So each of
  /// five shapes that take turns is typical, and a large request that was tried twice is not.
  static constexpr std::size_t repeats = 3;
  std::array<Index, window> recent_{};

  std::size_t next_ = 0;
  Index repeated_ = 0;
  Index certain_ = 0;
};

}  // namespace weft::detail
