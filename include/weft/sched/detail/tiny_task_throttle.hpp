// Keeps throughput high in a long stream of tiny tasks, which cost less to run than to fetch from
// another core's cache.
//
// More workers make such a stream slower, since they only take the queue's cache lines from each
// other. So one worker owns the stream for a short time, which it keeps extending, and the others
// sleep. And when the owner has emptied the queue, it backs off for a moment. The submitter gets
// ahead meanwhile, so that tasks cross between the cores in batches.
//
// A worker calls `before` and `after` around each request, and `back_off` when there is none.
#pragma once

#include <algorithm>
#include <atomic>
#include <utility>

#include "weft/sched/detail/executor_state.hpp"

namespace weft::detail {

class TinyTaskThrottle {
 public:
  explicit TinyTaskThrottle(ExecutorState& state) noexcept : state_(&state) {}

  /// `now` may be a little old. It is read afresh if this task is one of those that are timed
  /// exactly.
  void before(const RequestState& request, TimePoint& now) noexcept {
    level_ = request.priority;
    const bool continues =
        request.job == nullptr && (streak_ > 0 || signals().any(Signals::ready({level_})));
    streak_ = continues ? streak_ + 1 : 0;
    if (is_sample()) now = Clock::now();
    started_ = now;
  }

  /// If the worker is in a stream of tiny tasks that another worker owns, this sleeps until the
  /// other has stopped extending its ownership.
  void after(TimePoint& now) noexcept {
    if (now - started_ > (is_sample() ? tuning::tiny_task : tuning::tiny_task_with_fetch))
      streak_ = 0;
    if (!is_sample()) return;
    std::atomic<TimePoint>& shared_until = state_->tiny_tasks_owned_until;
    for (TimePoint until = shared_until.load(std::memory_order_relaxed);
         until != owned_until_ && now < until;
         until = shared_until.load(std::memory_order_relaxed)) {
      sleep_until(now + tuning::tiny_task_sleep);
      now = Clock::now();
    }
    owned_until_ = now + tuning::tiny_task_ownership;
    shared_until.store(owned_until_, std::memory_order_relaxed);
  }

  /// Spins without looking at the queue, for longer the more tiny tasks there have been. More
  /// urgent work or a timer cuts that short. Returns whether it waited at all.
  bool back_off(TimePoint& now) noexcept {
    const Duration pause =
        std::min(std::exchange(streak_, 0) * tuning::back_off_per_task, tuning::longest_back_off);
    if (pause == Duration::zero() || !state_->policies->keep_spinning(pause)) return false;
    const TimePoint until =
        std::min(now + pause, signals().next_alarm.load(std::memory_order_relaxed));
    for (; now < until && !signals().any(Signals::work(PrioritySet::above(level_)));
         now = Clock::now()) {
      cpu_relax();
    }
    return true;
  }

 private:
  [[nodiscard]] bool is_sample() const noexcept {
    return streak_ > 0 && streak_ % tuning::tasks_per_sample == 0;
  }
  [[nodiscard]] const Signals& signals() const noexcept { return state_->dispatcher.signals; }

  ExecutorState* state_;
  /// How many tiny tasks it has run in a row. A streak starts with a task that has others behind
  /// it.
  Index streak_ = 0;
  Priority level_ = Priority::medium;
  TimePoint started_;
  TimePoint owned_until_;  ///< What it last stored, by which it knows that it is the owner.
};

}  // namespace weft::detail
