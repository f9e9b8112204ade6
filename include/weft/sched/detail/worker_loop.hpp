// The main loop of a worker thread. In each round, the worker:
//
// 1. moves to another core or becomes inactive, if its core is contended (contention.hpp);
// 2. polls the sources for new requests;
// 3. pauses, if the process is about to exceed its CPU quota (quota_pacer.hpp);
// 4. runs one piece of a cleanup, if one is due (cleanup.hpp);
// 5. asks the dispatcher for an assignment, and has its `Runner` carry that out.
//
// With no assignment it is idle. It spins on the dispatcher's signals for as long as the wait
// policy allows, and then sleeps in `Parking` until it is woken or a timer is due.
#pragma once

#include "weft/sched/detail/inactive_worker.hpp"
#include "weft/sched/detail/runner.hpp"
#include "weft/sched/detail/tiny_task_throttle.hpp"

namespace weft::detail {

class WorkerLoop {
 public:
  WorkerLoop(ExecutorState& state, ThreadContext context, Scratch& scratch)
      : state_(&state),
        dispatcher_(&state.dispatcher),
        runner_(
            state,
            state.options.turn == Turn::quantum ? Runner::Role::worker : Runner::Role::dedicated,
            context, scratch),
        throttle_(state),
        inactive_(state),
        wake_early_(state.policies->keep_spinning(tuning::wake_up_time) ? tuning::wake_up_time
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
      if (state_->pacer.is_active()) pause_for_quota();
      clean_up();
      const Assignment assignment = dispatcher_->next(runner_.turn, runner_.now);
      if (assignment.action == Assignment::Action::exit) return;
      if (assignment.request == nullptr) {
        if (!throttle_.back_off(runner_.now)) {
          // Time spent waiting for tiles counts towards the wait policy's window.
          idle(outcome == Runner::Outcome::starved ? runner_.idle_since : runner_.now);
        }
        outcome = Runner::Outcome::over;
        continue;
      }
      if (outcome == Runner::Outcome::yielded && assignment.request != previous &&
          assignment.action != Assignment::Action::end) {
        runner_.recorder().count(previous_level, &PriorityStats::preemptions);
      }
      previous = assignment.request;
      previous_level = previous->priority;
      if (std::exchange(runner_.turn.by_expiry, false)) {
        runner_.recorder().count(previous_level, &PriorityStats::expiry_turns);
      }
      throttle_.before(*assignment.request, runner_.now);
      outcome = runner_.run(assignment);
      throttle_.after(runner_.now);
      if (outcome == Runner::Outcome::over) runner_.yield_cpu_between_requests(previous_level);
    }
  }

 private:
  /// Normally a worker skips the sources if another is polling them. After `ExecutorBase::wake` it
  /// must not, since the other may already have passed the source that asked.
  void poll_sources() noexcept {
    if (dispatcher_->signals.any(Signals::poll_requested)) {
      dispatcher_->signals.flags.fetch_and(~Signals::poll_requested);
      state_->sources.poll_exclusively();
    } else {
      state_->sources.poll();
    }
  }

  /// Runs one piece of a cleanup, unless urgent work comes first.
  void clean_up() noexcept {
    CleanupQueue& cleanups = state_->cleanups;
    if (cleanups.next_due() == never) return;
    if (!cleanups.is_due(dispatcher_->signals.most_urgent(), runner_.now)) return;
    cleanups.run_piece(runner_.now);
    runner_.now = Clock::now();
  }

  /// Sleeps for as long as the CPU quota requires of the most urgent work that is ready. More
  /// urgent work ends the pause early. After a full pause the worker may run for a quantum, so that
  /// it makes progress even if other threads use up the quota.
  void pause_for_quota() noexcept {
    TimePoint& now = runner_.now;
    const Signals& signals = dispatcher_->signals;
    if (now < no_pause_until_ || state_->pacer.pause_until(Priority::low, now) <= now) return;
    // The signals may not yet show the job that this worker has just left.
    dispatcher_->refresh(now);
    if (!signals.any(Signals::any_work)) return;
    const Priority level = signals.most_urgent();
    const TimePoint until = state_->pacer.pause_until(level, now);
    if (until <= now) return;
    const Signals::Flags ends_pause =
        Signals::work(PrioritySet::above(level)) | Signals::any_stopped | Signals::exit;
    dispatcher_->parking.begin_spinning();
    while (now < until && !signals.any(ends_pause)) {
      sleep(ends_pause | Signals::poll_requested, [until] { return until; });
      now = Clock::now();
      poll_sources();
      dispatcher_->fire_due_timers(now);
    }
    dispatcher_->parking.end_spinning();
    if (now >= until) no_pause_until_ = later(now, state_->options.quantum);
  }

  /// Gets away from a core that is shared with another program or another worker.
  void choose_core() noexcept {
    if (state_->contention.try_deactivate()) {
      runner_.monitor.vacate();
      inactive_.run();
      runner_.now = Clock::now();
      runner_.monitor.note_wake_up(runner_.now);
    }
    if (runner_.monitor.is_stacked()) runner_.now = runner_.monitor.move_to_free_cpu(runner_.now);
  }

  /// Spins and then sleeps, and returns when there may be work. The worker has been idle from
  /// `since`.
  void idle(TimePoint since) noexcept {
    const Signals& signals = dispatcher_->signals;
    Parking& parking = dispatcher_->parking;
    TimePoint& now = runner_.now;
    parking.begin_spinning();
    while (!poll_for_work()) {
      now = Clock::now();
      const TimePoint alarm = signals.next_alarm.load(std::memory_order_relaxed);
      if (now >= alarm || now >= state_->cleanups.next_due()) break;
      // A timer is so near that a sleeping worker would wake too late for it.
      if (alarm - now <= wake_early_) continue;
      const bool stays =
          std::exchange(source_active_, false) || state_->policies->keep_spinning(now - since);
      if (stays && !parking.counts().has_too_many_awake()) {
        if (now - since >= tuning::idle_yield_interval) {
          runner_.yield_cpu_every(tuning::idle_yield_interval);
          if (runner_.monitor.wants_other_core()) break;
        }
      } else if (sleep(Signals::any_work, [this] { return state_->cleanups.next_due(); })) {
        since = Clock::now();
      }
    }
    parking.end_spinning();
    now = Clock::now();
  }

  /// Looks for work a few times, which is cheaper than reading the clock.
  bool poll_for_work() noexcept {
    for (int i = 0; i < tuning::polls_per_clock_read; ++i) {
      source_active_ = state_->sources.poll() || source_active_;
      if (dispatcher_->signals.any(Signals::any_work)) return true;
      cpu_relax();
    }
    return false;
  }

  /// Sleeps until `limit()` at the latest, and not at all if one of `flags` is set. Returns true if
  /// another thread woke the worker, or a source had something for it.
  template <class Limit>
  bool sleep(Signals::Flags flags, Limit limit) noexcept {
    const Signals& signals = dispatcher_->signals;
    const auto wake_by = [&] {
      return (signals.flags.load() & flags) != 0 ? TimePoint{} : limit();
    };
    runner_.monitor.vacate();
    const bool called =
        state_->sources.pause() ||
        dispatcher_->parking.sleep(runner_.lane(), signals.next_alarm, wake_early_, wake_by);
    dispatcher_->prefetch();
    runner_.monitor.note_wake_up(Clock::now());
    state_->sources.resume();
    return called;
  }

  ExecutorState* state_;
  Dispatcher* dispatcher_;
  Runner runner_;
  TinyTaskThrottle throttle_;
  InactiveWorker inactive_;
  Duration wake_early_;  ///< How long before a timer it wakes, to spin for the rest.
  TimePoint no_pause_until_;
  bool source_active_ = false;  ///< A source has asked the worker to stay awake.
};

}  // namespace weft::detail
