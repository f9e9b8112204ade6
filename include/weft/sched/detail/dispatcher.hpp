// Makes the run queue thread-safe, and wakes workers when it has work for them.
//
// The dispatcher owns the `RunQueue` and its lock, the `SubmissionQueue` in front of it, the
// `Signals` that summarize it, and the `Parking` where idle workers sleep.
//
// A request comes in by one of three ways:
// - `try_push` is for requests with no timers, and takes only the submission queue's lock.
// - `admit` is for any request. It applies the overflow policy, and may block.
// - `add_begun` is for a job that a blocking caller began without queueing it.
//
// Workers then call `next` for an assignment, and `retire` when a job's run is over.
//
// Every change to the run queue is made inside a `CriticalSection`. Its destructor updates the
// signals and wakes a worker or the blocked submitters as needed, so no member can forget to. It
// wakes at most one worker, which wakes the next when it in turn takes a request. No user code runs
// under the lock, apart from the scheduling policy.
#pragma once

#include <algorithm>
#include <atomic>
#include <limits>
#include <optional>

#include "weft/sched/detail/run_queue.hpp"
#include "weft/sched/detail/signals.hpp"
#include "weft/sched/detail/submission_queue.hpp"
#include "weft/sync/detail/parking.hpp"

namespace weft::detail {

/// What the submitter of a request is willing to do.
struct AdmissionTerms {
  bool bounded = true;
  bool may_block = true;
  bool from_inside = false;  ///< The submitter is running this executor's work, and cannot wait.
  bool caller_runs = false;  ///< The submitter offers to run it on its own thread.
  bool waits_for_batch = false;  ///< If it must wait, it waits until there is room for many.
};

/// The answer to a submission.
struct Admission {
  StatusCode refusal = StatusCode::ok;
  bool shut_down = false;           ///< Whether that is the reason for the refusal.
  RequestState* dropped = nullptr;  ///< It made room for this one. The submitter must complete it.
  Assignment assignment{};          ///< Set if the submitter is to run its request itself.
};

class Dispatcher {
 public:
  Dispatcher(Policies& policies, const ExecutorOptions& options)
      : parking(options.workers),
        submissions_(options.queues, signals),
        queue_(policies, options),
        limits_(options.queues) {}

  /// The fast way in, for a request with no timers under a policy that keeps the order of arrival.
  /// If it returns false, call `admit`.
  bool try_push(RequestState& request, bool bounded) noexcept {
    const SubmissionQueue::Pushed pushed = submissions_.try_push(request, bounded);
    if (pushed == SubmissionQueue::Pushed::first) wake_one();
    return pushed != SubmissionQueue::Pushed::no;
  }

  /// The way in for any request. It may wait for room.
  Admission admit(RequestState& request, AdmissionTerms terms) noexcept {
    // Waking the submitter for each free place would cost a system call for each request, so at
    // first it waits for many.
    const TimePoint batch_wait_ends = request.submitted + tuning::batch_wait;
    for (TimePoint now = request.submitted;; now = Clock::now()) {
      terms.waits_for_batch = now < batch_wait_ends;
      std::uint32_t seen = 0;
      {
        CriticalSection section(*this);
        if (const auto admission = try_admit(request, terms, now)) {
          // A thread that runs its own request fires the timers between its tiles, so no sleeping
          // worker has to be woken for the request's deadline.
          section.needs_timekeeper = admission->assignment.request == nullptr;
          return *admission;
        }
        seen = room_freed_.load(std::memory_order_relaxed);
      }
      futex_wait(
          room_freed_, seen,
          std::min(request.schedule.deadline, terms.waits_for_batch ? batch_wait_ends : never));
    }
  }

  /// Whether a caller may begin a job at `level` without queueing it, as far as the signals show:
  /// nothing as urgent is waiting, and there is an idle worker whose place it can take. `counts`
  /// must include the caller.
  [[nodiscard]] bool has_idle_worker_for(Priority level, Parking::Counts counts) const noexcept {
    const PrioritySet as_urgent =
        PrioritySet{Priority::high, Priority::medium, Priority::low} - PrioritySet::below(level);
    return !counts.has_too_many_busy() &&
           (signals.flags.load() & (Signals::work(as_urgent) | Signals::closing)) == 0;
  }

  /// Queues a job that a caller began without queueing it. That becomes necessary when other
  /// workers should join it, when the caller leaves it unfinished, or when a shutdown has to find
  /// it.
  void add_begun(RequestState& request) noexcept {
    const CriticalSection section(*this);
    queue_.add_begun(request);
    if (shutdown_ == Shutdown::cancel) queue_.stop(request, StatusCode::cancelled);
  }

  /// Takes a periodic request back for its next run.
  void readmit(RequestState& request, TimePoint now) noexcept {
    const CriticalSection section(*this);
    collect(request.priority);
    queue_.add(request, now);
    if (shutdown_ || request.cancelled.load(std::memory_order_relaxed)) {
      queue_.stop(request, StatusCode::cancelled);
    }
  }

  /// What a worker does next.
  Assignment next(CurrentTurn& turn, TimePoint now) noexcept {
    const CriticalSection section(*this);
    advance_to(now);
    // Arrivals are fetched only when their level has run dry, which makes the batches large.
    for (const Priority level : all_priorities) {
      if (signals.any(Signals::arrived({level})) && !queue_.is_ready(level)) {
        submissions_.collect(level, queue_);
      }
    }
    if (shutdown_ && queue_.empty()) return {.action = Assignment::Action::exit};
    return queue_.next(turn, now);
  }

  /// For a thread that waits for `request` inside a task: assigns that request to it, or the first
  /// of its sequence if it is held.
  Assignment take(RequestState& request, TimePoint now) noexcept {
    const CriticalSection section(*this);
    collect(request.priority);
    advance_to(now);
    return queue_.take(request.place == Place::held ? *request.sequence->first() : request);
  }

  /// Removes a job whose run is over.
  void retire(RequestState& request) noexcept {
    const CriticalSection section(*this);
    queue_.remove(request);
  }

  void leave_sequence(RequestState& request) noexcept {
    const CriticalSection section(*this);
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
    const CriticalSection section(*this);
    request.cancelled.store(true, std::memory_order_relaxed);
    collect(request.priority);
    queue_.stop(request, StatusCode::cancelled);
    // Its submitter may be blocked in `admit`, and must wake to see the cancellation.
    if (request.place == Place::outside) release_blocked();
  }

  /// Takes no lock unless a timer is due.
  void fire_due_timers(TimePoint now) noexcept {
    if (now >= signals.next_alarm.load(std::memory_order_relaxed)) refresh(now);
  }

  /// Fires the timers that are due, updates the signals and wakes a worker if one is needed. Call
  /// it after leaving a job, which changes what is ready without taking the lock.
  void refresh(TimePoint now) noexcept {
    const CriticalSection section(*this);
    advance_to(now);
  }

  void shut_down(Shutdown how) noexcept {
    const CriticalSection section(*this);
    if (shutdown_ != Shutdown::cancel) shutdown_ = how;
    submissions_.close();
    for (const Priority level : all_priorities) submissions_.collect(level, queue_);
    for (const TimePoint now = Clock::now(); queue_.next_alarm() <= now;) queue_.advance_to(now);
    queue_.cancel_all(how == Shutdown::cancel);
    release_blocked();
  }

  /// Tells the workers that a job at `level` has `tiles` more tiles. It wakes sleepers only for the
  /// tiles that spinning workers will not take, and none whose place a caller has taken.
  void wake_for_tiles(Priority level, Index tiles) noexcept {
    signals.raise(Signals::ready({level}));
    const Parking::Counts counts = parking.counts();
    const Index wanted = std::min(tiles - counts.spinners, Index{counts.sleepers} - counts.callers);
    for (Index woken = 0; woken < wanted; ++woken) parking.wake_one();
  }

  /// For a worker that has just woken with cold caches: prefetches the whole dispatcher at once,
  /// instead of missing on one line after another.
  void prefetch() const noexcept {
    const auto* bytes = reinterpret_cast<const std::byte*>(this);
    for (std::size_t at = 0; at < sizeof(*this); at += 2 * cache_line) prefetch_node(bytes + at);
  }

  /// Wakes a worker, unless one is spinning and will find the work by itself.
  void wake_one() noexcept {
    if (parking.counts().are_all_idle_asleep()) parking.wake_one();
  }

  Signals signals;
  Parking parking;

 private:
  /// Holds the lock. On leaving it updates the signals, unlocks, and wakes whoever is needed.
  class CriticalSection {
   public:
    explicit CriticalSection(Dispatcher& dispatcher) noexcept : self_(&dispatcher) {
      self_->mutex_.lock();
    }
    CriticalSection(const CriticalSection&) = delete;
    CriticalSection& operator=(const CriticalSection&) = delete;

    ~CriticalSection() {
      self_->update_signals();
      const bool room = self_->has_room_for_blocked();
      const bool worker = self_->needs_sleeper(needs_timekeeper);
      self_->mutex_.unlock();
      if (worker) self_->parking.wake_one();
      if (room) futex_wake(&self_->room_freed_);
    }

    /// Whether to wake a worker if a timer will be due before any sleeper wakes by itself.
    bool needs_timekeeper = true;

   private:
    Dispatcher* self_;
  };

  /// One attempt of `admit`, under the lock. Returns nothing if the submitter must wait for room.
  std::optional<Admission> try_admit(RequestState& request, AdmissionTerms terms,
                                     TimePoint now) noexcept {
    const Priority level = request.priority;
    // A blocking call from inside a task is accepted even during a drain, because that task cannot
    // finish without it.
    const bool nested = terms.caller_runs && terms.from_inside && request.due <= now;
    if (shutdown_ && !(nested && shutdown_ == Shutdown::drain)) {
      return Admission{.refusal = StatusCode::rejected, .shut_down = true};
    }
    if (request.cancelled.load(std::memory_order_relaxed)) return Admission{StatusCode::cancelled};
    if (request.schedule.deadline <= now) return Admission{StatusCode::timed_out};
    const Sequence* const sequence = request.own_sequence();
    if (sequence != nullptr && sequence->first() != nullptr) {
      // A request that is held counts against its sequence's limit, and not against the queue's.
      if (!terms.may_block && sequence->is_full()) return Admission{StatusCode::rejected};
      request.takes_room = false;
      queue_.add(request, now);
      return Admission{};
    }

    for (const Priority each : all_priorities) collect(each);

    Admission admission;
    const bool begins =
        nested || (terms.caller_runs && request.due <= now && queue_.would_start(level));
    request.takes_room = terms.bounded && !begins;
    if (request.takes_room && !reserve(level, terms, admission)) {
      request.takes_room = false;
      if (admission.refusal == StatusCode::ok) return std::nullopt;
      return admission;
    }
    queue_.add(request, now);
    if (begins) admission.assignment = queue_.take(request);
    return admission;
  }

  /// Takes room for one request, by the level's overflow policy, and returns whether it did. If
  /// not, it has either noted a refusal in `admission`, or arranged for the submitter to be woken.
  bool reserve(Priority level, AdmissionTerms terms, Admission& admission) noexcept {
    const auto [capacity, overflow] = limits_[level];
    const bool blocks = overflow == Overflow::block && terms.may_block;
    const Index missing = submissions_.try_reserve(level, queue_, blocks && terms.from_inside);
    if (missing == 0) return true;
    if (blocks) {
      const Index enough = queue_.departures(level) + missing +
                           (terms.waits_for_batch ? capacity / tuning::batches_per_queue : 0);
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
    return submissions_.try_reserve(level, queue_, true) == 0;
  }

  /// Moves the level's new arrivals to the run queue, if there are any.
  void collect(Priority level) noexcept {
    if (signals.any(Signals::arrived({level}))) submissions_.collect(level, queue_);
  }

  void advance_to(TimePoint now) noexcept {
    if (now < queue_.next_alarm()) return;
    for (const Priority level : all_priorities) collect(level);
    queue_.advance_to(now);
  }

  [[nodiscard]] Signals::Flags current_flags() const noexcept {
    Signals::Flags flags = Signals::ready(queue_.ready());
    for (const Priority level : all_priorities) {
      if (queue_.has_several(level)) flags |= Signals::several({level});
    }
    flags |= Signals::stopped(queue_.stopped_levels());
    if (shutdown_) flags |= Signals::closing | (queue_.empty() ? Signals::exit : 0);
    return flags;
  }

  void update_signals() noexcept {
    Signals::Flags flags = current_flags();
    if (const auto stale =
            signals.flags.load() & ~(flags | Signals::any_arrived | Signals::poll_requested)) {
      signals.flags.fetch_and(~stale);
      // `wake_for_tiles` takes no lock. It may have found its flag still set just before it was
      // cleared here, so look at the jobs again.
      flags |= Signals::ready(queue_.ready());
    }
    signals.raise(flags);
    update(signals.next_alarm, queue_.next_alarm());
    update(signals.reorderings, queue_.reorderings());
  }

  template <class T>
  static void update(std::atomic<T>& signal, T value) noexcept {
    if (signal.load(std::memory_order_relaxed) != value) signal.store(value);
  }

  /// Whether there is work, or a timer, that no worker will see unless one is woken.
  [[nodiscard]] bool needs_sleeper(bool needs_timekeeper) const noexcept {
    if (!parking.counts().are_all_idle_asleep()) return false;
    return (signals.flags.load() & (Signals::any_arrived | Signals::any_stopped | Signals::exit)) !=
               0 ||
           queue_.has_unattended() || (needs_timekeeper && queue_.next_alarm() < parking.alarm());
  }

  /// Has all blocked submitters try again, once the lock is released.
  void release_blocked() noexcept {
    if (any_blocked_) resume_at_ = {};
  }

  /// Whether the blocked submitters should be woken. If so, they no longer count as blocked.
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

  SubmissionQueue submissions_;
  alignas(cache_line) Mutex mutex_;
  std::optional<Shutdown> shutdown_;
  bool any_blocked_ = false;
  RunQueue queue_;
  /// The count of departures at which a level's blocked submitters are to be woken.
  PerPriority<Index> resume_at_ = nobody_blocked;
  FutexWord room_freed_{0};  ///< Blocked submitters sleep on it.
  PerPriority<QueueOptions> limits_;
};

}  // namespace weft::detail
