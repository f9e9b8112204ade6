// The one clock that all of Weft's times are on.
#pragma once

#include <chrono>
#include <cstdint>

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

/// The processor's own counter, which is several times as quick to read as the clock. Its unit is
/// unknown and it may differ between cores, so use it only to compare short spans, as a hint.
inline std::uint64_t read_ticks() noexcept {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
  std::uint64_t ticks = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
#else
  return static_cast<std::uint64_t>(Clock::now().time_since_epoch().count());
#endif
}

}  // namespace detail
}  // namespace weft
