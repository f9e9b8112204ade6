// What a worker reads between tiles to learn that it is wanted: one cache line, seldom written.
#pragma once

#include <atomic>
#include <cstdint>

#include "weft/core/detail/aligned_buffer.hpp"
#include "weft/platform/clock.hpp"
#include "weft/sched/priority.hpp"

namespace weft::detail {

/// Hints that may be set in vain, but are never missing. The run queue has the truth.
///
/// They publish no data. Writes, and the reads that decide whether to sleep or to wake, are
/// sequentially consistent with the census in `Parking` and with each `JobGate`.
struct alignas(cache_line) Signals {
  using Flags = std::uint32_t;

  /// The run queue has a request that admits a thread.
  static constexpr Flags ready(PrioritySet levels) noexcept { return levels.bits(); }
  /// The intake has requests.
  static constexpr Flags arrived(PrioritySet levels) noexcept { return levels.bits() << 3; }
  /// The run queue has more than one request.
  static constexpr Flags several(PrioritySet levels) noexcept { return levels.bits() << 6; }
  /// A request was cut short with nobody inside, and waits for a worker to end it.
  static constexpr Flags ending(PrioritySet levels) noexcept { return levels.bits() << 13; }
  /// The executor has shut down and is empty.
  static constexpr Flags exit = 1U << 10;

  /// The executor has shut down.
  static constexpr Flags closing = 1U << 11;

  /// A source has asked to be polled.
  static constexpr Flags poked = 1U << 12;

  static constexpr Flags any_arrived = 0b111'000;
  static constexpr Flags any_ending = 0b111 << 13;
  static constexpr Flags any_work = 0b111'111 | any_ending | exit | poked;

  static constexpr Flags work(PrioritySet levels) noexcept {
    return ready(levels) | arrived(levels);
  }

  /// The most urgent level that has work or endings. Low if none has.
  [[nodiscard]] Priority most_urgent() const noexcept {
    for (const Priority level : {Priority::high, Priority::medium}) {
      if (any(work({level}) | ending({level}))) return level;
    }
    return Priority::low;
  }

  /// Reads first, so that flags that are already up leave the line shared.
  void raise(Flags wanted) noexcept {
    if ((flags.load() & wanted) != wanted) flags.fetch_or(wanted);
  }

  /// For polling. Whoever acts on the answer takes the dispatcher's lock.
  [[nodiscard]] bool any(Flags wanted) const noexcept {
    return (flags.load(std::memory_order_relaxed) & wanted) != 0;
  }

  std::atomic<Flags> flags{0};
  std::atomic<unsigned> overtakings{0};
  std::atomic<TimePoint> next_alarm{never};
};

}  // namespace weft::detail
