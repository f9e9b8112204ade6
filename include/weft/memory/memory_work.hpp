// The work that a request must do on its memory before it goes on: freeing what it has outgrown,
// and taking the page faults of what is new.
//
// Both can take milliseconds. A tile that writes one column of a fresh matrix, for example, would
// fault on thousands of pages, and keep urgent work waiting. So the request collects this work
// here, and runs it as ordinary steps: its own `next_step` and `run_tile` call the members of the
// same names, until there is no step left.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "weft/memory/disposal.hpp"

namespace weft::detail {

class MemoryWork {
 public:
  [[nodiscard]] DisposalList& disposals() noexcept { return disposals_; }

  /// Schedules a write to each page of `memory`, which spoils its contents. Once that is done, its
  /// size is added to `*total`, if that is given.
  void touch(std::span<std::byte> memory, Index* total = nullptr) {
    touches_.push_back({memory, total});
  }

  /// The same for memory that may or may not have its pages, such as a caller's buffer. It writes
  /// to three pages, and schedules the rest only if that causes a fault.
  void touch_if_fresh(std::span<std::byte> memory) {
    // The faults of a smaller range are bearable even in one tile. For a larger one, the two system
    // calls take under one percent of the time that it takes to fill the memory.
    constexpr std::size_t least_bytes = std::size_t{1} << 19;
    if (memory.size() < least_bytes) return;
    const Index faults = page_faults_of_thread();
    // The samples avoid the very ends, whose pages an allocator may have touched.
    for (const std::size_t eighths : {1U, 4U, 7U}) {
      touch_pages(memory.data() + memory.size() / 8 * eighths, 1);
    }
    if (page_faults_of_thread() != faults) touch(memory);
  }

  /// Ends the current step, if there is one, and begins the next. Returns its number of tiles, or 0
  /// if nothing is left. Frees come first, so that old and new memory are not resident together.
  Index next_step() noexcept {
    if (std::exchange(is_touching_, false)) {
      const auto [memory, total] = touches_.back();
      if (total != nullptr) *total += std::ssize(memory);
      touches_.pop_back();
    }
    if (!disposals_.empty()) return 1;
    if (touches_.empty()) return 0;
    is_touching_ = true;
    return ceil_div(std::ssize(touches_.back().memory), touched_bytes_per_tile);
  }

  void run_tile(Index tile) noexcept {
    if (!is_touching_) return disposals_.advance();
    const std::span<std::byte> rest =
        touches_.back().memory.subspan(to_size(tile * touched_bytes_per_tile));
    touch_pages(rest.data(), std::min<Index>(std::ssize(rest), touched_bytes_per_tile));
  }

  /// Drops the touches that are left, and passes the frees to `dispose`. Call it when a run ends,
  /// before any memory that was to be touched is given up.
  void abandon() noexcept {
    is_touching_ = false;
    touches_.clear();
    disposals_.hand_over();
  }

 private:
  struct Touch {
    std::span<std::byte> memory;
    Index* total;
  };

  DisposalList disposals_;
  std::vector<Touch> touches_;
  bool is_touching_ = false;
};

}  // namespace weft::detail
