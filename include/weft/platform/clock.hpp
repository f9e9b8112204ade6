// The one clock that all of Weft's times are on.
#pragma once

#include <chrono>

namespace weft {

using Clock = std::chrono::steady_clock;
using Duration = Clock::duration;
using TimePoint = Clock::time_point;

namespace detail {

inline constexpr TimePoint never = TimePoint::max();

/// `time + span`, or `never` where that is out of range. `time` is not before the clock's epoch.
constexpr TimePoint later(TimePoint time, Duration span) noexcept {
  return span >= never - time ? never : time + span;
}

}  // namespace detail
}  // namespace weft
