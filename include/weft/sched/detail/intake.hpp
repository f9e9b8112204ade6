// Where submitters leave requests, and where the queues' capacities are kept. It has a lock of its
// own, so that submitters and workers meet only when a worker fetches a whole list.
#pragma once

#include <atomic>
#include <utility>

#include "weft/sched/detail/run_queue.hpp"
#include "weft/sched/detail/signals.hpp"
#include "weft/sync/detail/mutex.hpp"

namespace weft::detail {

/// Members that take a `RunQueue` need the dispatcher's lock, which comes before this one.
class alignas(cache_line) Intake {
 public:
  Intake(const PerPriority<QueueOptions>& queues, Signals& signals) noexcept : signals_(&signals) {
    for (const Priority level : all_priorities) {
      lanes_[level].room = queues[level].capacity;
    }
  }

  enum class Pushed : std::uint8_t { no, first, behind_others };

  /// Accepts a request with no times, if room for it is known of.
  Pushed try_push(RequestState& request, bool bounded) noexcept {
    const Lock lock(mutex_);
    Lane& lane = lanes_[request.priority];
    if (closed_ || (bounded && lane.room <= 0)) return Pushed::no;
    if (bounded) --lane.room;
    request.takes_room = bounded;
    request.begun = false;
    request.place = Place::queued;
    request.gate.arm();
    const bool first = lane.arrivals.empty();
    lane.arrivals.push_back(request);
    if (RequestState* earlier = lane.recent.add(&request)) earlier->ahead = &request;
    if (!first) return Pushed::behind_others;
    signals_->flags.fetch_or(Signals::arrived({request.priority}));
    return Pushed::first;
  }

  /// Moves the arrivals of `level` to `queue`, and learns of the room that it has freed.
  void collect(Priority level, RunQueue& queue) noexcept {
    const Lock lock(mutex_);
    Lane& lane = lanes_[level];
    lane.update_room(queue.departures(level));
    if (lane.arrivals.empty()) return;
    queue.append(level, lane.arrivals);
    lane.recent = {};
    signals_->flags.fetch_and(~Signals::arrived({level}));
  }

  /// Takes room for one request and returns 0, or else says how many departures are missing.
  Index try_reserve(Priority level, const RunQueue& queue, bool regardless) noexcept {
    const Lock lock(mutex_);
    Lane& lane = lanes_[level];
    lane.update_room(queue.departures(level));
    if (lane.room <= 0 && !regardless) return 1 - lane.room;
    --lane.room;
    return 0;
  }

  void close() noexcept {
    const Lock lock(mutex_);
    closed_ = true;
  }

 private:
  struct Lane {
    RequestList arrivals;
    Index room = 0;        // as of `departures`
    Index departures = 0;  // from the run queue, when last asked
    Lookahead<RequestState> recent;

    void update_room(Index departed) noexcept {
      room += departed - std::exchange(departures, departed);
    }
  };

  Mutex mutex_;
  bool closed_ = false;
  Signals* signals_;
  PerPriority<Lane> lanes_;
};

}  // namespace weft::detail
