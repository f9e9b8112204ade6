// Where a thread records statistics and slices of the trace. Each worker has a recorder of its own,
// so its lock is contended only while somebody reads the results. All callers share one more.
#pragma once

#include <vector>

#include "weft/sched/detail/trace.hpp"
#include "weft/sched/stats.hpp"
#include "weft/sync/detail/mutex.hpp"

namespace weft::detail {

class alignas(cache_line) StatsRecorder {
 public:
  /// Makes room for the latest `capacity` slices. Call it before any thread uses the recorder.
  void keep_slices(Index capacity) { slices_.resize(to_size(capacity)); }

  void count(Priority level, const Result& result, TimePoint deadline) noexcept {
    const Lock lock(mutex_);
    count_result(stats_[level], result, deadline);
  }

  void count(Priority level, Index PriorityStats::* counter) noexcept {
    const Lock lock(mutex_);
    ++(stats_[level].*counter);
  }

  /// Overwrites the oldest slice once there is no more room.
  void record_slice(const Slice& slice) noexcept {
    const Lock lock(mutex_);
    slices_[next_slice_] = slice;
    next_slice_ = (next_slice_ + 1) % slices_.size();
  }

  void add_to(ExecutorStats& total) noexcept {
    const Lock lock(mutex_);
    for (const Priority level : all_priorities) total[level] += stats_[level];
  }

  void reset_stats() noexcept {
    const Lock lock(mutex_);
    for (const Priority level : all_priorities) stats_[level] = {};
  }

  /// Oldest first.
  [[nodiscard]] std::vector<Slice> slices() {
    std::vector<Slice> copy(slices_.size());
    {
      const Lock lock(mutex_);
      const auto oldest = slices_.begin() + static_cast<std::ptrdiff_t>(next_slice_);
      std::rotate_copy(slices_.begin(), oldest, slices_.end(), copy.begin());
    }
    std::erase_if(copy, [](const Slice& slice) { return slice.request == 0; });
    return copy;
  }

 private:
  Mutex mutex_;
  std::size_t next_slice_ = 0;
  std::vector<Slice> slices_;
  ExecutorStats stats_;
};

}  // namespace weft::detail
