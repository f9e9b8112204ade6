// The CPU time that a thread or the process has used. Each reading is a system call.
#pragma once

#include <chrono>
#include <ctime>

#include "weft/platform/clock.hpp"

namespace weft::detail {

inline Duration read_cpu_clock(clockid_t clock) noexcept {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

inline Duration thread_cpu_time() noexcept { return read_cpu_clock(CLOCK_THREAD_CPUTIME_ID); }
inline Duration process_cpu_time() noexcept { return read_cpu_clock(CLOCK_PROCESS_CPUTIME_ID); }

}  // namespace weft::detail
