// Runs requests on one thread. It is the executor's implementation of `Worker`, the interface that
// a job calls between its tiles. Each worker has a runner for life, and a blocking call makes one
// for its own request.
//
// For a job, `run` does this:
// 1. It calls `Job::begin`, if this is the first thread.
// 2. It calls `Job::advance`. After each tile the job calls `should_yield`, which is where timers
//    fire, sources are polled, and the thread learns of more urgent work or a cancellation.
// 3. It leaves the job. If the run is over and nobody else is inside, it completes the request.
// 4. If the job has no tile for now, it spins outside the job and goes back to 2 when tiles are
//    announced. The next step is usually microseconds away, and this takes no lock.
//
// The runner's `Role` decides what makes it leave a job.
//
// "Yield" has two meanings here. A thread yields in a job (`should_yield`) when it leaves it for
// other work of the executor. It yields its CPU (`yield_cpu`) when it lets the kernel run another
// thread, such as one that has woken to submit urgent work.
#pragma once

#include <cstdint>
#include <utility>

#include "weft/sched/detail/contention_monitor.hpp"
#include "weft/sched/detail/executor_state.hpp"
#include "weft/sched/job.hpp"

namespace weft::detail {

class Runner final : public Worker {
 public:
  enum class Role : std::uint8_t {
    worker,     ///< Leaves when its turn is over or something more urgent is ready.
    caller,     ///< Leaves its own job to the workers when something more urgent is ready.
    dedicated,  ///< Stays until the run is over: in a whole-job turn, or inside a task.
  };

  /// Why `run` returned: the run is over, the thread is needed elsewhere, or it found no tile.
  enum class Outcome : std::uint8_t { over, yielded, starved };

  Runner(ExecutorState& state, Role role, ThreadContext context, Scratch& memory) noexcept
      : Worker(context.lane, memory),
        monitor(state.contention),
        state_(&state),
        signals_(&state.dispatcher.signals),
        recorder_(context.is_worker ? &state.recorders[lane()] : &state.callers_recorder()),
        role_(role),
        is_worker_(context.is_worker) {}

  /// Does what `assignment` asks. `now` is recent on entry and on return.
  Outcome run(const Assignment& assignment) noexcept {
    RequestState& request = *assignment.request;
    if (assignment.action == Assignment::Action::end) {
      now = Clock::now();
      const StatusCode why = request.cut_short_by.load(std::memory_order_relaxed);
      complete_run(request, why, request.begun ? request.started : now);
      return Outcome::over;
    }
    if (request.job != nullptr) return run_job(assignment);
    run_task(request);
    return Outcome::over;
  }

  /// For a caller: begins a job that is not in the run queue. A short job is then over without ever
  /// taking the dispatcher's lock. `ensure_queued` adds it once other threads need to find it.
  Outcome run_unqueued(RequestState& request) noexcept {
    unqueued_ = &request;
    request.begun = true;
    request.takes_room = false;
    request.run_state.start_run();
    RunState::Snapshot seen = request.run_state.load();
    request.run_state.try_enter(seen, 1);
    return run_job({.action = Assignment::Action::begin, .request = &request, .seen = seen});
  }

  bool should_yield() noexcept override {
    now = Clock::now();
    if (unqueued_ != nullptr && signals_->any(Signals::closing)) ensure_queued();
    poll_timers_and_sources();
    if (is_wanted_elsewhere() || run_state_->load().is_over()) return true;
    if (role_ == Role::caller) return should_caller_leave();
    if (now >= next_yield_) yield_cpu();
    if (role_ == Role::dedicated) return is_no_longer_awaited();
    return now >= turn.end || has_housekeeping() || monitor.wants_other_core() ||
           signals_->reorderings.load(std::memory_order_relaxed) != reorderings_;
  }

  bool is_wanted_elsewhere() noexcept override { return signals_->any(wanted_); }

  void announce(Index tiles) noexcept override {
    const unsigned workers = state_->options.workers;
    if (tiles <= 0 || workers == 1) return;
    seen_ = run_state_->announce();
    ensure_queued();
    if (seen_.inside() < workers) state_->dispatcher.wake_for_tiles(level_, tiles);
  }

  /// Yields the CPU, unless this thread has left a heartbeat within `interval`. Every yield leaves
  /// one.
  void yield_cpu_every(Duration interval) noexcept {
    if (now >= monitor.last_heartbeat() + interval) now = monitor.yield_cpu(now);
  }

  /// Call it after a request at `level`. A request of one tile never reaches `should_yield`, so
  /// without this a stream of them would keep an urgent caller off the core.
  void yield_cpu_between_requests(Priority level) noexcept {
    if (!expects_urgent_caller(level)) return;
    // It belongs to the thread, because a caller's runner lasts for only one request.
    static thread_local TimePoint due;
    if (now < due) return;
    // A caller that comes back after a pause of its own has not been keeping the core busy.
    if (is_worker_ || now < due + tuning::heartbeat_gap)
      yield_cpu_every(tuning::busy_yield_interval);
    due = now + tuning::busy_yield_interval;
  }

  [[nodiscard]] StatsRecorder& recorder() const noexcept { return *recorder_; }

  /// The latest reading of the clock, which is shared to save further ones.
  TimePoint now;
  TimePoint idle_since;  ///< When `run` last ran out of tiles.
  CurrentTurn turn;
  ContentionMonitor monitor;
  /// Set if this thread waits for a request that is held in a sequence, and meanwhile runs an
  /// earlier one. It can stop doing so once the awaited request is over.
  const RunState* awaited = nullptr;

 private:
  void run_task(RequestState& request) noexcept {
    const TimePoint started = std::max({now, request.due, request.submitted});
    const Contention::NonPreemptibleScope non_preemptible(state_->contention);
    Status status;
    try {
      request.task();
    } catch (...) {
      status = Status::from_current_exception();
    }
    now = Clock::now();
    if (state_->is_tracing()) trace(request, started);
    complete_run(request, std::move(status), started);
  }

  Outcome run_job(const Assignment& assignment) noexcept {
    RequestState& request = *assignment.request;
    Job& job = *request.job;
    // A scratch tag means something only within one run, since jobs choose their tags
    // independently.
    if (run_state_ != &request.run_state || !assignment.seen.continues(seen_)) scratch().mark({});
    run_state_ = &request.run_state;
    seen_ = assignment.seen;
    level_ = request.priority;
    reorderings_ = signals_->reorderings.load(std::memory_order_relaxed);
    wanted_ = wanted_flags();
    entered_ = now = std::max({now, request.due, request.submitted});
    next_yield_ = std::min(role_ == Role::caller ? never : next_yield_, now + yield_interval());
    if (assignment.action == Assignment::Action::begin) {
      request.started = now;
      if (Sequence* const sequence = request.own_sequence()) sequence->before_run(job);
      job.begin(state_->options.workers);
    }
    do {
      const Progress progress = job.advance(*this);
      if (state_->is_tracing()) trace(request, entered_);
      if (progress != Progress::finished) ensure_queued();
      // After this, another thread may complete the request and reuse its record. Only the last
      // thread to leave may touch it again.
      const RunState::Snapshot left = run_state_->leave(progress);
      now = Clock::now();
      if (left.is_over()) {
        if (left.inside() == 0) end_run(request, left);
        return Outcome::over;
      }
      if (progress == Progress::yielded && (role_ != Role::dedicated || is_no_longer_awaited())) {
        return Outcome::yielded;
      }
    } while (await_tiles());
    run_state_->mark_starved(seen_);
    return Outcome::starved;
  }

  /// Spins outside the job until tiles are announced, and returns true once it is inside again.
  /// Returns false if the run is over or the thread should do something else.
  bool await_tiles() noexcept {
    for (idle_since = now;; now = Clock::now()) {
      poll_timers_and_sources();
      for (int attempt = 0; attempt < tuning::polls_per_clock_read; ++attempt) {
        const RunState::Snapshot snapshot = run_state_->load();
        if (!snapshot.continues(seen_) || is_wanted_elsewhere()) return false;
        if (role_ == Role::worker && now >= turn.end) return false;
        if (snapshot.has_announcement_since(seen_) &&
            run_state_->try_enter(seen_, state_->options.workers)) {
          entered_ = now;
          return true;
        }
        cpu_relax();
      }
      if (!keep_waiting(now - idle_since)) return false;
    }
  }

  /// Whether a thread that has had no tile for `idle` should go on waiting for this job. A worker
  /// gives up at once for other work that is at least as urgent, and soon for less urgent work.
  bool keep_waiting(Duration idle) noexcept {
    if (role_ == Role::worker) {
      const Signals::Flags peers = Signals::several({level_}) | Signals::arrived({level_}) |
                                   Signals::work(PrioritySet::above(level_));
      if (signals_->any(peers) || state_->dispatcher.parking.counts().has_too_many_awake())
        return false;
      if (monitor.wants_other_core()) return false;
      const PrioritySet below = PrioritySet::below(level_);
      if (idle >= tuning::wait_for_tiles &&
          signals_->any(Signals::work(below) | Signals::stopped(below))) {
        return false;
      }
    }
    if (state_->policies->keep_spinning(idle)) {
      if (idle >= tuning::stalled_tile) yield_cpu_every(tuning::stalled_tile);
      return true;
    }
    if (role_ != Role::dedicated || is_no_longer_awaited()) return false;
    // A dedicated thread may not leave, and the wait policy says not to spin any longer.
    sleep_until(now + tuning::recheck_interval);
    return true;
  }

  void ensure_queued() noexcept {
    if (unqueued_ != nullptr) state_->dispatcher.add_begun(*std::exchange(unqueued_, nullptr));
  }

  void poll_timers_and_sources() noexcept {
    state_->dispatcher.fire_due_timers(now);
    if (role_ != Role::caller) state_->sources.poll();
  }

  /// The signals that make this thread leave its current job.
  [[nodiscard]] Signals::Flags wanted_flags() const noexcept {
    if (role_ == Role::worker) {
      return Signals::work(turn.preempted_by) | Signals::stopped(turn.preempted_by) |
             Signals::stopped({level_});
    }
    return role_ == Role::caller ? Signals::work(PrioritySet::above(level_)) : 0;
  }

  /// Whether the worker should leave its job for a moment, to complete stopped requests or to run a
  /// piece of a cleanup.
  bool has_housekeeping() noexcept {
    return (signals_->any(Signals::any_stopped) && turn.must_complete_stopped(now)) ||
           state_->cleanups.is_due(level_, now);
  }

  [[nodiscard]] bool is_no_longer_awaited() const noexcept {
    return awaited != nullptr && awaited->load().is_over();
  }

  /// A caller leaves its job to the workers if they have all become busy, so that more threads are
  /// running than there are workers, or if the CPU quota is used up.
  bool should_caller_leave() noexcept {
    if (now < next_yield_) return false;
    if (state_->dispatcher.parking.counts().has_too_many_busy()) return true;
    if (state_->pacer.pause_until(level_, now) > now) return true;
    yield_cpu();
    return false;
  }

  /// Lets a more urgent caller run, in case one has woken on this core. Nothing is more urgent than
  /// high-priority work, which therefore only leaves a heartbeat.
  void yield_cpu() noexcept {
    if (level_ == Priority::high) {
      monitor.record_heartbeat(now);
      // An urgent caller does not register as the core's occupant. The worker there has yielded to
      // it on purpose, and must not conclude that it should move to another core.
      if (is_worker_) monitor.occupy();
    } else {
      now = monitor.yield_cpu(now);
    }
    next_yield_ = now + yield_interval();
  }

  [[nodiscard]] Duration yield_interval() const noexcept {
    return expects_urgent_caller(level_) ? tuning::busy_yield_interval
                                         : tuning::rare_yield_interval;
  }

  /// Whether a thread may wake at any time to submit something more urgent than `level`. Choosing
  /// low priority implies that there is such work.
  [[nodiscard]] bool expects_urgent_caller(Priority level) const noexcept {
    return level == Priority::low ||
           state_->most_urgent_caller.load(std::memory_order_relaxed) < level;
  }

  void end_run(RequestState& request, RunState::Snapshot snapshot) noexcept {
    if (unqueued_ == nullptr) state_->dispatcher.retire(request);
    const StatusCode why = request.cut_short_by.load(std::memory_order_relaxed);
    WEFT_ASSERT(snapshot.is_finished() || why != StatusCode::ok);
    complete_run(request, snapshot.is_finished() ? StatusCode::ok : why, request.started);
  }

  void complete_run(RequestState& request, Status status, TimePoint started) noexcept {
    const bool takes_time = request.job != nullptr || request.callback;
    const bool woke = state_->complete_run(request, std::move(status), started, now, *recorder_);
    if (role_ == Role::caller) return;
    if (woke || takes_time) now = Clock::now();
    // The thread that was woken may be waiting for this very core.
    if (woke || std::exchange(woke_a_client, false)) yield_cpu_every({});
  }

  void trace(const RequestState& request, TimePoint begin) noexcept {
    const int track = is_worker_ ? static_cast<int>(lane()) : -thread_id();
    now = Clock::now();
    recorder_->record_slice(
        {request.name, request.serial, request.due, begin, now, track, request.priority});
  }

  ExecutorState* state_;
  const Signals* signals_;
  StatsRecorder* recorder_;
  Role role_;
  bool is_worker_;

  // These describe the job that the thread is in.
  RequestState* unqueued_ = nullptr;  ///< Its request, while that is not in the run queue.
  RunState* run_state_ = nullptr;
  RunState::Snapshot seen_;
  Priority level_ = Priority::medium;
  Signals::Flags wanted_ = 0;
  unsigned reorderings_ = 0;
  TimePoint entered_;  ///< The start of the current slice, for the trace.
  TimePoint next_yield_;
};

}  // namespace weft::detail
