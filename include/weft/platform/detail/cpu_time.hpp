// The CPU time that a thread or the process has used, and how often a thread has left its CPU. Each
// reading is a system call.
#pragma once

#include <sys/resource.h>

#include <chrono>
#include <cstdint>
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

struct ContextSwitches {
  std::int64_t voluntary = 0;    ///< The thread went to sleep.
  std::int64_t involuntary = 0;  ///< It was preempted, or yielded to another thread.

  static ContextSwitches of_this_thread() noexcept {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return {usage.ru_nvcsw, usage.ru_nivcsw};
  }
};

}  // namespace weft::detail
