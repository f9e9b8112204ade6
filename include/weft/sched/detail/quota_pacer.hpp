// Keeps a process just under its container's CPU quota.
//
// A process that uses up its quota is stopped by the kernel, all threads at once, for the rest of a
// period of typically 100 ms. No priority helps then. So where the workers could exceed the quota,
// they pause for a millisecond or so between turns instead, and urgent work ends a pause at once.
//
// The pacer is a leaky bucket. The CPU time of the whole process is a debt, which drains at a
// little less than the quota's rate. Each level may run up a certain debt before it has to pause. A
// more urgent level may run up a larger one, so it is the least urgent work that pauses.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <utility>

#include "weft/platform/detail/cpu_allowance.hpp"
#include "weft/platform/detail/cpu_time.hpp"
#include "weft/sched/detail/tuning.hpp"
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
    // A quota of exactly one CPU for each worker needs no pacing, which would cost a tenth of it.
    // Nor does a quota that covers all the workers and one more busy thread.
    const double workers = options.workers;
    is_active_ = quota.cpus < workers + 1 && quota.cpus != workers;
    if (!is_active_) return;
    rate_ = quota.cpus * tuning::usable_quota;
    period_ = quota.period;
    longest_pause_ = scaled(options.quantum, std::max(2 * workers / rate_ - 1, 1.0));
    used_ = cpu_time_();
  }

  /// The time until which work at `level` should pause. It is at most `now` if the work may go on.
  TimePoint pause_until(Priority level, TimePoint now) noexcept {
    if (!is_active_) return {};
    if (now >= next_sample_.load(std::memory_order_relaxed)) sample(now);
    const TimePoint repaid = repaid_.load(std::memory_order_relaxed);
    return std::min(repaid - scaled(period_, tuning::quota_credit[level]), now + longest_pause_);
  }

  [[nodiscard]] bool is_active() const noexcept { return is_active_; }

 private:
  /// `span * factor`, but at most a second, so that the conversion cannot overflow.
  static Duration scaled(Duration span, double factor) noexcept {
    constexpr std::chrono::duration<double> longest = std::chrono::seconds(1);
    return std::chrono::duration_cast<Duration>(
        std::min<std::chrono::duration<double>>(span * factor, longest));
  }

  /// Adds the CPU time since the last sample to the debt, unless another thread is doing that.
  void sample(TimePoint now) noexcept {
    if (!mutex_.try_lock()) return;
    next_sample_.store(now + tuning::quota_sample_interval, std::memory_order_relaxed);
    const Duration used = cpu_time_();
    // The debt has been draining since the last sample, but a bucket cannot be less than empty.
    const TimePoint start = std::max(repaid_.load(std::memory_order_relaxed), sampled_);
    const TimePoint repaid = start + scaled(used - std::exchange(used_, used), 1 / rate_);
    repaid_.store(std::min(repaid, now + scaled(period_, tuning::max_quota_debt)),
                  std::memory_order_relaxed);
    sampled_ = now;
    mutex_.unlock();
  }

  Duration (*cpu_time_)() noexcept;
  bool is_active_ = false;
  double rate_ = 1;  ///< In CPUs.
  Duration period_{};
  /// With pauses no longer than this, the workers get half of the quota whatever other threads use.
  Duration longest_pause_{};
  std::atomic<TimePoint> next_sample_{};
  std::atomic<TimePoint> repaid_{};  ///< When the debt will have drained.

  Mutex mutex_;  ///< Guards the members below. Nobody waits for it.
  TimePoint sampled_;
  Duration used_{};
};

}  // namespace weft::detail
