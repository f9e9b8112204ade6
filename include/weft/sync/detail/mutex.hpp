// A lock for sections of a few nanoseconds. It spins first, and sleeps if the holder has lost its
// core.
#pragma once

#include <atomic>
#include <cstdint>

#include "weft/core/detail/checks.hpp"
#include "weft/platform/detail/futex.hpp"

namespace weft::detail {

class Mutex {
 public:
  /// Pairs with the release in `unlock`.
  bool try_lock() noexcept {
    std::uint32_t expected = unlocked;
    return word_.compare_exchange_strong(expected, locked, std::memory_order_acquire);
  }

  void lock() noexcept {
    if (!try_lock()) lock_contended();
  }

  /// The next holder may destroy the lock before the wake-up. That is safe, because `futex_wake`
  /// does not read the word.
  void unlock() noexcept {
    WEFT_ASSERT(word_.load(std::memory_order_relaxed) != unlocked);
    if (word_.exchange(unlocked, std::memory_order_release) == awaited) futex_wake(&word_, 1);
  }

 private:
  static constexpr std::uint32_t unlocked = 0;
  static constexpr std::uint32_t locked = 1;
  static constexpr std::uint32_t awaited = 2;  ///< Locked, and a thread may be asleep on it.
  /// The pauses between tries double up to this many `cpu_relax`. Together they far outlast a
  /// critical section, so a lock that is still held then has a holder that has lost its core.
  static constexpr int longest_pause = 256;

  [[gnu::noinline]] void lock_contended() noexcept {
    for (int pause = 1; pause <= longest_pause; pause *= 2) {
      for (int i = 0; i < pause; ++i) cpu_relax();
      if (word_.load(std::memory_order_relaxed) == unlocked && try_lock()) return;
    }
    // Pairs with the release in `unlock`.
    while (word_.exchange(awaited, std::memory_order_acquire) != unlocked) {
      futex_wait(word_, awaited);
    }
  }

  FutexWord word_{unlocked};
};

/// `std::lock_guard`, without the cost of compiling <mutex>.
class Lock {
 public:
  explicit Lock(Mutex& mutex) noexcept : mutex_(&mutex) { mutex.lock(); }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() { mutex_->unlock(); }

 private:
  Mutex* mutex_;
};

}  // namespace weft::detail
