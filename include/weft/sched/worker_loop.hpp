// The life of a worker thread: take the next request, and spin or sleep while there is none.
#pragma once

#include <chrono>

#include "weft/sched/flood_control.hpp"
#include "weft/sched/runner.hpp"

namespace weft::detail {

class WorkerLoop {
 public:
  WorkerLoop(Workshop& shop, Presence presence, Scratch& scratch) noexcept
      : shop_(&shop),
        dispatcher_(&shop.dispatcher),
        runner_(shop,
                shop.options.turn == Turn::quantum ? Runner::Role::worker : Runner::Role::bound,
                presence, scratch),
        flood_(shop),
        early_(shop.policies->keep_spinning(wake_up_time) ? wake_up_time : Duration::zero()) {}

  /// Returns once the executor has shut down and is empty.
  void run() noexcept {
    runner_.now = Clock::now();
    Runner::Outcome outcome = Runner::Outcome::over;
    const RequestState* previous = nullptr;
    Priority previous_level = Priority::medium;
    for (;;) {
      poll_sources();
      const Assignment assignment = dispatcher_->next(runner_.turn, runner_.now);
      if (assignment.duty == Assignment::Duty::exit) return;
      if (assignment.request == nullptr) {
        if (!flood_.stand_back(runner_.now)) {
          idle(outcome == Runner::Outcome::starved ? runner_.idle_since : runner_.now);
        }
        outcome = Runner::Outcome::over;
        continue;
      }
      if (outcome == Runner::Outcome::yielded && assignment.request != previous &&
          assignment.duty != Assignment::Duty::end) {
        runner_.journal().count(previous_level, &PriorityStats::preemptions);
      }
      previous = assignment.request;
      previous_level = previous->priority;
      if (std::exchange(runner_.turn.by_expiry, false)) {
        runner_.journal().count(previous_level, &PriorityStats::expiry_turns);
      }
      flood_.before(*assignment.request, runner_.now);
      outcome = runner_.serve(assignment);
      flood_.after(runner_.now);
    }
  }

 private:
  /// About how long a sleeping core takes to run a thread. A worker that may spin wakes that much
  /// before a release.
  static constexpr Duration wake_up_time = std::chrono::microseconds(100);
  /// How often a spinning worker offers its core, which a submitter may be waiting for.
  static constexpr Duration yield_interval = std::chrono::microseconds(10);

  void poll_sources() noexcept {
    if (dispatcher_->signals.any(Signals::poked)) {
      dispatcher_->signals.flags.fetch_and(~Signals::poked);
      shop_->sources.poll_for_certain();
    } else {
      shop_->sources.poll();
    }
  }

  /// Returns when there may be work.
  void idle(TimePoint since) noexcept {
    const Signals& signals = dispatcher_->signals;
    Parking& parking = dispatcher_->parking;
    TimePoint& now = runner_.now;
    parking.begin_spinning();
    while (!glance()) {
      now = Clock::now();
      const TimePoint alarm = signals.next_alarm.load(std::memory_order_relaxed);
      if (now >= alarm) break;
      if (alarm - now <= early_) continue;
      const bool stays =
          std::exchange(source_active_, false) || shop_->policies->keep_spinning(now - since);
      if (stays && !parking.census().is_overfull()) {
        if (now - since >= yield_interval) runner_.courtesy.offer_core(now, yield_interval);
      } else if (sleep()) {
        since = Clock::now();
      }
    }
    parking.end_spinning();
    now = Clock::now();
  }

  /// Looks for work a few times, which is cheaper than reading the clock.
  bool glance() noexcept {
    for (int i = 0; i < 8; ++i) {
      source_active_ = shop_->sources.poll() || source_active_;
      if (dispatcher_->signals.any(Signals::any_work)) return true;
      cpu_relax();
    }
    return false;
  }

  /// Returns whether the worker was called for.
  bool sleep() noexcept {
    const Signals& signals = dispatcher_->signals;
    const auto has_work = [&] { return (signals.flags.load() & Signals::any_work) != 0; };
    const bool called =
        shop_->sources.pause() ||
        dispatcher_->parking.sleep(runner_.lane(), signals.next_alarm, early_, has_work);
    dispatcher_->warm_up();
    shop_->sources.resume();
    return called;
  }

  Workshop* shop_;
  Dispatcher* dispatcher_;
  Runner runner_;
  FloodControl flood_;
  Duration early_;
  bool source_active_ = false;
};

}  // namespace weft::detail
