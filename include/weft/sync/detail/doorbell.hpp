// Lets a reader in one process sleep until a writer in another has published something. It holds no
// lock, so a peer that dies or scribbles on it can cause only a needless or a late wake-up.
//
// The writer publishes and then looks for listeners; a reader starts to listen and then looks once
// more. Both steps modify `listeners_`, so whichever is later acquires the earlier: either the
// writer sees the listener, or the reader sees what was published.
#pragma once

#include <atomic>
#include <cstdint>

#include "weft/core/detail/aligned_buffer.hpp"
#include "weft/platform/detail/futex.hpp"

namespace weft::detail {

/// Lives in shared memory, and is all zero at first.
class alignas(cache_line) Doorbell {
 public:
  /// Call after publishing. It makes no system call unless somebody listens, and says whether
  /// anybody did.
  bool ring() noexcept {
    if (listeners_.fetch_add(0) == 0) return false;
    interrupt();
    return true;
  }

  /// Wakes all who sleep here, whether they listen or not.
  void interrupt() noexcept {
    rings_.fetch_add(1);
    futex_wake(&rings_, all_waiters, FutexScope::shared_memory);
  }

  /// For a reader whose sleeping thread is needed only while its other threads do not poll.
  void set_listening(bool listening) noexcept { listeners_.exchange(listening ? 1 : 0); }

  /// Sleeps unless `ready()`, and returns that answer. It may wake for no reason.
  template <class Ready>
  bool sleep_unless(Ready ready, TimePoint until = never) {
    const std::uint32_t seen = rings_.load();  // pairs with the addition in `interrupt`
    if (ready()) return true;
    futex_wait(rings_, seen, until, FutexScope::shared_memory);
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
  FutexWord rings_;
};

}  // namespace weft::detail
