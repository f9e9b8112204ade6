// An event count in shared memory: it lets a reader in one process sleep until a writer in another
// has published something. It holds no lock, so a peer that dies or overwrites it can cause only a
// needless or a late wake-up.
//
// A listener is a reader that wants to be woken. While there is none, as when the reader is
// polling, the writer makes no system call.
//
// The writer publishes and then looks for listeners. A reader starts to listen and then looks for
// data once more. Both steps modify `listeners_`, so whichever is later acquires the earlier:
// either the writer sees the listener, or the reader sees what was published.
#pragma once

#include <atomic>
#include <cstdint>

#include "weft/core/detail/aligned_buffer.hpp"
#include "weft/platform/detail/futex.hpp"

namespace weft::detail {

/// Lives in shared memory, and is all zero at first.
class alignas(cache_line) SharedEvent {
 public:
  /// Call it after publishing. It wakes the sleepers if anybody listens, and returns whether so.
  bool notify() noexcept {
    // Adding 0 makes this a read-modify-write, which the ordering above relies on.
    if (listeners_.fetch_add(0) == 0) return false;
    wake_all();
    return true;
  }

  /// Wakes all who sleep here, whether they listen or not.
  void wake_all() noexcept {
    notifications_.fetch_add(1);
    futex_wake(&notifications_, all_waiters, FutexScope::shared_memory);
  }

  /// For a reader that has one thread in `sleep_unless`, which needs waking only while the reader's
  /// other threads are not polling.
  void set_listening(bool listening) noexcept { listeners_.exchange(listening ? 1 : 0); }

  /// Sleeps unless `ready()`, and returns that answer. It may wake for no reason.
  template <class Ready>
  bool sleep_unless(Ready ready, TimePoint until = never) {
    const std::uint32_t seen = notifications_.load();  // pairs with the addition in `wake_all`
    if (ready()) return true;
    futex_wait(notifications_, seen, until, FutexScope::shared_memory);
    return false;
  }

  /// The same, and listens meanwhile. Any number of threads may.
  template <class Ready>
  bool listen_unless(Ready ready, TimePoint until) {
    listeners_.fetch_add(1);
    const bool was_ready = sleep_unless(ready, until);
    listeners_.fetch_sub(1);
    return was_ready;
  }

 private:
  std::atomic<std::uint32_t> listeners_;
  FutexWord notifications_;
};

}  // namespace weft::detail
