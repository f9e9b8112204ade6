// The scheduler's time constants, each with its reason. None of them affects a result.
#pragma once

#include <chrono>

#include "weft/platform/clock.hpp"

namespace weft::detail::tuning {

using std::chrono::microseconds;
using std::chrono::milliseconds;

// Waiting for tiles and for requests

/// How long a worker that has run out of tiles waits for more before it turns to less urgent work,
/// which would keep it away for a whole tile.
inline constexpr Duration wait_for_tiles = microseconds(5);

/// A thread that has waited this long for another's tile yields, since the other may have lost
/// its core to this very thread.
inline constexpr Duration stalled_tile = microseconds(50);

/// How long a thread that may not leave its request sleeps between two looks at it.
inline constexpr Duration nap = microseconds(100);

/// About how long a sleeping core takes to run a thread. A worker that may spin wakes that much
/// before a timed release.
inline constexpr Duration wake_up_time = microseconds(100);

// Sharing a core with other threads

/// How often a spinning worker yields. It loses nothing by it, and a caller may need the core.
inline constexpr Duration idle_yield_interval = microseconds(10);

/// How often a busy thread yields when a more urgent caller may have woken on its core. A yield
/// takes under a microsecond.
inline constexpr Duration busy_yield_interval = microseconds(40);

/// The same before any such caller has been seen, so that a program with one priority pays next to
/// nothing, and the first urgent call still does not wait for the kernel's tick.
inline constexpr Duration rare_yield_interval = microseconds(400);

// Cores that other programs keep busy

/// A core on which no thread of the executor has shown itself for this long has been running
/// something else. It is more than `rare_yield_interval` and a tile.
inline constexpr Duration heartbeat_gap = microseconds(600);

/// How often a busy thread asks the kernel whether it has been switched out.
inline constexpr Duration loss_sample_interval = microseconds(500);

/// Time that a thread loses on a core runs up a debt of this many times its length, and the debt
/// drains during the rest of the time. So it grows only while others take more than a third of the
/// core. A busy thread takes half or more.
inline constexpr int loss_weight = 2;

/// The most that a first wait counts for: a kernel tick. One wait alone must not prove contention.
inline constexpr Duration longest_loss = milliseconds(4);

/// The debt at which a core is ceded, which takes two ticks beside a busy thread.
inline constexpr Duration debt_to_cede = milliseconds(12);

/// The debt at which the workers compete for a core. That costs urgent work dearly, so the bursts
/// of kernel threads must not reach it.
inline constexpr Duration debt_to_compete = milliseconds(48);

/// The most debt that a core keeps, and so how long it takes to forget a busy thread.
inline constexpr Duration deepest_debt = milliseconds(96);

/// How long the workers compete before they try again to cede a core.
inline constexpr Duration ceding_retry = milliseconds(500);

/// How often a worker tries to get away from a core that it shares with another, at most.
inline constexpr Duration move_interval = microseconds(200);

/// How often a worker that stands by looks at the load of the cores. The kernel tells it in ticks
/// of 10 ms.
inline constexpr Duration load_interval = milliseconds(30);

/// A worker stops standing by when another has been in a plain task for this long.
inline constexpr Duration long_task = milliseconds(2);

/// It also does when the others are busy but have left no heartbeat for this long, as in a callback
/// that blocks. That is more than they wait for a core.
inline constexpr Duration silent_worker = milliseconds(20);

/// And it does when the executor has been idle for this long, so that it stops waking.
inline constexpr Duration idle_executor = milliseconds(2000);

// Less urgent housekeeping beside urgent work

/// How long the endings of less urgent requests wait behind more urgent work, and how much time
/// they then get. A timeout is thereby reported even if the policy never gives its level a turn.
inline constexpr Duration ending_patience = milliseconds(1);
inline constexpr Duration ending_slice = microseconds(20);

/// How many timers of one level are handled under one hold of the queue's lock, at some 50 ns each.
inline constexpr int timer_batch = 64;

/// How long cleanups wait for high-priority work to pause. After that they run between its tiles,
/// so that memory comes back under any load.
inline constexpr Duration cleanup_patience = milliseconds(100);

}  // namespace weft::detail::tuning
