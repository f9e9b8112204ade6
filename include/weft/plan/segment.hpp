// Steps that can run without another look at the data, and where their memory lies.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "weft/plan/operand.hpp"
#include "weft/plan/step.hpp"

namespace weft::detail {

/// A block of memory that lives from the first step that touches it to the last.
struct Slot {
  Index bytes = 0;
  Index first_step = -1;  ///< Negative if nothing touches it.
  Index last_step = -1;
  Index offset = 0;                     ///< In the segment's arena, unless it is an output.
  Index output = -1;                    ///< The model output whose buffer it is, if any.
  const std::byte* constant = nullptr;  ///< Its contents, if they were computed while planning.
};

struct Segment {
  std::vector<PlanStep> steps;
  Index first_slot = 0;  ///< Lower numbers are the inputs and the slots of earlier segments.
  std::vector<Slot> slots;
  Index arena_bytes = 0;
  std::vector<std::shared_ptr<const Storage>> constants;  ///< Kept alive for the steps.
};

/// Hands out ranges of an arena that grows as needed, each from the smallest gap that holds it.
class ArenaLayout {
 public:
  Index take(Index bytes) {
    const auto gap = by_size_.lower_bound({bytes, 0});
    if (gap == by_size_.end()) {
      const Index offset = top_;
      top_ = checked_sum(top_, bytes);
      peak_ = std::max(peak_, top_);
      return offset;
    }
    const auto [size, offset] = *gap;
    remove_gap(offset, size);
    if (size > bytes) add_gap(offset + bytes, size - bytes);
    return offset;
  }

  void give_back(Index offset, Index bytes) {
    if (const auto after = by_offset_.find(offset + bytes); after != by_offset_.end()) {
      bytes += after->second;
      remove_gap(after->first, after->second);
    }
    if (const auto next = by_offset_.lower_bound(offset); next != by_offset_.begin()) {
      const auto [before, size] = *std::prev(next);
      if (before + size == offset) {
        remove_gap(before, size);
        offset = before;
        bytes += size;
      }
    }
    if (offset + bytes == top_) {
      top_ = offset;
    } else {
      add_gap(offset, bytes);
    }
  }

  [[nodiscard]] Index peak() const noexcept { return peak_; }

 private:
  void add_gap(Index offset, Index bytes) {
    by_offset_.emplace(offset, bytes);
    by_size_.emplace(bytes, offset);
  }

  void remove_gap(Index offset, Index bytes) {
    by_offset_.erase(offset);
    by_size_.erase({bytes, offset});
  }

  std::map<Index, Index> by_offset_;
  std::set<std::pair<Index, Index>> by_size_;
  Index top_ = 0;
  Index peak_ = 0;
};

/// Gives each slot an offset, such that slots which are alive together do not overlap.
inline void lay_out_arena(Segment& segment) {
  struct Event {
    Index time;  ///< Twice the step, plus one for a death.
    Slot* slot;
  };
  std::vector<Event> events;
  for (Slot& slot : segment.slots) {
    if (slot.first_step < 0 || slot.output >= 0 || slot.constant != nullptr || slot.bytes == 0)
      continue;
    events.push_back({2 * slot.first_step, &slot});
    events.push_back({2 * slot.last_step + 1, &slot});
  }
  std::sort(events.begin(), events.end(), [](const Event& a, const Event& b) {
    return std::pair(a.time, a.slot) < std::pair(b.time, b.slot);
  });
  ArenaLayout arena;
  for (const auto [time, slot] : events) {
    const Index bytes = checked_sum(slot->bytes, cache_line - 1) / cache_line * cache_line;
    if (time % 2 == 0) {
      slot->offset = arena.take(bytes);
    } else {
      arena.give_back(slot->offset, bytes);
    }
  }
  segment.arena_bytes = arena.peak();
}

}  // namespace weft::detail
