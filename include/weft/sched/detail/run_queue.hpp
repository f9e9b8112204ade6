// The requests that an executor holds, and the rules for which of them runs next.
//
// For each priority level there are three lists:
// - The queue has the requests that are due, in the order in which they are to run. A task leaves
//   it when it starts. A job stays until its run is over, so that more workers can join it.
// - The timers are sorted by their alarm time: a request's release, or else its deadline.
// - The stopped requests were cancelled or timed out while no thread was inside. They wait for a
//   worker, because completing one runs the user's callback.
//
// One more list, for all levels, has the requests that are held behind others in their `Sequence`.
//
// A level is ready if its queue has a request that admits one more thread. The scheduling policy
// hands out turns: a turn lets one worker take requests from one level, until its quantum is spent
// or a more urgent level becomes ready.
//
// A request comes in by `add`, `append` or `add_begun`. A worker calls `advance_to` and then
// `next`, which returns an `Assignment`. Whoever completes a job calls `remove`.
//
// The class has no thread, lock or clock of its own. The `Dispatcher` locks it and tells it the
// time, and so a test can run the real rules on a simulated clock.
#pragma once

#include <algorithm>
#include <utility>

#include "weft/sched/detail/erased_policies.hpp"
#include "weft/sched/detail/sequence.hpp"
#include "weft/sched/detail/tuning.hpp"
#include "weft/sched/executor_options.hpp"
#include "weft/sched/request_state.hpp"

namespace weft::detail {

/// The turn that one worker is in.
struct CurrentTurn {
  Priority level = Priority::low;
  /// The levels that end the turn at the next tile when they become ready. These are the more
  /// urgent ones, except those that were already ready when the policy chose this level.
  PrioritySet preempted_by;
  TimePoint end = TimePoint::min();
  /// Set when the policy chose this level over a more urgent one. The worker counts that in the
  /// statistics, and clears it.
  bool by_expiry = false;
  /// When this worker must turn to less urgent stopped requests. It carries over to the next turn.
  TimePoint stopped_due = never;

  [[nodiscard]] bool is_over(PrioritySet ready, TimePoint now) const noexcept {
    return now >= end || !(ready & preempted_by).empty();
  }

  /// Call it while less urgent stopped requests wait behind this worker's work. The first call
  /// starts a timer, and it returns true once they have waited long enough.
  [[nodiscard]] bool must_complete_stopped(TimePoint now) noexcept {
    stopped_due = std::min(stopped_due, now + tuning::longest_stopped_wait);
    return now >= stopped_due;
  }
};

/// What a thread is to do next.
struct Assignment {
  enum class Action : std::uint8_t {
    none,   ///< There is nothing to do.
    begin,  ///< Run a task, or begin a job. The thread already counts as inside the job.
    join,   ///< Help with a job that has begun. The thread already counts as inside.
    end,    ///< Complete a stopped request.
    exit,   ///< The executor has shut down and is empty.
  };

  Action action = Action::none;
  RequestState* request = nullptr;
  RunState::Snapshot seen{};  ///< A job's state when the thread entered it.
};

class RunQueue {
 public:
  RunQueue(Policies& policies, const ExecutorOptions& options) noexcept
      : policies_(&policies),
        workers_(options.workers),
        turn_(options.turn),
        quantum_(options.quantum) {}

  /// Accepts a request for its next run. It is held, scheduled for its release, or queued at once.
  void add(RequestState& request, TimePoint now) noexcept {
    WEFT_ASSERT(request.place == Place::outside);
    request.begun = false;
    request.run_state.start_run();
    Sequence* const sequence = request.own_sequence();
    if (sequence != nullptr) sequence->add(request);
    if (sequence != nullptr && sequence->first() != &request) {
      request.place = Place::held;
      held_.push_back(request);
      set_alarm(request, request.schedule.deadline);
    } else if (request.due > now) {
      request.place = Place::scheduled;
      set_alarm(request, std::min(request.due, request.schedule.deadline));
    } else {
      enqueue(request);
    }
  }

  /// Accepts a job that a caller began without queueing it. It goes ahead of the others at its
  /// level, since it is already running.
  void add_begun(RequestState& request) noexcept {
    WEFT_ASSERT(request.place == Place::outside && request.begun);
    request.place = Place::queued;
    queues_[request.priority].push_front(request);
  }

  /// Accepts a whole list from the `SubmissionQueue`, which has done all that `add` would.
  void append(Priority level, RequestList& arrivals) noexcept { queues_[level].append(arrivals); }

  /// Takes a request that has ended out of its sequence, and queues the next if that is now first.
  void leave_sequence(RequestState& request) noexcept {
    request.sequence->remove(request);
    RequestState* const next = request.sequence->first();
    if (next == nullptr || next->place != Place::held) return;
    remove(*next);
    enqueue(*next);
  }

  /// Fires the timers that are due: it queues released requests and stops late ones. It does only a
  /// batch at each level, so that thousands of timers that fire together delay nothing more urgent.
  /// `next_alarm` says whether any are left.
  void advance_to(TimePoint now) noexcept {
    for (const Priority level : all_priorities) {
      for (int count = 0; count < tuning::timer_batch && next_alarm(level) <= now; ++count) {
        RequestState& request = *timers_[level].front();
        clear_alarm(request);
        if (request.schedule.deadline <= now) {
          stop(request, StatusCode::timed_out);
        } else {
          WEFT_ASSERT(request.place == Place::scheduled);
          enqueue(request);
        }
      }
    }
  }

  /// Stops a request early. The last thread to leave it completes it. If no thread is inside, it
  /// goes to the list of stopped requests.
  void stop(RequestState& request, StatusCode why) noexcept {
    if (request.place == Place::outside || request.place == Place::stopped) return;
    if (request.run_state.load().is_over()) return;
    request.cut_short_by.store(why, std::memory_order_relaxed);
    if (!request.run_state.close()) return;
    remove(request);
    request.place = Place::stopped;
    stopped_[request.priority].push_back(request);
  }

  /// Cancels all requests, or only those that are not yet due.
  void cancel_all(bool due_too) noexcept {
    const auto cancel = [this](RequestState& request) { stop(request, StatusCode::cancelled); };
    for (const Priority level : all_priorities) {
      timers_[level].for_each([&](RequestState& request) {
        if (request.place == Place::scheduled) cancel(request);
      });
      if (due_too) queues_[level].for_each(cancel);
    }
    if (due_too) held_.for_each(cancel);
  }

  /// Takes a request out of whichever lists it is in, and frees its room in the queue.
  void remove(RequestState& request) noexcept {
    if (request.place == Place::queued) queues_[request.priority].remove(request);
    if (request.place == Place::held) held_.remove(request);
    if (request.place == Place::stopped) stopped_[request.priority].remove(request);
    request.place = Place::outside;
    clear_alarm(request);
    free_room(request);
  }

  /// What a worker in `turn` does next. It begins a new turn if that one is over.
  Assignment next(CurrentTurn& turn, TimePoint now) noexcept {
    if (awaits_timers(now)) return {};
    if (RequestState* const stopped = next_stopped(turn, now)) return take(*stopped);
    if (turn_ == Turn::whole_job) return next_whole_job(turn);
    // Threads enter and leave jobs without the lock, so a level that was ready may have nothing to
    // take a moment later. The loop then chooses again.
    for (PrioritySet levels = ready(); !levels.empty(); levels = ready()) {
      if (!levels.contains(turn.level) || turn.is_over(levels, now)) {
        const Priority level = choose(levels);
        turn = {level, PrioritySet::above(level) - levels, later(now, quantum_),
                level != levels.most_urgent(), turn.stopped_due};
      }
      const Assignment assignment = take_from(turn.level);
      if (assignment.request != nullptr) return assignment;
    }
    turn = {};
    return {};
  }

  /// Assigns this particular request to the calling thread, if there is anything to do for it.
  Assignment take(RequestState& request) noexcept {
    using enum Assignment::Action;
    if (request.place == Place::stopped) {
      remove(request);
      return {.action = end, .request = &request};
    }
    if (request.place != Place::queued) return {};
    prefetch_node(request.ahead);
    if (request.job == nullptr) {
      remove(request);
      return {.action = begin, .request = &request};
    }
    RunState::Snapshot seen = request.run_state.load();
    if (!request.run_state.try_enter(seen, workers_)) return {};
    free_room(request);
    const bool begun = std::exchange(request.begun, true);
    return {.action = begun ? join : begin, .request = &request, .seen = seen};
  }

  [[nodiscard]] bool is_ready(Priority level) const noexcept { return first(level) != nullptr; }
  [[nodiscard]] bool has_several(Priority level) const noexcept {
    return queues_[level].has_several();
  }

  [[nodiscard]] PrioritySet ready() const noexcept {
    return levels_where([this](Priority level) { return is_ready(level); });
  }

  /// Whether some request makes no progress until another thread comes.
  [[nodiscard]] bool has_unattended() const noexcept {
    const auto unattended = [](RequestState& each) {
      return each.run_state.load().is_unattended();
    };
    return std::ranges::any_of(
        all_priorities, [&](Priority level) { return queues_[level].find(unattended) != nullptr; });
  }

  /// Whether a new request at `level` would get a worker at the next tile: the requests that are at
  /// least as urgent want no more threads, and do not have all of them.
  [[nodiscard]] bool would_start(Priority level) const noexcept {
    unsigned ahead = 0;
    const auto blocks = [&](RequestState& each) {
      const RunState::Snapshot snapshot = each.run_state.load();
      ahead += snapshot.inside();
      return ahead >= workers_ || snapshot.admits(workers_);
    };
    return std::ranges::none_of(all_priorities, [&](Priority each) {
      return each <= level && queues_[each].find(blocks) != nullptr;
    });
  }

  /// The ready request of `level` that has waited longest for its start, or null.
  [[nodiscard]] RequestState* oldest_waiting(Priority level) noexcept {
    RequestState* oldest = queues_[level].find([](RequestState& each) { return each.takes_room; });
    if (oldest != nullptr && policies_->orders) {
      queues_[level].for_each([&](RequestState& each) {
        if (each.takes_room && each.due < oldest->due) oldest = &each;
      });
    }
    return oldest;
  }

  /// The levels that have stopped requests.
  [[nodiscard]] PrioritySet stopped_levels() const noexcept {
    return levels_where([this](Priority level) { return !stopped_[level].empty(); });
  }

  [[nodiscard]] bool empty() const noexcept {
    return held_.empty() && std::ranges::all_of(all_priorities, [this](Priority level) {
             return queues_[level].empty() && stopped_[level].empty() && timers_[level].empty();
           });
  }

  [[nodiscard]] TimePoint next_alarm() const noexcept {
    return std::min(
        {next_alarm(Priority::high), next_alarm(Priority::medium), next_alarm(Priority::low)});
  }

  /// How many requests have ever freed their room in the queue of `level`.
  [[nodiscard]] Index departures(Priority level) const noexcept { return departures_[level]; }

  /// How often a request was queued ahead of others at its level. When this changes, workers leave
  /// their jobs to see whether it should take over.
  [[nodiscard]] unsigned reorderings() const noexcept { return reorderings_; }

 private:
  using Timers = IntrusiveList<RequestState, &RequestState::in_timers>;

  template <class Predicate>
  static PrioritySet levels_where(Predicate holds) noexcept {
    PrioritySet levels;
    for (const Priority level : all_priorities) {
      if (holds(level)) levels.insert(level);
    }
    return levels;
  }

  [[nodiscard]] TimePoint next_alarm(Priority level) const noexcept {
    return timers_[level].empty() ? never : timers_[level].front()->schedule.alarm;
  }

  /// Whether `advance_to` has left timers that could change which request is next.
  [[nodiscard]] bool awaits_timers(TimePoint now) const noexcept {
    if (next_alarm() > now) return false;
    for (const Priority level : all_priorities) {
      if (next_alarm(level) <= now) return true;
      if (is_ready(level)) break;
    }
    return false;
  }

  /// The stopped request that this worker should complete now, if any. Completing one runs a
  /// callback, so it has the request's priority: it comes before other work at its level, and after
  /// more urgent work. But a policy might never give its level a turn. So after
  /// `tuning::longest_stopped_wait`, stopped requests get `tuning::stopped_slice` regardless.
  RequestState* next_stopped(CurrentTurn& turn, TimePoint now) const noexcept {
    const PrioritySet waiting = stopped_levels();
    if (waiting.empty()) {
      turn.stopped_due = never;
      return nullptr;
    }
    const Priority level = waiting.most_urgent();
    const PrioritySet levels = ready();
    const bool has_turn = turn.level >= level && !turn.is_over(levels, now);
    const bool comes_first = has_turn || (levels & PrioritySet::above(level)).empty();
    if (!comes_first && !turn.must_complete_stopped(now)) return nullptr;
    if (comes_first || now >= turn.stopped_due + tuning::stopped_slice) turn.stopped_due = never;
    return stopped_[level].front();
  }

  /// The first request at `level` that admits one more thread, or null.
  [[nodiscard]] RequestState* first(Priority level) const noexcept {
    return queues_[level].find(
        [&](RequestState& each) { return each.run_state.load().admits(workers_); });
  }

  Assignment take_from(Priority level) noexcept {
    RequestState* request = first(level);
    return request != nullptr ? take(*request) : Assignment{};
  }

  Priority choose(PrioritySet levels) noexcept {
    const Priority level = policies_->next_turn(levels);
    return levels.contains(level) ? level : levels.most_urgent();
  }

  /// `next` for `Turn::whole_job`. A worker helps with a job that has begun before it asks the
  /// policy for a new turn.
  Assignment next_whole_job(CurrentTurn& turn) noexcept {
    for (PrioritySet levels = ready(); !levels.empty(); levels = ready()) {
      const auto* running = std::ranges::find_if(all_priorities, [this](Priority level) {
        const RequestState* request = first(level);
        return request != nullptr && request->begun;
      });
      const bool renew = running == all_priorities.end();
      const Priority level = renew ? choose(levels) : *running;
      turn.by_expiry = renew && level != levels.most_urgent();
      const Assignment assignment = take_from(level);
      if (assignment.request != nullptr) return assignment;
    }
    return {};
  }

  void enqueue(RequestState& request) noexcept {
    request.place = Place::queued;
    set_alarm(request, request.schedule.deadline);
    const auto precedes = [this](const RequestState& a, const RequestState& b) {
      return policies_->precedes({a.due, a.schedule.deadline, a.tag},
                                 {b.due, b.schedule.deadline, b.tag});
    };
    if (queues_[request.priority].insert_sorted(request, precedes)) ++reorderings_;
  }

  void set_alarm(RequestState& request, TimePoint alarm) noexcept {
    if (alarm == never) return;
    WEFT_ASSERT(request.schedule.alarm == never);
    request.schedule.alarm = alarm;
    timers_[request.priority].insert_sorted(request,
                                            [](const RequestState& a, const RequestState& b) {
                                              return a.schedule.alarm < b.schedule.alarm;
                                            });
  }

  void clear_alarm(RequestState& request) noexcept {
    // The first test spares a request without timers a cache miss on its schedule.
    if (timers_[request.priority].empty() || request.schedule.alarm == never) return;
    timers_[request.priority].remove(request);
    request.schedule.alarm = never;
  }

  void free_room(RequestState& request) noexcept {
    if (std::exchange(request.takes_room, false)) ++departures_[request.priority];
  }

  PerPriority<RequestList> queues_;
  PerPriority<RequestList> stopped_;
  PerPriority<Timers> timers_;
  RequestList held_;
  PerPriority<Index> departures_;
  unsigned reorderings_ = 0;
  Policies* policies_;
  unsigned workers_;
  Turn turn_;
  Duration quantum_;
};

}  // namespace weft::detail
