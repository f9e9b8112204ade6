// One thread's stay in one request: running its tiles, answering the job's questions between them,
// waiting for more tiles, and ending the run if it is the last to leave.
#pragma once

#include <chrono>
#include <cstdint>
#include <utility>

#include "weft/sched/detail/contention_monitor.hpp"
#include "weft/sched/detail/workshop.hpp"
#include "weft/sched/job.hpp"

namespace weft::detail {

class Runner final : public Worker {
 public:
  enum class Role : std::uint8_t {
    worker,  ///< Follows the turns.
    guest,   ///< A caller in its own job, until something more urgent is ready.
    bound,   ///< Stays until the run is over: in a whole-job turn, or waiting inside a task.
  };

  /// Why `serve` returned.
  enum class Outcome : std::uint8_t { over, yielded, starved };

  Runner(Workshop& shop, Role role, Presence presence, Scratch& memory) noexcept
      : Worker(presence.lane, memory),
        monitor(shop.contention),
        shop_(&shop),
        signals_(&shop.dispatcher.signals),
        journal_(presence.is_worker ? &shop.journals[lane()] : &shop.callers_journal()),
        role_(role),
        is_worker_(presence.is_worker) {}

  /// Does what `assignment` asks. `now` is recent on entry and on return.
  Outcome serve(const Assignment& assignment) noexcept {
    RequestState& request = *assignment.request;
    if (assignment.duty == Assignment::Duty::end) {
      now = Clock::now();
      const StatusCode why = request.cut_short_by.load(std::memory_order_relaxed);
      conclude(request, why, request.begun ? request.started : now);
      return Outcome::over;
    }
    if (request.job != nullptr) return run_job(assignment);
    run_task(request);
    return Outcome::over;
  }

  /// Begins a job that the queue does not know of. A short one never needs to be queued.
  Outcome serve_unlisted(RequestState& request) noexcept {
    unlisted_ = &request;
    request.begun = true;
    request.takes_room = false;
    request.gate.arm();
    JobGate::View seen = request.gate.look();
    request.gate.try_enter(seen, 1);
    return run_job({.duty = Assignment::Duty::begin, .request = &request, .seen = seen});
  }

  bool should_yield() noexcept override {
    now = Clock::now();
    if (unlisted_ != nullptr && signals_->any(Signals::closing)) enlist();
    look_around();
    if (is_wanted_elsewhere() || gate_->look().is_over()) return true;
    if (role_ == Role::guest) return should_guest_leave();
    if (now >= next_offer_) offer_core();
    if (role_ == Role::bound) return is_no_longer_awaited();
    return now >= turn.end || has_housekeeping() || monitor.wants_other_core() ||
           signals_->overtakings.load(std::memory_order_relaxed) != overtakings_;
  }

  bool is_wanted_elsewhere() noexcept override { return signals_->any(wanted_); }

  void announce(Index tiles) noexcept override {
    const unsigned workers = shop_->options.workers;
    if (tiles <= 0 || workers == 1) return;
    seen_ = gate_->offer();
    enlist();
    if (seen_.inside() < workers) shop_->dispatcher.summon(level_, tiles);
  }

  /// For a thread that has nothing to do: yields, unless it has done so within `interval`.
  void offer_core_every(Duration interval) noexcept {
    if (now >= monitor.last_beat() + interval) now = monitor.offer_core(now);
  }

  /// Call after a request at `level`. Requests that are too short to yield by themselves can still
  /// keep a core busy for good, when one follows another.
  void offer_core_between_requests(Priority level) noexcept {
    if (!expects_urgent_caller(level)) return;
    // It is the thread's, since a guest's runner lasts for one request.
    static thread_local TimePoint due;
    if (now < due) return;
    // A guest that comes back after a pause of its own has not been keeping the core.
    if (is_worker_ || now < due + tuning::heartbeat_gap)
      offer_core_every(tuning::busy_yield_interval);
    due = now + tuning::busy_yield_interval;
  }

  [[nodiscard]] Journal& journal() const noexcept { return *journal_; }

  TimePoint now;
  TimePoint idle_since;  ///< When `serve` last ran out of tiles.
  CurrentTurn turn;
  ContentionMonitor monitor;
  /// For a bound thread that helps with a request because the one that it waits for is held behind
  /// it: the gate of the one that it waits for.
  const JobGate* awaited = nullptr;

 private:
  void run_task(RequestState& request) noexcept {
    const TimePoint started = std::max({now, request.due, request.submitted});
    const Contention::Commitment commitment(shop_->contention);
    Status status;
    try {
      request.task();
    } catch (...) {
      status = Status::from_current_exception();
    }
    now = Clock::now();
    if (shop_->is_tracing()) trace(request, started);
    conclude(request, std::move(status), started);
  }

  Outcome run_job(const Assignment& assignment) noexcept {
    RequestState& request = *assignment.request;
    Job& job = *request.job;
    // Jobs choose their scratch tags without knowing of each other.
    if (gate_ != &request.gate || !assignment.seen.continues(seen_)) scratch().mark({});
    gate_ = &request.gate;
    seen_ = assignment.seen;
    level_ = request.priority;
    overtakings_ = signals_->overtakings.load(std::memory_order_relaxed);
    wanted_ = wanted_flags();
    entered_ = now = std::max({now, request.due, request.submitted});
    next_offer_ = std::min(role_ == Role::guest ? never : next_offer_, now + offer_interval());
    if (assignment.duty == Assignment::Duty::begin) {
      request.started = now;
      if (Sequence* const sequence = request.own_sequence()) sequence->before_run(job);
      job.begin(shop_->options.workers);
    }
    do {
      const Progress progress = job.advance(*this);
      if (shop_->is_tracing()) trace(request, entered_);
      if (progress != Progress::finished) enlist();
      // From here on the request may be another, unless this thread is the last to leave.
      const JobGate::View left = gate_->leave(progress);
      now = Clock::now();
      if (left.is_over()) {
        if (left.inside() == 0) end_run(request, left);
        return Outcome::over;
      }
      if (progress == Progress::yielded && (role_ != Role::bound || is_no_longer_awaited())) {
        return Outcome::yielded;
      }
    } while (await_tiles());
    gate_->mark_starved(seen_);
    return Outcome::starved;
  }

  /// Watches the gate, and returns true once it is inside again.
  bool await_tiles() noexcept {
    for (idle_since = now;; now = Clock::now()) {
      look_around();
      for (int glance = 0; glance < 8; ++glance) {
        const JobGate::View view = gate_->look();
        if (!view.continues(seen_) || is_wanted_elsewhere()) return false;
        if (role_ == Role::worker && now >= turn.end) return false;
        if (view.has_offer_since(seen_) && gate_->try_enter(seen_, shop_->options.workers)) {
          entered_ = now;
          return true;
        }
        cpu_relax();
      }
      if (!keep_waiting(now - idle_since)) return false;
    }
  }

  bool keep_waiting(Duration idle) noexcept {
    if (role_ == Role::worker) {
      const Signals::Flags peers = Signals::several({level_}) | Signals::arrived({level_}) |
                                   Signals::work(PrioritySet::above(level_));
      if (signals_->any(peers) || shop_->dispatcher.parking.census().is_overfull()) return false;
      if (monitor.wants_other_core()) return false;
      const PrioritySet below = PrioritySet::below(level_);
      if (idle >= tuning::wait_for_tiles &&
          signals_->any(Signals::work(below) | Signals::ending(below))) {
        return false;
      }
    }
    if (shop_->policies->keep_spinning(idle)) {
      if (idle >= tuning::stalled_tile) offer_core_every(tuning::stalled_tile);
      return true;
    }
    if (role_ != Role::bound || is_no_longer_awaited()) return false;
    nap_until(now + tuning::nap);
    return true;
  }

  void enlist() noexcept {
    if (unlisted_ != nullptr) shop_->dispatcher.enlist(*std::exchange(unlisted_, nullptr));
  }

  void look_around() noexcept {
    shop_->dispatcher.keep_time(now);
    if (role_ != Role::guest) shop_->sources.poll();
  }

  [[nodiscard]] Signals::Flags wanted_flags() const noexcept {
    if (role_ == Role::worker) {
      return Signals::work(turn.rivals) | Signals::ending(turn.rivals) | Signals::ending({level_});
    }
    return role_ == Role::guest ? Signals::work(PrioritySet::above(level_)) : 0;
  }

  /// Whether the worker should step out for a moment, for other requests' endings or for a cleanup.
  bool has_housekeeping() noexcept {
    return (signals_->any(Signals::any_ending) && turn.owes_endings(now)) ||
           shop_->cleanups.is_due(level_, now);
  }

  [[nodiscard]] bool is_no_longer_awaited() const noexcept {
    return awaited != nullptr && awaited->look().is_over();
  }

  /// A guest leaves its job to the workers if there is no core or no CPU quota for it.
  bool should_guest_leave() noexcept {
    if (now < next_offer_) return false;
    if (shop_->dispatcher.parking.census().is_crowded()) return true;
    if (shop_->pacer.rest_until(level_, now) > now) return true;
    offer_core();
    return false;
  }

  /// Lets in a more urgent caller that has woken on this core.
  void offer_core() noexcept {
    if (level_ == Priority::high) {
      monitor.beat(now);
      // An urgent caller's visit is what the workers yield for, and no sign of crowding.
      if (is_worker_) monitor.occupy();
    } else {
      now = monitor.offer_core(now);
    }
    next_offer_ = now + offer_interval();
  }

  [[nodiscard]] Duration offer_interval() const noexcept {
    return expects_urgent_caller(level_) ? tuning::busy_yield_interval
                                         : tuning::rare_yield_interval;
  }

  [[nodiscard]] bool expects_urgent_caller(Priority level) const noexcept {
    return level == Priority::low ||
           shop_->most_urgent_caller.load(std::memory_order_relaxed) < level;
  }

  void end_run(RequestState& request, JobGate::View view) noexcept {
    if (unlisted_ == nullptr) shop_->dispatcher.retire(request);
    const StatusCode why = request.cut_short_by.load(std::memory_order_relaxed);
    conclude(request, view.is_finished() ? StatusCode::ok : why, request.started);
  }

  void conclude(RequestState& request, Status status, TimePoint started) noexcept {
    const bool takes_time = request.job != nullptr || request.callback;
    const bool woke = shop_->conclude(request, std::move(status), started, now, *journal_);
    if (role_ == Role::guest) return;
    if (woke || takes_time) now = Clock::now();
    if (woke || std::exchange(woke_a_client, false)) offer_core_every({});
  }

  void trace(const RequestState& request, TimePoint begin) noexcept {
    const int track = is_worker_ ? static_cast<int>(lane()) : -thread_id();
    now = Clock::now();
    journal_->note(
        {request.name, request.serial, request.due, begin, now, track, request.priority});
  }

  Workshop* shop_;
  const Signals* signals_;
  Journal* journal_;
  Role role_;
  bool is_worker_;

  // The job that it is in.
  RequestState* unlisted_ = nullptr;
  JobGate* gate_ = nullptr;
  JobGate::View seen_;
  Priority level_ = Priority::medium;
  Signals::Flags wanted_ = 0;
  unsigned overtakings_ = 0;
  TimePoint entered_;
  TimePoint next_offer_;
};

}  // namespace weft::detail
