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
