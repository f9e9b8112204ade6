// Helpers for measuring how much slower than a reference machine this one runs a piece of code.
// Tiles are sized by that figure, so it should seldom change with noise. kernels/core_speed.hpp has
// the code that is timed.
#pragma once

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include "weft/platform/clock.hpp"
#include "weft/platform/detail/cpu_allowance.hpp"

namespace weft::detail {

/// Rounds `ratio` to the nearest of a few steps, so that processes on one machine mostly agree. A
/// core that is faster than the reference counts as 1, since shorter tiles cost it little. One that
/// seems more than 32 times slower is an emulator or a debug build, where more tiles would only add
/// overhead.
constexpr double quantized_slowdown(double ratio) noexcept {
  double step = 1;
  for (const double next : {1.5, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0, 16.0, 24.0, 32.0}) {
    if (ratio * ratio > step * next) step = next;
  }
  return step;
}

/// The shortest time that `trial()` takes, in nanoseconds. Interrupts, cold caches and a vector
/// unit that is still waking up only ever add time, so the shortest is the truest. It stops once
/// `budget` is spent, but tries at least twice, because the first try also loads the code.
template <class Trial>
double least_nanoseconds(Duration budget, const Trial& trial) noexcept {
  constexpr int most_tries = 32;  // in case the clock is too coarse to move
  Duration least = Duration::max();
  TimePoint last = Clock::now();
  const TimePoint end = last + budget;
  for (int tries = 0; tries < 2 || (last < end && tries < most_tries); ++tries) {
    trial();
    const TimePoint now = Clock::now();
    least = std::min(least, now - last);
    last = now;
  }
  return std::chrono::duration<double, std::nano>(least).count();
}

/// How many times faster `cpu` is than the slowest of `cpus`, by the kernel's ratings. It is 1
/// where there are none. `root` stands for "/", so that tests can supply their own files.
[[gnu::cold]] inline double lead_over_slowest(int cpu, const std::vector<unsigned>& cpus,
                                              const std::string& root = "") {
  for (const char* measure : speed_measures) {
    const Index own = speed_rating(cpu, measure, root);
    if (own <= 0) continue;
    Index least = own;
    for (const unsigned other : cpus) {
      if (const Index its = speed_rating(other, measure, root); its > 0)
        least = std::min(least, its);
    }
    return static_cast<double>(own) / static_cast<double>(least);
  }
  return 1;
}

/// The same for the core that this thread is on, among those that it may use.
inline double lead_over_slowest() { return lead_over_slowest(sched_getcpu(), allowed_cpus()); }

}  // namespace weft::detail
