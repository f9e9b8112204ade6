// The fast way into an executor, for requests with no timers: a list for each level, to which
// submitters append, and which a worker moves to the run queue as a whole.
//
// It has a lock of its own, so a submitter does not contend for the dispatcher's lock, which
// workers take for every request. The two sides meet only once for each batch.
//
// It also enforces the queues' capacities, for all requests. It counts down the room that is left,
// and adds the run queue's departures whenever it has access to them. In between, its count may be
// too low. `try_push` then fails, and the submitter takes the slow way, which updates the count.
#pragma once

#include <utility>

#include "weft/sched/detail/run_queue.hpp"
#include "weft/sched/detail/signals.hpp"
#include "weft/sync/detail/mutex.hpp"

namespace weft::detail {

/// Members that take a `RunQueue` need the dispatcher's lock, which is always taken before this
/// one.
class alignas(cache_line) SubmissionQueue {
 public:
  SubmissionQueue(const PerPriority<QueueOptions>& queues, Signals& signals) noexcept
      : signals_(&signals) {
    for (const Priority level : all_priorities) {
      levels_[level].room = queues[level].capacity;
    }
  }

  /// Only the submitter of the first request in a list has to wake a worker.
  enum class Pushed : std::uint8_t { no, first, behind_others };

  /// Accepts a request with no timers, unless the executor has shut down or no room is known of.
  Pushed try_push(RequestState& request, bool bounded) noexcept {
    const Lock lock(mutex_);
    WEFT_ASSERT(request.place == Place::outside && request.own_sequence() == nullptr);
    LevelQueue& pending = levels_[request.priority];
    if (closed_ || (bounded && pending.room <= 0)) return Pushed::no;
    if (bounded) --pending.room;
    request.takes_room = bounded;
    request.begun = false;
    request.place = Place::queued;
    request.run_state.start_run();
    const bool first = pending.arrivals.empty();
    pending.arrivals.push_back(request);
    if (RequestState* earlier = pending.recent.add(&request)) earlier->ahead = &request;
    if (!first) return Pushed::behind_others;
    signals_->flags.fetch_or(Signals::arrived({request.priority}));
    return Pushed::first;
  }

  /// Moves the arrivals of `level` to `queue`, and updates the count of room.
  void collect(Priority level, RunQueue& queue) noexcept {
    const Lock lock(mutex_);
    LevelQueue& pending = levels_[level];
    pending.update_room(queue.departures(level));
    if (pending.arrivals.empty()) return;
    queue.append(level, pending.arrivals);
    pending.recent = {};
    // Another worker that looked between clearing one flag and raising the other would miss the
    // work.
    signals_->raise(Signals::ready({level}));
    signals_->flags.fetch_and(~Signals::arrived({level}));
  }

  /// Takes room for one request and returns 0, or else returns how many requests must leave the
  /// queue first. With `regardless` it always succeeds, and may exceed the capacity.
  Index try_reserve(Priority level, const RunQueue& queue, bool regardless) noexcept {
    const Lock lock(mutex_);
    LevelQueue& pending = levels_[level];
    pending.update_room(queue.departures(level));
    if (pending.room <= 0 && !regardless) return 1 - pending.room;
    --pending.room;
    return 0;
  }

  void close() noexcept {
    const Lock lock(mutex_);
    closed_ = true;
  }

 private:
  struct LevelQueue {
    RequestList arrivals;
    Index room = 0;  ///< The free capacity at the last `update_room`, less what was taken since.
    Index departures = 0;  ///< `RunQueue::departures` at the last `update_room`.
    Lookahead<RequestState> recent;

    void update_room(Index departed) noexcept {
      room += departed - std::exchange(departures, departed);
    }
  };

  Mutex mutex_;
  bool closed_ = false;
  Signals* signals_;
  PerPriority<LevelQueue> levels_;
};

}  // namespace weft::detail
