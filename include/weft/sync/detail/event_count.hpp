// Lets threads sleep until a lock-free condition holds, at the price of one atomic instruction for
// whoever changes the condition.
#pragma once

#include <atomic>
#include <cstdint>

#include "weft/platform/detail/futex.hpp"

namespace weft::detail {

class EventCount {
 public:
  /// Returns true once `condition()` does, or false at `until`.
  template <class Condition>
  bool await(Condition condition, TimePoint until = never) {
    while (!condition()) {
      if (until != never && Clock::now() >= until) return false;
      // Pairs with the addition in `notify_all`: either that sees this flag, or this sees the
      // change that came before it.
      const std::uint32_t seen = word_.fetch_or(has_sleepers, std::memory_order_acq_rel);
      if (condition()) break;
      futex_wait(word_, seen | has_sleepers, until);
    }
    return true;
  }

  /// Call after changing a condition. Returns whether it may have woken a thread.
  bool notify_all() noexcept {
    // Pairs with the flag's setting in `await`, and passes on the releases of earlier notifiers.
    if ((word_.fetch_add(one_event, std::memory_order_acq_rel) & has_sleepers) == 0) return false;
    word_.fetch_and(~has_sleepers, std::memory_order_relaxed);
    futex_wake(&word_);
    return true;
  }

 private:
  static constexpr std::uint32_t has_sleepers = 1;
  static constexpr std::uint32_t one_event = 2;

  FutexWord word_{0};
};

}  // namespace weft::detail
