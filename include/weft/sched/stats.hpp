// Counters and latency percentiles for each level.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "weft/sched/request_options.hpp"

namespace weft {

/// Durations, kept to within 3.2% in a fixed amount of memory.
class Histogram {
 public:
  /// A negative duration counts as zero.
  void add(Duration duration) noexcept {
    duration = std::max(duration, Duration::zero());
    ++buckets_[bucket_of(static_cast<std::uint64_t>(duration.count()))];
    ++count_;
    max_ = std::max(max_, duration);
  }

  Histogram& operator+=(const Histogram& other) noexcept {
    if (other.count_ == 0) return *this;
    for (std::size_t i = 0; i < buckets_.size(); ++i) buckets_[i] += other.buckets_[i];
    count_ += other.count_;
    max_ = std::max(max_, other.max_);
    return *this;
  }

  [[nodiscard]] Index count() const noexcept { return count_; }

  /// Exact.
  [[nodiscard]] Duration max() const noexcept { return max_; }

  /// What `percent` (0 to 100) of the durations do not exceed. Zero if there are none.
  [[nodiscard]] Duration percentile(double percent) const noexcept {
    const double rank = std::max(1.0, std::ceil(percent * static_cast<double>(count_) / 100));
    Index seen = 0;
    for (std::size_t i = 0; i + 1 < buckets_.size(); ++i) {
      seen += buckets_[i];
      if (static_cast<double>(seen) >= rank) {
        return std::min(max_, Duration((start_of(i) + start_of(i + 1)) / 2));
      }
    }
    return max_;
  }

 private:
  // Each power of two is cut into 16 buckets, so the middle of a bucket is within 1/32 of any value
  // in it. The last bucket takes everything from about 18 minutes up.
  static constexpr std::size_t steps = 16;
  static constexpr std::size_t bucket_count = 37 * steps;

  static std::size_t bucket_of(std::uint64_t ticks) noexcept {
    // The shift keeps the top five bits of `ticks`: the leading one, and four that pick a step.
    const auto shift = static_cast<std::size_t>(59 - std::countl_zero(ticks | steps));
    return std::min(shift * steps + static_cast<std::size_t>(ticks >> shift), bucket_count - 1);
  }

  static Duration::rep start_of(std::size_t bucket) noexcept {
    const std::size_t shift = std::max<std::size_t>(bucket / steps, 1) - 1;
    return static_cast<Duration::rep>(bucket - shift * steps) << shift;
  }

  Index count_ = 0;
  Duration max_{};
  std::array<Index, bucket_count> buckets_{};
};

/// What has happened at one priority. Each run of a periodic request counts as a request.
struct PriorityStats {
  Index completed = 0;  ///< Requests that ended as ok.
  Index cancelled = 0;
  Index timed_out = 0;
  Index rejected = 0;
  Index dropped = 0;
  Index failed = 0;  ///< Requests that ended with any other status.
  /// Requests that timed out, ended after their deadline, or began so late that periodic releases
  /// were skipped. Each counts once, however late it was.
  Index misses = 0;
  Index preemptions = 0;   ///< Times that a thread left an unfinished job for other work.
  Index expiry_turns = 0;  ///< Turns that this level got while a more urgent one was ready.

  // Of the requests that ended as ok.
  Histogram queue_wait{};  ///< From due to the first tile.
  Histogram run_time{};    ///< From the first tile to the end, time spent preempted included.
  Histogram latency{};     ///< From due to the end.

  PriorityStats& operator+=(const PriorityStats& other) noexcept {
    using S = PriorityStats;
    for (const auto counter :
         {&S::completed, &S::cancelled, &S::timed_out, &S::rejected, &S::dropped, &S::failed,
          &S::misses, &S::preemptions, &S::expiry_turns}) {
      this->*counter += other.*counter;
    }
    queue_wait += other.queue_wait;
    run_time += other.run_time;
    latency += other.latency;
    return *this;
  }
};

using ExecutorStats = PerPriority<PriorityStats>;

namespace detail {

/// Adds one run's result to the counters and histograms.
inline void count_result(PriorityStats& stats, const Result& result, TimePoint deadline) noexcept {
  if (result.skipped > 0 || result.status == StatusCode::timed_out ||
      (result.ok() && result.ended > deadline)) {
    ++stats.misses;
  }
  switch (result.status.code()) {
    case StatusCode::ok:
      ++stats.completed;
      stats.queue_wait.add(result.queue_wait());
      stats.run_time.add(result.run_time());
      stats.latency.add(result.latency());
      break;
    case StatusCode::cancelled: ++stats.cancelled; break;
    case StatusCode::timed_out: ++stats.timed_out; break;
    case StatusCode::rejected: ++stats.rejected; break;
    case StatusCode::dropped: ++stats.dropped; break;
    default: ++stats.failed;
  }
}

}  // namespace detail
}  // namespace weft
