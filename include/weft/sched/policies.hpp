// Scheduling policies say which level gets the next turn, and wait policies what an idle worker
// does. Both are plain values that know no thread and no clock.
#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>

#include "weft/core/error.hpp"
#include "weft/platform/clock.hpp"
#include "weft/sched/priority.hpp"

namespace weft {

/// `next_turn(ready)` picks one of the levels that have work, of which there is at least one. An
/// executor has one policy for all its workers and calls it under a lock, so it must be quick and
/// must not throw. A level that is not ready counts as the most urgent one that is.
template <class Policy>
concept SchedulingPolicy =
    std::move_constructible<Policy> && requires(Policy policy, PrioritySet ready) {
      { policy.next_turn(ready) } -> std::same_as<Priority>;
    };

/// What a policy may order the requests of one level by.
struct Urgency {
  TimePoint due;       ///< When it became ready.
  TimePoint deadline;  ///< `TimePoint::max()` if it has none.
  std::uint64_t tag;   ///< From its options.
};

/// A policy with `precedes(a, b)`, a strict weak order, replaces first in, first out within a
/// level. A request that goes to the front takes over at the next tile.
template <class Policy>
concept OrderingPolicy =
    SchedulingPolicy<Policy> && requires(const Policy policy, Urgency urgency) {
      { policy.precedes(urgency, urgency) } -> std::same_as<bool>;
    };

/// The most urgent level always runs. The others can starve.
struct StrictPriority {
  static constexpr Priority next_turn(PrioritySet ready) noexcept { return ready.most_urgent(); }
};

/// `ExpireRate` with a rate that is chosen at run time.
class DynamicExpireRate {
 public:
  /// Throws `Error` unless `rate` is at least 1.
  explicit constexpr DynamicExpireRate(int rate = 3) : rate_(rate) {
    if (rate < 1) detail::fail_invalid("the expire rate must be at least 1, not ", rate);
  }

  constexpr Priority next_turn(PrioritySet ready) noexcept {
    for (const Priority level : {Priority::high, Priority::medium}) {
      if (ready.contains(level)) {
        if ((ready & PrioritySet::below(level)).empty()) return level;
        if (turns_[level] < rate_) {
          ++turns_[level];
          return level;
        }
      }
      turns_[level] = 0;
    }
    return Priority::low;
  }

 private:
  int rate_;
  /// How many turns each level has taken while a lower one waited, since a lower one last ran.
  PerPriority<int> turns_;
};

/// A level that has had `Rate` turns while a lower one waited gives one turn to those below it.
/// High waits at most 1 turn, medium 2 × Rate + 1, and low Rate² + 2 × Rate.
template <int Rate = 3>
  requires(Rate >= 1)
class ExpireRate : public DynamicExpireRate {
 public:
  constexpr ExpireRate() : DynamicExpireRate(Rate) {}
};

/// `Between` shares the turns out, and within a level the earliest deadline runs first. Requests
/// with none come last, in their order of arrival.
template <SchedulingPolicy Between = ExpireRate<>>
struct EarliestDeadlineFirst {
  Between between{};

  constexpr Priority next_turn(PrioritySet ready) { return between.next_turn(ready); }

  static constexpr bool precedes(const Urgency& a, const Urgency& b) noexcept {
    return a.deadline < b.deadline;
  }
};

/// `keep_spinning(idle)` says whether a worker that has been idle that long stays awake. All
/// workers call it at once, and it must not throw.
template <class Policy>
concept WaitPolicy =
    std::move_constructible<Policy> && requires(const Policy policy, Duration idle) {
      { policy.keep_spinning(idle) } -> std::same_as<bool>;
    };

/// An idle worker sleeps at once. Waking it takes tens of microseconds.
struct Sleep {
  static constexpr bool keep_spinning(Duration /*idle*/) noexcept { return false; }
};

/// An idle worker stays awake for a window of time, and then sleeps.
struct SpinThenSleep {
  /// The default is several times as long as it takes to wake a worker, so requests that follow
  /// each other closely do not pay for that.
  Duration window = std::chrono::microseconds(200);

  [[nodiscard]] constexpr bool keep_spinning(Duration idle) const noexcept { return idle < window; }
};

/// An idle worker stays awake, and so keeps its core busy.
struct Spin {
  static constexpr bool keep_spinning(Duration /*idle*/) noexcept { return true; }
};

}  // namespace weft
