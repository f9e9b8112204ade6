// The run queue as threads share it: its lock, the signals that mirror it, and the waking of
// workers. No user code runs in here but the scheduling policy.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <limits>
#include <memory>
#include <optional>
#include <utility>

#include "weft/sched/detail/intake.hpp"
#include "weft/sched/detail/run_queue.hpp"
#include "weft/sched/detail/signals.hpp"
#include "weft/sync/detail/parking.hpp"

namespace weft::detail {

/// How a request asks to be let in.
struct Entrance {
  bool bounded = true;
  bool may_block = true;
  bool from_inside = false;  ///< The submitter is running this executor's work, and cannot wait.
  bool lend = false;         ///< The submitter offers to begin it.
  bool is_patient = false;   ///< If it must wait, it waits for more room than it needs.
};

/// What came of that.
struct Admission {
  StatusCode refusal = StatusCode::ok;
  bool shut_down = false;
  RequestState* dropped = nullptr;  ///< The submitter must end it.
  Assignment assignment{};          ///< For a submitter whose offer was taken.
};

class Dispatcher {
 public:
  Dispatcher(Policies& policies, const ExecutorOptions& options)
      : parking(options.workers),
        intake_(options.queues, signals),
        queue_(policies, options),
        limits_(options.queues) {}

  /// The quick way in, for a request with no times, under a policy with no order.
  bool try_push(RequestState& request, bool bounded) noexcept {
    const Intake::Pushed pushed = intake_.try_push(request, bounded);
    if (pushed == Intake::Pushed::first) wake_one();
    return pushed != Intake::Pushed::no;
  }

  /// The way in for any request. It may wait for room.
  Admission admit(RequestState& request, Entrance entrance) noexcept {
    // Waking the submitter for each free place would cost a system call for each request, so at
    // first it waits for many.
    const TimePoint patience_ends = request.submitted + std::chrono::milliseconds(1);
    for (TimePoint now = request.submitted;; now = Clock::now()) {
      entrance.is_patient = now < patience_ends;
      std::uint32_t seen = 0;
      {
        Section section(*this);
        if (const auto admission = try_admit(request, entrance, now)) {
          // A thread that begins its own request watches the clock too.
          section.minds_alarm = admission->assignment.request == nullptr;
          return *admission;
        }
        seen = room_freed_.load(std::memory_order_relaxed);
      }
      futex_wait(room_freed_, seen,
                 std::min(request.schedule.deadline, entrance.is_patient ? patience_ends : never));
    }
  }

  /// Whether a caller may begin a job at `level` without asking the queue, as far as the signals
  /// show: nothing as urgent waits, and a worker's place is free.
  [[nodiscard]] bool has_free_place(Priority level, Parking::Census census) const noexcept {
    const PrioritySet rivals =
        PrioritySet{Priority::high, Priority::medium, Priority::low} - PrioritySet::below(level);
    return !census.is_crowded() &&
           (signals.flags.load() & (Signals::work(rivals) | Signals::closing)) == 0;
  }

  /// Queues a job that was begun that way, once other threads need to know of it.
  void enlist(RequestState& request) noexcept {
    const Section section(*this);
    queue_.add_begun(request);
    if (shutdown_ == Shutdown::cancel) queue_.stop(request, StatusCode::cancelled);
  }

  /// Takes a periodic request back for its next run.
  void readmit(RequestState& request, TimePoint now) noexcept {
    const Section section(*this);
    collect(request.priority);
    queue_.add(request, now);
    if (shutdown_ || request.cancelled.load(std::memory_order_relaxed)) {
      queue_.stop(request, StatusCode::cancelled);
    }
  }

  /// What a worker does next.
  Assignment next(CurrentTurn& turn, TimePoint now) noexcept {
    const Section section(*this);
    advance_to(now);
    for (const Priority level : all_priorities) {
      if (signals.any(Signals::arrived({level})) && !queue_.is_ready(level)) {
        intake_.collect(level, queue_);
      }
    }
    if (shutdown_ && queue_.empty()) return {.duty = Assignment::Duty::exit};
    return queue_.next(turn, now);
  }

  /// What there is to do for one request, or else for the first of the sequence that holds it.
  Assignment take(RequestState& request, TimePoint now) noexcept {
    const Section section(*this);
    collect(request.priority);
    advance_to(now);
    return queue_.take(request.place == Place::held ? *request.sequence->first() : request);
  }

  /// Forgets a job whose run is over.
  void retire(RequestState& request) noexcept {
    const Section section(*this);
    queue_.remove(request);
  }

  void leave_sequence(RequestState& request) noexcept {
    const Section section(*this);
    collect(request.priority);
    queue_.leave_sequence(request);
  }

  /// The last request of `sequence` with one more reference, or null if it has none.
  RequestState* retain_last(const Sequence& sequence) noexcept {
    const Lock lock(mutex_);
    RequestState* const last = sequence.last();
    if (last != nullptr) last->retain();
    return last;
  }

  void cancel(RequestState& request) noexcept {
    const Section section(*this);
    request.cancelled.store(true, std::memory_order_relaxed);
    collect(request.priority);
    queue_.stop(request, StatusCode::cancelled);
    if (request.place == Place::outside) release_blocked();
  }

  /// Acts on the alarms that have come.
  void keep_time(TimePoint now) noexcept {
    if (now >= signals.next_alarm.load(std::memory_order_relaxed)) review(now);
  }

  /// Brings everything up to date, after a change that was made without the lock.
  void review(TimePoint now) noexcept {
    const Section section(*this);
    advance_to(now);
  }

  void shut_down(Shutdown how) noexcept {
    const Section section(*this);
    if (shutdown_ != Shutdown::cancel) shutdown_ = how;
    intake_.close();
    for (const Priority level : all_priorities) intake_.collect(level, queue_);
    for (const TimePoint now = Clock::now(); queue_.next_alarm() <= now;) queue_.advance_to(now);
    queue_.cancel_all(how == Shutdown::cancel);
    release_blocked();
  }

  /// Calls up to `tiles` idle workers to a job at `level`. It takes no lock unless one sleeps.
  void summon(Priority level, Index tiles) noexcept {
    signals.raise(Signals::ready({level}));
    const Parking::Census census = parking.census();
    const Index wanted = std::min(tiles - census.spinners, Index{census.sleepers} - census.guests);
    for (Index woken = 0; woken < wanted; ++woken) parking.wake_one();
  }

  /// For a worker that has just woken: fetches all at once what it is about to miss line by line.
  void warm_up() const noexcept {
    const auto* bytes = reinterpret_cast<const std::byte*>(this);
    for (std::size_t at = 0; at < sizeof(*this); at += 2 * cache_line) prefetch_node(bytes + at);
  }

  void wake_one() noexcept {
    if (parking.census().all_idle_sleep()) parking.wake_one();
  }

  Signals signals;
  Parking parking;

 private:
  /// Holds the lock. On leaving it updates the signals, unlocks, and wakes whoever is needed.
  class Section {
   public:
    explicit Section(Dispatcher& dispatcher) noexcept : self_(&dispatcher) { self_->mutex_.lock(); }
    Section(const Section&) = delete;
    Section& operator=(const Section&) = delete;

    ~Section() {
      self_->publish();
      const bool room = self_->has_room_for_blocked();
      const bool worker = self_->needs_sleeper(minds_alarm);
      self_->mutex_.unlock();
      if (worker) self_->parking.wake_one();
      if (room) futex_wake(&self_->room_freed_);
    }

    bool minds_alarm = true;

   private:
    Dispatcher* self_;
  };

  /// Nothing if the submitter must wait for room.
  std::optional<Admission> try_admit(RequestState& request, Entrance entrance,
                                     TimePoint now) noexcept {
    const Priority level = request.priority;
    // A task that is being drained may still need its blocking calls.
    const bool nested = entrance.lend && entrance.from_inside && request.due <= now;
    if (shutdown_ && !(nested && shutdown_ == Shutdown::drain)) {
      return Admission{.refusal = StatusCode::rejected, .shut_down = true};
    }
    if (request.cancelled.load(std::memory_order_relaxed)) return Admission{StatusCode::cancelled};
    if (request.schedule.deadline <= now) return Admission{StatusCode::timed_out};
    const Sequence* const sequence = request.own_sequence();
    if (sequence != nullptr && sequence->first() != nullptr) {
      // A request that is held counts against its sequence's limit, and not against the queue's.
      if (!entrance.may_block && sequence->is_full()) return Admission{StatusCode::rejected};
      request.takes_room = false;
      queue_.add(request, now);
      return Admission{};
    }

    for (const Priority each : all_priorities) collect(each);

    Admission admission;
    const bool begins =
        nested || (entrance.lend && request.due <= now && queue_.would_start(level));
    request.takes_room = entrance.bounded && !begins;
    if (request.takes_room && !reserve(level, entrance, admission)) {
      request.takes_room = false;
      if (admission.refusal == StatusCode::ok) return std::nullopt;
      return admission;
    }
    queue_.add(request, now);
    if (begins) admission.assignment = queue_.take(request);
    return admission;
  }

  /// Finds room for one request, or notes a refusal, or else arranges to be woken.
  bool reserve(Priority level, Entrance entrance, Admission& admission) noexcept {
    const auto [capacity, overflow] = limits_[level];
    const bool blocks = overflow == Overflow::block && entrance.may_block;
    const Index missing = intake_.try_reserve(level, queue_, blocks && entrance.from_inside);
    if (missing == 0) return true;
    if (blocks) {
      const Index enough =
          queue_.departures(level) + missing + (entrance.is_patient ? capacity / 8 : 0);
      resume_at_[level] = std::min(resume_at_[level], enough);
      any_blocked_ = true;
      return false;
    }
    collect(level);
    if (overflow == Overflow::drop_oldest) admission.dropped = queue_.oldest_waiting(level);
    if (admission.dropped == nullptr) {
      admission.refusal = StatusCode::rejected;
      return false;
    }
    queue_.remove(*admission.dropped);
    return intake_.try_reserve(level, queue_, true) == 0;
  }

  void collect(Priority level) noexcept {
    if (signals.any(Signals::arrived({level}))) intake_.collect(level, queue_);
  }

  void advance_to(TimePoint now) noexcept {
    if (now < queue_.next_alarm()) return;
    for (const Priority level : all_priorities) collect(level);
    queue_.advance_to(now);
  }

  [[nodiscard]] Signals::Flags true_flags() const noexcept {
    Signals::Flags flags = Signals::ready(queue_.ready());
    for (const Priority level : all_priorities) {
      if (queue_.has_several(level)) flags |= Signals::several({level});
    }
    flags |= Signals::ending(queue_.endings());
    if (shutdown_) flags |= Signals::closing | (queue_.empty() ? Signals::exit : 0);
    return flags;
  }

  void publish() noexcept {
    Signals::Flags flags = true_flags();
    if (const auto stale =
            signals.flags.load() & ~(flags | Signals::any_arrived | Signals::poked)) {
      signals.flags.fetch_and(~stale);
      // A job may have offered tiles meanwhile, and found its flag still up.
      flags |= Signals::ready(queue_.ready());
    }
    signals.raise(flags);
    update(signals.next_alarm, queue_.next_alarm());
    update(signals.overtakings, queue_.overtakings());
  }

  template <class T>
  static void update(std::atomic<T>& signal, T value) noexcept {
    if (signal.load(std::memory_order_relaxed) != value) signal.store(value);
  }

  [[nodiscard]] bool needs_sleeper(bool minds_alarm) const noexcept {
    if (!parking.census().all_idle_sleep()) return false;
    return (signals.flags.load() & (Signals::any_arrived | Signals::any_ending | Signals::exit)) !=
               0 ||
           queue_.has_unattended() || (minds_alarm && queue_.next_alarm() < parking.alarm());
  }

  /// Has the blocked submitters look again, when this section ends.
  void release_blocked() noexcept {
    if (any_blocked_) resume_at_ = {};
  }

  bool has_room_for_blocked() noexcept {
    const auto has_room = [&](Priority level) {
      return queue_.departures(level) >= resume_at_[level];
    };
    if (!any_blocked_ || std::ranges::none_of(all_priorities, has_room)) return false;
    any_blocked_ = false;
    resume_at_ = nobody_blocked;
    room_freed_.fetch_add(1, std::memory_order_relaxed);
    return true;
  }

  static constexpr Index far = std::numeric_limits<Index>::max();
  static constexpr PerPriority<Index> nobody_blocked{far, far, far};

  Intake intake_;
  alignas(cache_line) Mutex mutex_;
  std::optional<Shutdown> shutdown_;
  bool any_blocked_ = false;
  RunQueue queue_;
  PerPriority<Index> resume_at_ =
      nobody_blocked;  // the departures that blocked submitters wait for
  FutexWord room_freed_{0};
  PerPriority<QueueOptions> limits_;
};

}  // namespace weft::detail
