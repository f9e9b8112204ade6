// How an executor is set up.
#pragma once

#include <chrono>
#include <cstdint>

#include "weft/core/arithmetic.hpp"
#include "weft/platform/clock.hpp"
#include "weft/platform/thread.hpp"
#include "weft/sched/priority.hpp"

namespace weft {

/// What the scheduling policy hands out.
enum class Turn : std::uint8_t {
  quantum,    ///< A span of one worker's time. Urgent work cuts in at the next tile.
  whole_job,  ///< One request, run to completion.
};

/// What happens to a request that finds its queue full.
enum class Overflow : std::uint8_t {
  /// `submit` waits for room. A worker cannot wait, so its requests exceed the capacity.
  block,
  reject,       ///< It ends as `rejected`.
  drop_oldest,  ///< The ready request that has waited longest ends as `dropped`.
};

struct QueueOptions {
  /// The most requests that may be accepted and not yet started. At least 1.
  Index capacity = 4096;
  Overflow overflow = Overflow::block;
};

struct ExecutorOptions {
  /// At most 1024. 0 means one for each CPU that the affinity and the cgroup quota allow.
  unsigned workers = 0;
  Turn turn = Turn::quantum;
  Duration quantum = std::chrono::milliseconds(1);
  PerPriority<QueueOptions> queues{};
  ThreadOptions thread_options{};
  /// Whether a blocking call may run tiles on its own thread. It never does with whole-job turns,
  /// or if `thread_options` sets CPUs, a nice value or a class.
  bool borrow_callers = true;
  /// How many of its latest slices of work each worker keeps for `trace`. 0 turns tracing off.
  Index trace_capacity = 0;
  /// Whether urgent work keeps away from cores that other threads keep busy. Up to half of the
  /// workers then become inactive, and a thread that submits from such a core is moved to a
  /// worker's core by `sched_setaffinity`, which leaves its affinity as it was.
  bool avoid_busy_cores = true;
};

/// What becomes of the requests that an executor holds when it shuts down.
enum class Shutdown : std::uint8_t {
  drain,   ///< Those that are due run to their end. Releases still to come are cancelled.
  cancel,  ///< All stop at their next tile.
};

}  // namespace weft
