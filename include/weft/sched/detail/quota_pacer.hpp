// Keeps a process just under its container's CPU quota.
//
// A process that uses up its quota is stopped by the kernel, all threads at once, for the rest of a
// period of typically 100 ms. No priority helps then. So where the workers could exceed the quota,
// they rest for a millisecond or so between turns instead, and urgent work ends a rest at once.
//
// The pacer is a leaky bucket. The CPU time of the whole process is a debt, which drains at a
// little less than the quota's rate. Each level may run up a certain debt before it has to rest,
// and a more urgent level a larger one, so it is the least urgent work that pays for the rest.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <utility>

#include "weft/platform/detail/cpu_allowance.hpp"
#include "weft/platform/detail/cpu_time.hpp"
#include "weft/sched/executor_options.hpp"
#include "weft/sync/detail/mutex.hpp"

namespace weft::detail {

/// Thread-safe.
class QuotaPacer {
 public:
  /// `cpu_time` tells how much the process has used.
  QuotaPacer(const CpuQuota& quota, const ExecutorOptions& options,
             Duration (*cpu_time)() noexcept = process_cpu_time) noexcept
      : cpu_time_(cpu_time) {
    // Whole CPUs with at most one worker each need no pacing, which would cost them a tenth. Nor
    // does a quota that leaves more than the workers and one busy thread beside them can use.
    const double workers = options.workers;
    is_active_ = quota.cpus < workers + 1 && quota.cpus != workers;
    if (!is_active_) return;
    rate_ = quota.cpus * usable_share;
    period_ = quota.period;
    longest_rest_ = scaled(options.quantum, std::max(2 * workers / rate_ - 1, 1.0));
    used_ = cpu_time_();
  }

  /// The time before which work at `level` should not go on. It is at most `now` if it may.
  TimePoint rest_until(Priority level, TimePoint now) noexcept {
    if (!is_active_) return {};
    if (now >= next_sample_.load(std::memory_order_relaxed)) sample(now);
    const TimePoint repaid = repaid_.load(std::memory_order_relaxed);
    return std::min(repaid - scaled(period_, credit[level]), now + longest_rest_);
  }

  [[nodiscard]] bool is_active() const noexcept { return is_active_; }

 private:
  /// With the deepest debt on top, this stays under the quota by enough for the time that the
  /// kernel hands to one CPU in advance and another then lacks.
  static constexpr double usable_share = 0.86;
  /// The debt that each level may run up, as the part of a period that it takes to drain.
  static constexpr PerPriority<double> credit{.high = 0.08, .medium = 0.04, .low = 0.01};
  /// Debt beyond this is forgiven. It is the other threads' doing, and cannot be made up for.
  static constexpr double deepest_debt = 0.2;
  static constexpr Duration sample_interval = std::chrono::microseconds(500);

  static Duration scaled(Duration span, double factor) noexcept {
    constexpr std::chrono::duration<double> longest = std::chrono::seconds(1);
    return std::chrono::duration_cast<Duration>(
        std::min<std::chrono::duration<double>>(span * factor, longest));
  }

  void sample(TimePoint now) noexcept {
    if (!mutex_.try_lock()) return;
    next_sample_.store(now + sample_interval, std::memory_order_relaxed);
    const Duration used = cpu_time_();
    // The debt has been draining since the last sample, but a bucket cannot be less than empty.
    const TimePoint start = std::max(repaid_.load(std::memory_order_relaxed), sampled_);
    const TimePoint repaid = start + scaled(used - std::exchange(used_, used), 1 / rate_);
    repaid_.store(std::min(repaid, now + scaled(period_, deepest_debt)), std::memory_order_relaxed);
    sampled_ = now;
    mutex_.unlock();
  }

  Duration (*cpu_time_)() noexcept;
  bool is_active_ = false;
  double rate_ = 1;  ///< In CPUs.
  Duration period_{};
  /// With rests no longer than this, the workers get half of the quota whatever other threads use.
  Duration longest_rest_{};
  std::atomic<TimePoint> next_sample_{};
  std::atomic<TimePoint> repaid_{};  ///< When the debt will have drained.

  Mutex mutex_;  ///< Guards the members below. Nobody waits for it.
  TimePoint sampled_;
  Duration used_{};
};

}  // namespace weft::detail
