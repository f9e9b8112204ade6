// A summary of the run queue that workers can read without its lock.
//
// A worker must find out after every tile whether it is needed elsewhere, so that has to be cheap.
// All that it needs is in this one cache line. The line is written only when something changes, so
// it normally stays in every core's cache.
#pragma once

#include <atomic>
#include <cstdint>

#include "weft/core/detail/aligned_buffer.hpp"
#include "weft/platform/clock.hpp"
#include "weft/sched/priority.hpp"

namespace weft::detail {

/// A flag may be set when there is no work, but is never clear when there is. A worker that sees
/// one takes the dispatcher's lock and asks the run queue, so the flags themselves publish no data.
///
/// Writes, and the reads that decide whether to sleep or to wake a worker, are sequentially
/// consistent with the counts in `Parking` and with each `RunState`. That is why no wake-up is
/// lost.
struct alignas(cache_line) Signals {
  using Flags = std::uint32_t;

  /// The run queue has a request that admits a thread. This and the next three kinds of flag have
  /// one bit for each level.
  static constexpr Flags ready(PrioritySet levels) noexcept { return levels.bits(); }
  /// The submission queue has requests.
  static constexpr Flags arrived(PrioritySet levels) noexcept { return levels.bits() << 3; }
  /// The run queue has more than one request.
  static constexpr Flags several(PrioritySet levels) noexcept { return levels.bits() << 6; }
  /// A stopped request waits for a worker to complete it.
  static constexpr Flags stopped(PrioritySet levels) noexcept { return levels.bits() << 13; }
  /// The executor has shut down and is empty.
  static constexpr Flags exit = 1U << 10;

  /// The executor has shut down.
  static constexpr Flags closing = 1U << 11;

  /// A source has asked to be polled.
  static constexpr Flags poll_requested = 1U << 12;

  static constexpr Flags any_arrived = 0b111'000;
  static constexpr Flags any_stopped = 0b111 << 13;
  /// All that an idle worker must act on.
  static constexpr Flags any_work = 0b111'111 | any_stopped | exit | poll_requested;

  static constexpr Flags work(PrioritySet levels) noexcept {
    return ready(levels) | arrived(levels);
  }

  /// The most urgent level that has work or stopped requests. Low if none has.
  [[nodiscard]] Priority most_urgent() const noexcept {
    for (const Priority level : {Priority::high, Priority::medium}) {
      if (any(work({level}) | stopped({level}))) return level;
    }
    return Priority::low;
  }

  /// Sets flags. It reads first, because a needless write would take the line from the other cores.
  void raise(Flags wanted) noexcept {
    if ((flags.load() & wanted) != wanted) flags.fetch_or(wanted);
  }

  /// For polling. Whoever acts on the answer takes the dispatcher's lock.
  [[nodiscard]] bool any(Flags wanted) const noexcept {
    return (flags.load(std::memory_order_relaxed) & wanted) != 0;
  }

  std::atomic<Flags> flags{0};
  std::atomic<unsigned> reorderings{0};      ///< A copy of `RunQueue::reorderings`.
  std::atomic<TimePoint> next_alarm{never};  ///< A copy of `RunQueue::next_alarm`.
};

}  // namespace weft::detail
