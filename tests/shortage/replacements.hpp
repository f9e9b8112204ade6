// Controls this program's `operator new` and `pthread_create`.
#pragma once

#include <atomic>

namespace weft::test {

/// Counts the uses of a resource, and denies those from `first_denied` to `last_denied`.
struct Ration {
  // Relaxed, so that it hides no race from ThreadSanitizer.
  bool denies() noexcept {
    constexpr auto relaxed = std::memory_order_relaxed;
    const long use = uses.fetch_add(1, relaxed);
    if (use < first_denied.load(relaxed) || use > last_denied.load(relaxed)) return false;
    denials.fetch_add(1, relaxed);
    return true;
  }

  std::atomic<long> uses{0};
  std::atomic<long> first_denied{0};
  std::atomic<long> last_denied{-1};
  std::atomic<long> denials{0};
};

extern Ration memory_ration;
extern Ration thread_ration;
extern std::atomic<long> live_blocks;

}  // namespace weft::test
