// The scheduler's time constants and thresholds, each with its reason. They trade latency against
// overhead, and none of them affects a result. The defaults that a user can change are in
// executor_options.hpp and policies.hpp.
#pragma once

#include <chrono>

#include "weft/core/arithmetic.hpp"
#include "weft/platform/clock.hpp"
#include "weft/sched/priority.hpp"

namespace weft::detail::tuning {

using std::chrono::microseconds;
using std::chrono::milliseconds;
using std::chrono::nanoseconds;

// Submitting

/// How many request records an executor starts with. Without them, a few requests that overlap by
/// chance would allocate long after the program has warmed up.
inline constexpr int initial_records = 16;

/// Waking a blocked submitter for each free place would cost a system call for each request. So for
/// up to `batch_wait` it sleeps until one of `batches_per_queue` parts of the queue is free, and
/// only then settles for a single place.
inline constexpr Duration batch_wait = milliseconds(1);
inline constexpr Index batches_per_queue = 8;

/// How long `Request::wait` spins before it sleeps. That is enough for a small request to end, and
/// too short to keep a worker from this core.
inline constexpr Duration wait_spin = microseconds(5);

// Sizing tiles

/// How much work a `StepJob` does in steps of one tile before it reads the clock. It is the length
/// of a short tile, so timers are noticed as soon as between ordinary tiles.
inline constexpr nanoseconds clock_read_interval = microseconds(10);

/// The length that the tiles of a parallel loop aim for, within the 10-50 µs that job.hpp asks.
inline constexpr Duration loop_tile_time = microseconds(20);

/// How often a loop calls `should_yield` while its tiles are still much shorter than that.
inline constexpr Duration loop_yield_interval = loop_tile_time / 4;

/// How many times larger than the last a loop's next tile may be. The time of a very short tile is
/// mostly the clock's own, so it predicts little.
inline constexpr Index loop_tile_growth = 16;

/// A loop's tile is overdue after this many times its expected length, which is rare if it was
/// sized well.
inline constexpr unsigned loop_overdue_factor = 2;

/// A loop this short is over before another worker could have joined it.
inline constexpr Duration brief_loop = microseconds(2);

/// The most iterations that run between two checks of the time, unless the caller gave a grain.
/// Past iterations say nothing certain about the next, so this is what bounds a tile: 64 of a
/// microsecond each are still short, and 64 of a nanosecond each far outlast a check.
inline constexpr Index longest_loop_slice = 64;

/// The same during the first `brief_loop` of a loop that is expected to be over by then. Checking
/// every 64 iterations would add a tenth to the time of such a loop.
inline constexpr Index longest_brief_loop_slice = 256;

// Waiting for tiles and for requests

/// How long a worker that has run out of tiles waits for more before it turns to less urgent work,
/// which would keep it away for a whole tile.
inline constexpr Duration wait_for_tiles = microseconds(5);

/// A thread that has waited this long for another's tile yields, since the other may have lost
/// its core to this very thread.
inline constexpr Duration stalled_tile = microseconds(50);

/// How long a thread sleeps before it checks again, where nobody will wake it: while it waits for a
/// request inside a task, or for callers to leave at shutdown.
inline constexpr Duration recheck_interval = microseconds(100);

/// About how long a sleeping core takes to run a thread. A worker that may spin wakes that much
/// before a timed release.
inline constexpr Duration wake_up_time = microseconds(100);

/// How often a spinning thread looks for work between two readings of the clock, which cost more.
inline constexpr int polls_per_clock_read = 8;

// Streams of tiny tasks (tiny_task_throttle.hpp)

/// A task is tiny if it runs for less than this, which is of the order of moving its record from
/// one core's cache to another's.
inline constexpr Duration tiny_task = nanoseconds(400);

/// One task in this many is timed exactly, since that takes one more reading of the clock.
inline constexpr Index tasks_per_sample = 16;

/// The limit for the other tasks, whose time includes taking them from the queue.
inline constexpr Duration tiny_task_with_fetch = microseconds(3);

/// How long a worker owns the stream after each sample. It must last until the next sample, and it
/// is how long the stream may have no owner if this one meets a long task.
inline constexpr Duration tiny_task_ownership = microseconds(40);

/// How long the other workers sleep before they check the ownership again. It bounds the delay of
/// a request that needs one of them.
inline constexpr Duration tiny_task_sleep = microseconds(100);

/// How long the owner backs off from an empty queue: about one transfer of a cache line for each
/// task of its streak, so that a short burst is hardly delayed, and never more than about a tile.
inline constexpr Duration back_off_per_task = nanoseconds(250);
inline constexpr Duration longest_back_off = microseconds(25);

// Sharing a core with other threads

/// How often a spinning worker yields. It loses nothing by it, and a caller may need the core.
inline constexpr Duration idle_yield_interval = microseconds(10);

/// How often a busy thread yields when a more urgent caller may have woken on its core. A yield
/// takes under a microsecond.
inline constexpr Duration busy_yield_interval = microseconds(40);

/// The same before any such caller has been seen, so that a program with one priority pays next to
/// nothing, and the first urgent call still does not wait for the kernel's tick.
inline constexpr Duration rare_yield_interval = microseconds(400);

// Cores that other programs keep busy (contention.hpp)

/// A core that has had no heartbeat for this long has been running something else. It is more than
/// `rare_yield_interval` plus a tile.
inline constexpr Duration heartbeat_gap = microseconds(600);

/// How often a busy thread asks the kernel whether it has been switched out. That is a system call,
/// so it is much rarer than a tile, but it is still several times in each tick of the kernel.
inline constexpr Duration loss_sample_interval = microseconds(500);

/// Time that a thread loses on a core adds this many times its length to the core's loss score,
/// which drains during the rest of the time. So the score grows only while others take more than a
/// third of the core. A busy thread takes half or more.
inline constexpr int loss_weight = 2;

/// The most that a first wait counts for: a kernel tick. One wait alone must not prove contention.
inline constexpr Duration longest_loss = milliseconds(4);

/// The loss score at which a core is avoided. Beside a busy thread, it is reached in two ticks.
inline constexpr Duration score_to_avoid = milliseconds(12);

/// The loss score at which the workers compete for a core. That costs urgent work dearly, so the
/// bursts of kernel threads must not reach it.
inline constexpr Duration score_to_compete = milliseconds(48);

/// The highest loss score, and so how long it takes to forget a busy thread.
inline constexpr Duration max_loss_score = milliseconds(96);

/// How long the executor waits after avoiding a core before it judges the effect. Waits that were
/// already under way are reported within this time.
inline constexpr Duration avoidance_settling = 2 * longest_loss;

/// How long the workers compete before they try again to avoid a core. An attempt that fails halves
/// the executor's share for some ticks, so attempts must be rare.
inline constexpr Duration avoidance_retry = milliseconds(500);

/// Two threads of the executor are stacked on one core once they have alternated there this often.
/// Once is what any visit of a caller looks like.
inline constexpr int alternations_when_stacked = 2;

/// The least time between a worker's attempts to leave such a core. Each takes system calls.
inline constexpr Duration move_interval = microseconds(200);

/// How often an inactive worker reads the load of the cores. The kernel counts that in ticks of 10
/// ms, so a reading needs a few of them.
inline constexpr Duration load_interval = milliseconds(30);

/// An inactive worker comes back when no other is idle and one has been in a plain task for this
/// long, since an urgent request would have to wait for that task.
inline constexpr Duration long_task = milliseconds(2);

/// It also comes back when the others are busy but have left no heartbeat for this long, as in a
/// callback that blocks. That is longer than they would wait for a core.
inline constexpr Duration silent_worker = milliseconds(20);

/// It also comes back when the executor has been idle for this long, so that an idle process has no
/// thread that keeps waking.
inline constexpr Duration idle_executor = milliseconds(2000);

// Staying under a CPU quota (quota_pacer.hpp)

/// The share of the quota that the process uses in the long run. The rest covers the credit below,
/// and the time that the kernel hands to one CPU in advance and another then lacks.
inline constexpr double usable_quota = 0.86;

/// The debt that each level may run up before it pauses, as the part of a quota period that it
/// takes to drain. The steps between the levels are what a more urgent one can use without pausing.
inline constexpr PerPriority<double> quota_credit{.high = 0.08, .medium = 0.04, .low = 0.01};

/// Debt beyond this part of a period is forgiven. Only other threads can have caused it, and the
/// workers cannot make up for them.
inline constexpr double max_quota_debt = 0.2;

/// How often the pacer reads the process's CPU time, which is a system call. It is half of the
/// default quantum, so each turn sees a fresh figure.
inline constexpr Duration quota_sample_interval = microseconds(500);

// Less urgent housekeeping beside urgent work

/// How long less urgent stopped requests wait behind more urgent work, and how much time a worker
/// then spends completing them. A timeout is thereby reported even if the policy never gives its
/// level a turn, and urgent work loses 2% of a worker.
inline constexpr Duration longest_stopped_wait = milliseconds(1);
inline constexpr Duration stopped_slice = microseconds(20);

/// How many timers of one level are handled under one hold of the queue's lock, at some 50 ns each.
inline constexpr int timer_batch = 64;

/// How long cleanups wait for high-priority work to pause. After that they run between its tiles,
/// so that memory comes back under any load.
inline constexpr Duration longest_cleanup_wait = milliseconds(100);

}  // namespace weft::detail::tuning
