// The life of a worker thread: take the next request, and spin or sleep while there is none.
#pragma once

#include <chrono>

#include "weft/sched/detail/flood_control.hpp"
#include "weft/sched/detail/runner.hpp"
#include "weft/sched/detail/standby.hpp"

namespace weft::detail {

class WorkerLoop {
 public:
  WorkerLoop(Workshop& shop, Presence presence, Scratch& scratch)
      : shop_(&shop),
        dispatcher_(&shop.dispatcher),
        runner_(shop,
                shop.options.turn == Turn::quantum ? Runner::Role::worker : Runner::Role::bound,
                presence, scratch),
        flood_(shop),
        standby_(shop),
        early_(shop.policies->keep_spinning(tuning::wake_up_time) ? tuning::wake_up_time
                                                                  : Duration::zero()) {}

  /// Returns once the executor has shut down and is empty.
  void run() noexcept {
    runner_.now = Clock::now();
    Runner::Outcome outcome = Runner::Outcome::over;
    const RequestState* previous = nullptr;
    Priority previous_level = Priority::medium;
    for (;;) {
      choose_core();
      poll_sources();
      if (shop_->pacer.is_active()) rest();
      clean_up();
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
      if (outcome == Runner::Outcome::over) runner_.offer_core_between_requests(previous_level);
    }
  }

 private:
  void poll_sources() noexcept {
    if (dispatcher_->signals.any(Signals::poked)) {
      dispatcher_->signals.flags.fetch_and(~Signals::poked);
      shop_->sources.poll_for_certain();
    } else {
      shop_->sources.poll();
    }
  }

  /// Runs one piece of a cleanup, unless urgent work comes first.
  void clean_up() noexcept {
    CleanupQueue& cleanups = shop_->cleanups;
    if (cleanups.next_due() == never) return;
    if (!cleanups.is_due(dispatcher_->signals.most_urgent(), runner_.now)) return;
    cleanups.run_piece(runner_.now);
    runner_.now = Clock::now();
  }

  /// Sleeps for as long as the CPU quota asks of the most urgent work that is ready. A whole rest
  /// earns a quantum of work, so that the workers never stop altogether.
  void rest() noexcept {
    TimePoint& now = runner_.now;
    const Signals& signals = dispatcher_->signals;
    if (now < rested_until_ || shop_->pacer.rest_until(Priority::low, now) <= now) return;
    dispatcher_->review(now);  // The signals may not show yet the job that this worker has left.
    if (!signals.any(Signals::any_work)) return;
    const Priority level = signals.most_urgent();
    const TimePoint until = shop_->pacer.rest_until(level, now);
    if (until <= now) return;
    const Signals::Flags ends_rest =
        Signals::work(PrioritySet::above(level)) | Signals::any_ending | Signals::exit;
    dispatcher_->parking.begin_spinning();
    while (now < until && !signals.any(ends_rest)) {
      sleep(ends_rest | Signals::poked, [until] { return until; });
      now = Clock::now();
      poll_sources();
      dispatcher_->keep_time(now);
    }
    dispatcher_->parking.end_spinning();
    if (now >= until) rested_until_ = later(now, shop_->options.quantum);
  }

  /// Gets away from a core that is shared with another program or another worker.
  void choose_core() noexcept {
    if (shop_->contention.try_stand_by()) {
      runner_.monitor.vacate();
      standby_.run();
      runner_.now = Clock::now();
      runner_.monitor.arrive(runner_.now);
      if (runner_.monitor.is_stacked()) runner_.now = runner_.monitor.spread_out(runner_.now);
    } else if (runner_.monitor.is_stacked()) {
      runner_.now = runner_.monitor.spread_out(runner_.now);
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
      if (now >= alarm || now >= shop_->cleanups.next_due()) break;
      if (alarm - now <= early_) continue;
      const bool stays =
          std::exchange(source_active_, false) || shop_->policies->keep_spinning(now - since);
      if (stays && !parking.census().is_overfull()) {
        if (now - since >= tuning::idle_yield_interval) {
          runner_.offer_core_every(tuning::idle_yield_interval);
          if (runner_.monitor.wants_other_core()) break;
        }
      } else if (sleep(Signals::any_work, [this] { return shop_->cleanups.next_due(); })) {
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

  /// Sleeps until `limit()` at most, and not at all if one of `flags` is up. Returns whether the
  /// worker was called for.
  template <class Limit>
  bool sleep(Signals::Flags flags, Limit limit) noexcept {
    const Signals& signals = dispatcher_->signals;
    const auto wake_by = [&] {
      return (signals.flags.load() & flags) != 0 ? TimePoint{} : limit();
    };
    runner_.monitor.vacate();
    const bool called =
        shop_->sources.pause() ||
        dispatcher_->parking.sleep(runner_.lane(), signals.next_alarm, early_, wake_by);
    dispatcher_->warm_up();
    runner_.monitor.arrive(Clock::now());
    shop_->sources.resume();
    return called;
  }

  Workshop* shop_;
  Dispatcher* dispatcher_;
  Runner runner_;
  FloodControl flood_;
  Standby standby_;
  Duration early_;
  TimePoint rested_until_;
  bool source_active_ = false;
};

}  // namespace weft::detail
