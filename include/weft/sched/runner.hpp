// One thread's stay in one request: running its tiles, answering the job's questions between them,
// waiting for more tiles, and ending the run if it is the last to leave.
#pragma once

#include <chrono>
#include <cstdint>
#include <utility>

#include "weft/sched/courtesy.hpp"
#include "weft/sched/job.hpp"
#include "weft/sched/workshop.hpp"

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
    if (role_ != Role::worker) return false;
    if (expects_urgent_caller()) now = courtesy.offer_core(now, yield_interval);
    return now >= turn.end || signals_->overtakings.load(std::memory_order_relaxed) != overtakings_;
  }

  bool is_wanted_elsewhere() noexcept override { return signals_->any(wanted_); }

  void announce(Index tiles) noexcept override {
    const unsigned workers = shop_->options.workers;
    if (tiles <= 0 || workers == 1) return;
    seen_ = gate_->offer();
    enlist();
    if (seen_.inside() < workers) shop_->dispatcher.summon(level_, tiles);
  }

  [[nodiscard]] Journal& journal() const noexcept { return *journal_; }

  TimePoint now;
  TimePoint idle_since;  ///< When `serve` last ran out of tiles.
  CurrentTurn turn;
  Courtesy courtesy;

 private:
  /// How often a busy worker offers its core to a caller that may have woken.
  static constexpr Duration yield_interval = std::chrono::microseconds(40);
  /// How long a worker waits for tiles before it turns to less urgent work, and is gone for a tile.
  static constexpr Duration patience = std::chrono::microseconds(5);
  /// How long a thread waits for tiles before it wonders whether their holder needs this core.
  static constexpr Duration suspicion = std::chrono::microseconds(50);
  /// How long a bound thread sleeps between looks.
  static constexpr Duration nap = std::chrono::microseconds(100);

  void run_task(RequestState& request) noexcept {
    const TimePoint started = std::max({now, request.due, request.submitted});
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
    gate_ = &request.gate;
    seen_ = assignment.seen;
    level_ = request.priority;
    overtakings_ = signals_->overtakings.load(std::memory_order_relaxed);
    wanted_ = wanted_flags();
    entered_ = now = std::max({now, request.due, request.submitted});
    if (assignment.duty == Assignment::Duty::begin) {
      request.started = now;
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
      if (progress == Progress::yielded && role_ != Role::bound) return Outcome::yielded;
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
      if (idle >= patience && signals_->any(Signals::work(PrioritySet::below(level_))))
        return false;
    }
    if (shop_->policies->keep_spinning(idle)) {
      if (idle >= suspicion) courtesy.offer_core(now, suspicion);
      return true;
    }
    if (role_ != Role::bound) return false;
    nap_until(now + nap);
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
    if (role_ == Role::worker) return Signals::work(turn.rivals) | Signals::ending;
    return role_ == Role::guest ? Signals::work(PrioritySet::above(level_)) : 0;
  }

  [[nodiscard]] bool expects_urgent_caller() const noexcept {
    return std::ranges::any_of(all_priorities, [this](Priority level) {
      return level < level_ && now < shop_->callers_expected[level].load(std::memory_order_relaxed);
    });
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
    if (woke) now = courtesy.offer_core(now);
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
};

}  // namespace weft::detail
