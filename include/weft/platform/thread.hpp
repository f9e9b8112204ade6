// How the operating system is to treat a worker thread.
#pragma once

#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "weft/core/error.hpp"
#include "weft/platform/detail/cpu_allowance.hpp"
#include "weft/platform/detail/descriptor.hpp"

namespace weft {

/// The operating system's scheduling classes, as in sched(7).
enum class SchedulingClass : std::uint8_t { normal, batch, idle, fifo, round_robin };

/// What is left unset is inherited from the thread that makes the executor.
struct ThreadOptions {
  /// The CPUs that workers may run on.
  std::vector<unsigned> cpus{};
  /// Leaves out the slowest kind of core, where there are several kinds.
  bool big_cores_only = false;
  /// Keeps each worker on one of the CPUs, taking them in turn.
  bool pin = false;
  /// Workers are called "name-0", "name-1" and so on, with the name cut to fit 15 bytes.
  std::string name = "weft";
  /// From -20 to 19. Lowering it needs a privilege.
  std::optional<int> nice{};
  std::optional<SchedulingClass> scheduling_class{};
  /// For `fifo` and `round_robin`, which need a privilege: from 1 to 99.
  int realtime_priority = 1;
};

namespace detail {

/// Whether the options restrict where or how work runs. If so, callers must not run tiles, since
/// the options apply only to the workers.
inline bool confines_work(const ThreadOptions& options) noexcept {
  return !options.cpus.empty() || options.big_cores_only || options.pin || options.nice ||
         options.scheduling_class;
}

inline std::vector<unsigned> chosen_cpus(const ThreadOptions& options) {
  const std::vector<unsigned> cpus = options.cpus.empty() ? allowed_cpus() : options.cpus;
  return options.big_cores_only ? big_cores(cpus) : cpus;
}

inline int thread_id() noexcept { return static_cast<int>(syscall(SYS_gettid)); }

/// Lets another thread that is ready on this core run first.
inline void yield_core() noexcept { sched_yield(); }

inline void set_affinity(std::span<const unsigned> cpus) {
  CpuSet wanted;
  for (const unsigned cpu : cpus) wanted.insert(cpu);
  // The kernel drops CPUs that are not allowed and fails only if none is left, so read it back.
  const CpuSet granted = wanted.apply() ? CpuSet::of_this_thread() : CpuSet();
  for (const unsigned cpu : cpus) {
    if (!granted.contains(cpu)) {
      fail(ErrorKind::system, "cannot set a worker's affinity: CPU ", cpu,
           " does not exist or is outside this process's CPU set");
    }
  }
}

inline void set_scheduling_class(SchedulingClass wanted, int realtime_priority) {
  constexpr std::array policies{SCHED_OTHER, SCHED_BATCH, SCHED_IDLE, SCHED_FIFO, SCHED_RR};
  constexpr std::array names{"normal", "batch", "idle", "fifo", "round_robin"};
  const auto index = static_cast<std::size_t>(wanted);
  sched_param parameters{};
  parameters.sched_priority = wanted >= SchedulingClass::fifo ? realtime_priority : 0;
  if (const int error = pthread_setschedparam(pthread_self(), policies.at(index), &parameters)) {
    errno = error;
    fail_errno("cannot set a worker's scheduling class to ", names.at(index), " at priority ",
               parameters.sched_priority);
  }
}

inline void set_nice(int nice) {
  require(nice >= -20 && nice <= 19, "a worker's nice value must be from -20 to 19, not ", nice);
  if (setpriority(PRIO_PROCESS, static_cast<id_t>(thread_id()), nice) != 0) {
    fail_errno("cannot set a worker's nice value to ", nice);
  }
}

/// Applies `options` to the calling thread, as worker `index` on `cpus`. Throws an `Error` that
/// names a setting that is refused.
inline void configure_thread(const ThreadOptions& options, std::span<const unsigned> cpus,
                             unsigned index) {
  if (options.pin) {
    set_affinity(cpus.subspan(index % cpus.size(), 1));
  } else if (!options.cpus.empty() || options.big_cores_only) {
    set_affinity(cpus);
  }
  if (options.scheduling_class) {
    set_scheduling_class(*options.scheduling_class, options.realtime_priority);
  }
  if (options.nice) set_nice(*options.nice);
  const std::string number = cat("-", index);
  pthread_setname_np(pthread_self(), (options.name.substr(0, 15 - number.size()) + number).c_str());
  // By default the kernel may be 50 µs late with a timed release.
  prctl(PR_SET_TIMERSLACK, 1UL);
}

}  // namespace detail
}  // namespace weft
