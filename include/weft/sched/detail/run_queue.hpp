// The requests that an executor holds, and the rules for which runs next. It has no thread, lock or
// clock of its own: the dispatcher guards it and tells it the time, and so can a test.
#pragma once

#include <algorithm>
#include <memory>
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
  /// The levels that end it at the next tile: those above, unless they were passed over for it.
  PrioritySet rivals;
  TimePoint end = TimePoint::min();
  /// Set when a more urgent level is passed over for it. The worker counts that and clears it.
  bool by_expiry = false;
  TimePoint endings_due = never;  ///< It lasts from one turn to the next.

  [[nodiscard]] bool is_over(PrioritySet ready, TimePoint now) const noexcept {
    return now >= end || !(ready & rivals).empty();
  }

  /// Call while less urgent endings wait behind this worker's work. The first call starts the wait.
  [[nodiscard]] bool owes_endings(TimePoint now) noexcept {
    endings_due = std::min(endings_due, now + tuning::ending_patience);
    return now >= endings_due;
  }
};

/// A request that a thread is to deal with.
struct Assignment {
  enum class Duty : std::uint8_t { none, begin, join, end, exit };

  Duty duty = Duty::none;

  RequestState* request = nullptr;
  JobGate::View seen{};
};

class RunQueue {
 public:
  RunQueue(Policies& policies, const ExecutorOptions& options) noexcept
      : policies_(&policies),
        workers_(options.workers),
        turn_(options.turn),
        quantum_(options.quantum) {}

  /// Takes a request for its next run.
  void add(RequestState& request, TimePoint now) noexcept {
    request.begun = false;
    request.gate.arm();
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

  /// Takes a job that a thread is already inside, ahead of all that have yet to start.
  void add_begun(RequestState& request) noexcept {
    request.place = Place::queued;
    queues_[request.priority].push_front(request);
  }

  /// Takes requests that are armed, marked as queued, and have no times.
  void append(Priority level, RequestList& arrivals) noexcept { queues_[level].append(arrivals); }

  /// Takes a request that has ended out of its sequence, and queues the next if that is now first.
  void leave_sequence(RequestState& request) noexcept {
    request.sequence->remove(request);
    RequestState* const next = request.sequence->first();
    if (next == nullptr || next->place != Place::held) return;
    remove(*next);
    enqueue(*next);
  }

  /// Releases what is due and stops what is late, but only a batch at each level, so that thousands
  /// of timers that come together delay nothing more urgent. `next_alarm` says if any are left.
  void advance_to(TimePoint now) noexcept {
    for (const Priority level : all_priorities) {
      for (int count = 0; count < tuning::timer_batch && next_alarm(level) <= now; ++count) {
        RequestState& request = *timers_[level].front();
        clear_alarm(request);
        if (request.schedule.deadline <= now) {
          stop(request, StatusCode::timed_out);
        } else {
          enqueue(request);
        }
      }
    }
  }

  /// Cuts a request short. The last thread inside ends it, or else the next to ask for work.
  void stop(RequestState& request, StatusCode why) noexcept {
    if (request.place == Place::outside || request.place == Place::ending) return;
    if (request.gate.look().is_over()) return;
    request.cut_short_by.store(why, std::memory_order_relaxed);
    if (!request.gate.close()) return;
    remove(request);
    request.place = Place::ending;
    endings_[request.priority].push_back(request);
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

  void remove(RequestState& request) noexcept {
    if (request.place == Place::queued) queues_[request.priority].remove(request);
    if (request.place == Place::held) held_.remove(request);
    if (request.place == Place::ending) endings_[request.priority].remove(request);
    request.place = Place::outside;
    clear_alarm(request);
    free_room(request);
  }

  /// What a worker in `turn` does next. It begins a new turn if that one is over.
  Assignment next(CurrentTurn& turn, TimePoint now) noexcept {
    if (awaits_timers(now)) return {};
    if (RequestState* const ending = next_ending(turn, now)) return take(*ending);
    if (turn_ == Turn::whole_job) return next_whole_job(turn);
    // A job can stop admitting threads at any moment, which takes another round.
    for (PrioritySet levels = ready(); !levels.empty(); levels = ready()) {
      if (!levels.contains(turn.level) || turn.is_over(levels, now)) {
        const Priority level = choose(levels);
        turn = {level, PrioritySet::above(level) - levels, later(now, quantum_),
                level != levels.most_urgent(), turn.endings_due};
      }
      const Assignment assignment = take_from(turn.level);
      if (assignment.request != nullptr) return assignment;
    }
    turn = {};
    return {};
  }

  /// Assigns this very request, if there is anything to do for it.
  Assignment take(RequestState& request) noexcept {
    using enum Assignment::Duty;
    if (request.place == Place::ending) {
      remove(request);
      return {.duty = end, .request = &request};
    }
    if (request.place != Place::queued) return {};
    prefetch_node(request.ahead);
    if (request.job == nullptr) {
      remove(request);
      return {.duty = begin, .request = &request};
    }
    JobGate::View seen = request.gate.look();
    if (!request.gate.try_enter(seen, workers_)) return {};
    free_room(request);
    const bool begun = std::exchange(request.begun, true);
    return {.duty = begun ? join : begin, .request = &request, .seen = seen};
  }

  [[nodiscard]] bool is_ready(Priority level) const noexcept { return first(level) != nullptr; }
  [[nodiscard]] bool has_several(Priority level) const noexcept {
    return queues_[level].has_several();
  }

  [[nodiscard]] PrioritySet ready() const noexcept {
    PrioritySet levels;
    for (const Priority level : all_priorities) {
      if (is_ready(level)) levels.insert(level);
    }
    return levels;
  }

  /// Whether some request makes no progress until another thread comes.
  [[nodiscard]] bool has_unattended() const noexcept {
    const auto unattended = [](RequestState& each) { return each.gate.look().is_unattended(); };
    return std::ranges::any_of(
        all_priorities, [&](Priority level) { return queues_[level].find(unattended) != nullptr; });
  }

  /// Whether a new request at `level` would get a worker at the next tile.
  [[nodiscard]] bool would_start(Priority level) const noexcept {
    unsigned ahead = 0;
    const auto blocks = [&](RequestState& each) {
      const JobGate::View view = each.gate.look();
      ahead += view.inside();
      return ahead >= workers_ || view.admits(workers_);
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

  /// The levels at which a request waits for a worker to end it.
  [[nodiscard]] PrioritySet endings() const noexcept {
    PrioritySet levels;
    for (const Priority level : all_priorities) {
      if (!endings_[level].empty()) levels.insert(level);
    }
    return levels;
  }

  [[nodiscard]] bool empty() const noexcept {
    return held_.empty() && std::ranges::all_of(all_priorities, [this](Priority level) {
             return queues_[level].empty() && endings_[level].empty() && timers_[level].empty();
           });
  }

  [[nodiscard]] TimePoint next_alarm() const noexcept {
    return std::min(
        {next_alarm(Priority::high), next_alarm(Priority::medium), next_alarm(Priority::low)});
  }

  /// How many requests have ever given up their room at `level`.
  [[nodiscard]] Index departures(Priority level) const noexcept { return departures_[level]; }

  /// How often a request has been put ahead of others in its level.
  [[nodiscard]] unsigned overtakings() const noexcept { return overtakings_; }

 private:
  using Timers = IntrusiveList<RequestState, &RequestState::in_timers>;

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

  /// An ending runs a callback, so it has its request's priority: it comes before other work at its
  /// level, and after more urgent work. It does not wait for a turn, though, which might never
  /// come.
  RequestState* next_ending(CurrentTurn& turn, TimePoint now) const noexcept {
    const PrioritySet waiting = endings();
    if (waiting.empty()) {
      turn.endings_due = never;
      return nullptr;
    }
    const Priority level = waiting.most_urgent();
    const PrioritySet levels = ready();
    const bool has_turn = turn.level >= level && !turn.is_over(levels, now);
    const bool comes_first = has_turn || (levels & PrioritySet::above(level)).empty();
    if (!comes_first && !turn.owes_endings(now)) return nullptr;
    if (comes_first || now >= turn.endings_due + tuning::ending_slice) turn.endings_due = never;
    return endings_[level].front();
  }

  [[nodiscard]] RequestState* first(Priority level) const noexcept {
    return queues_[level].find(
        [&](RequestState& each) { return each.gate.look().admits(workers_); });
  }

  Assignment take_from(Priority level) noexcept {
    RequestState* request = first(level);
    return request != nullptr ? take(*request) : Assignment{};
  }

  Priority choose(PrioritySet levels) noexcept {
    const Priority level = policies_->next_turn(levels);
    return levels.contains(level) ? level : levels.most_urgent();
  }

  /// Helping a job that has had its turn comes before a new turn.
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
    if (queues_[request.priority].insert_sorted(request, precedes)) ++overtakings_;
  }

  void set_alarm(RequestState& request, TimePoint alarm) noexcept {
    if (alarm == never) return;
    request.schedule.alarm = alarm;
    timers_[request.priority].insert_sorted(request,
                                            [](const RequestState& a, const RequestState& b) {
                                              return a.schedule.alarm < b.schedule.alarm;
                                            });
  }

  void clear_alarm(RequestState& request) noexcept {
    if (timers_[request.priority].empty() || request.schedule.alarm == never) return;
    timers_[request.priority].remove(request);
    request.schedule.alarm = never;
  }

  void free_room(RequestState& request) noexcept {
    if (std::exchange(request.takes_room, false)) ++departures_[request.priority];
  }

  PerPriority<RequestList> queues_;
  PerPriority<RequestList> endings_;
  PerPriority<Timers> timers_;
  RequestList held_;
  PerPriority<Index> departures_;
  unsigned overtakings_ = 0;
  Policies* policies_;
  unsigned workers_;
  Turn turn_;
  Duration quantum_;
};

}  // namespace weft::detail
