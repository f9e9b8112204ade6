// A best-fit allocator of offsets in a request's arena. It runs while a segment is planned and
// touches no memory, so a request does no such work.
#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "weft/plan/detail/segment.hpp"

namespace weft::detail {

/// Hands out each range from the smallest gap that holds it, or else from the end of its own block,
/// which grows as needed. The other blocks are those of earlier segments, whose sizes are fixed.
class ArenaLayout {
 public:
  explicit ArenaLayout(Index own_block) noexcept : own_block_(own_block) {}

  ArenaPlace take(Index bytes) {
    const auto gap = by_size_.lower_bound({bytes, {}});
    // A gap in an earlier block often fits a large tensor exactly. If a scalar were put there, the
    // next tensor of that size would need new memory. So a far smaller range does not get such a
    // gap.
    constexpr Index most_waste = 64;
    if (gap == by_size_.end() ||
        (gap->second.block != own_block_ && gap->first / most_waste > bytes)) {
      const Index offset = std::exchange(top_, checked_sum(top_, bytes));
      peak_ = std::max(peak_, top_);
      return {own_block_, offset};
    }
    const auto [size, place] = *gap;
    remove_gap(place, size);
    if (size > bytes) add_gap({place.block, place.offset + bytes}, size - bytes);
    return place;
  }

  /// Frees a range, and merges it with the gaps on either side.
  void give_back(Extent extent) {
    auto& [place, bytes] = extent;
    const auto after = by_place_.find({place.block, place.offset + bytes});
    if (after != by_place_.end()) {
      bytes += after->second;
      remove_gap(after->first, after->second);
    }
    if (const auto next = by_place_.lower_bound(place); next != by_place_.begin()) {
      const auto [before, size] = *std::prev(next);
      if (before.block == place.block && before.offset + size == place.offset) {
        remove_gap(before, size);
        place = before;
        bytes += size;
      }
    }
    if (place.block == own_block_ && place.offset + bytes == top_) {
      top_ = place.offset;
    } else {
      add_gap(place, bytes);
    }
  }

  /// The size of its own block.
  [[nodiscard]] Index peak() const noexcept { return peak_; }

  /// The largest gaps, up to `count`, and the free end of its own block.
  [[nodiscard]] std::vector<Extent> gaps(std::size_t count) const {
    std::vector<Extent> largest;
    for (auto gap = by_size_.rbegin(); gap != by_size_.rend() && largest.size() < count; ++gap) {
      largest.push_back({gap->second, gap->first});
    }
    if (top_ < peak_) largest.push_back({{own_block_, top_}, peak_ - top_});
    return largest;
  }

 private:
  void add_gap(ArenaPlace place, Index bytes) {
    by_place_.emplace(place, bytes);
    by_size_.emplace(bytes, place);
  }

  void remove_gap(ArenaPlace place, Index bytes) {
    by_place_.erase(place);
    by_size_.erase({bytes, place});
  }

  Index own_block_;
  std::map<ArenaPlace, Index> by_place_;
  std::set<std::pair<Index, ArenaPlace>> by_size_;
  Index top_ = 0;  ///< From here on, its own block is free.
  Index peak_ = 0;
};

}  // namespace weft::detail
