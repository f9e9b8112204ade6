// What a worker does in a flood of tasks that cost less to run than to fetch from another core.
//
// Workers that share such a flood only take the queue's cache lines from each other, so one holds
// a lease on it and the others nap. And when that one catches up with the submitter, it stands
// back for a moment, so that tasks cross between the cores in batches.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <utility>

#include "weft/sched/detail/workshop.hpp"

namespace weft::detail {

class FloodControl {
 public:
  explicit FloodControl(Workshop& shop) noexcept : shop_(&shop) {}

  /// Before a request. `now` may be old, and is made exact for a task that is to be timed.
  void before(const RequestState& request, TimePoint& now) noexcept {
    level_ = request.priority;
    const bool continues =
        request.job == nullptr && (streak_ > 0 || signals().any(Signals::ready({level_})));
    streak_ = continues ? streak_ + 1 : 0;
    if (is_sample()) now = Clock::now();
    started_ = now;
  }

  /// After it. Returns once no other worker holds the lease, if this was part of a flood.
  void after(TimePoint& now) noexcept {
    if (now - started_ > (is_sample() ? tiny_task : tiny_task_with_fetch)) streak_ = 0;
    if (!is_sample()) return;
    std::atomic<TimePoint>& lease = shop_->flood_lease;
    for (TimePoint until = lease.load(std::memory_order_relaxed); until != lease_ && now < until;
         until = lease.load(std::memory_order_relaxed)) {
      nap_until(now + nap);
      now = Clock::now();
    }
    lease_ = now + lease_time;
    lease.store(lease_, std::memory_order_relaxed);
  }

  /// When the queue has run dry. Returns whether it waited, which more urgent work cuts short.
  bool stand_back(TimePoint& now) noexcept {
    const Duration pause = std::min<Index>(std::exchange(streak_, 0), 100) * pause_per_task;
    if (pause == Duration::zero() || !shop_->policies->keep_spinning(pause)) return false;
    const TimePoint until =
        std::min(now + pause, signals().next_alarm.load(std::memory_order_relaxed));
    for (; now < until && !signals().any(Signals::work(PrioritySet::above(level_)));
         now = Clock::now()) {
      cpu_relax();
    }
    return true;
  }

 private:
  static constexpr Duration tiny_task = std::chrono::nanoseconds(400);
  static constexpr Duration tiny_task_with_fetch = std::chrono::microseconds(3);
  static constexpr Duration pause_per_task = std::chrono::nanoseconds(250);
  static constexpr Duration lease_time = std::chrono::microseconds(40);
  static constexpr Duration nap = std::chrono::microseconds(100);

  [[nodiscard]] bool is_sample() const noexcept { return streak_ > 0 && streak_ % 16 == 0; }
  [[nodiscard]] const Signals& signals() const noexcept { return shop_->dispatcher.signals; }

  Workshop* shop_;
  Index streak_ = 0;  // tiny tasks in a row, since one that had others behind it
  Priority level_ = Priority::medium;
  TimePoint started_;
  TimePoint lease_;
};

}  // namespace weft::detail
