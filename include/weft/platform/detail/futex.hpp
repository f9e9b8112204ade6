// Sleeping on a word of memory until another thread or process changes it.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <limits>

#include "weft/platform/clock.hpp"

namespace weft::detail {

using FutexWord = std::atomic<std::uint32_t>;

/// Who may wait on a word. Waiter and waker must agree.
enum class FutexScope : std::uint8_t { process, shared_memory };

inline constexpr int all_waiters = std::numeric_limits<int>::max();

/// The numbers are those of <linux/futex.h>, which a system with musl may lack.
enum class FutexOperation : std::uint8_t { wake = 1, wait_bitset = 9 };

inline int futex_operation(FutexOperation operation, FutexScope scope) noexcept {
  constexpr int private_flag = 128;
  return static_cast<int>(operation) | (scope == FutexScope::process ? private_flag : 0);
}

/// Sleeps if `word` holds `expected`, until it is woken or `until` has come. It may also return for
/// no reason, so check the condition again.
inline void futex_wait(const FutexWord& word, std::uint32_t expected, TimePoint until = never,
                       FutexScope scope = FutexScope::process) noexcept {
  // SYS_futex takes two longs even where the C library's timespec has 64-bit seconds.
  using Long = decltype(syscall(0));
  struct {
    Long seconds;
    Long nanoseconds;
  } limit{};
  constexpr std::int64_t second = 1'000'000'000;
  const std::int64_t time =
      std::max<std::int64_t>(std::chrono::nanoseconds(until.time_since_epoch()).count(), 0);
  const bool limited = time / second < std::numeric_limits<std::int32_t>::max();
  if (limited) limit = {static_cast<Long>(time / second), static_cast<Long>(time % second)};
  // The bitset form takes an absolute time on CLOCK_MONOTONIC, which is steady_clock's.
  constexpr std::uint32_t any_waker = 0xffffffff;
  syscall(SYS_futex, &word, futex_operation(FutexOperation::wait_bitset, scope), expected,
          limited ? &limit : nullptr, nullptr, any_waker);
}

/// Wakes up to `count` threads that sleep on `word`. It reads nothing, so the word may be gone.
inline void futex_wake(const FutexWord* word, int count = all_waiters,
                       FutexScope scope = FutexScope::process) noexcept {
  syscall(SYS_futex, word, futex_operation(FutexOperation::wake, scope), count, nullptr, nullptr,
          0);
}

/// Sleeps until about `until`.
inline void sleep_until(TimePoint until) noexcept { futex_wait(FutexWord{0}, 0, until); }

/// Tells the core that this is a spin loop.
inline void cpu_relax() noexcept {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");  // `yield` does nothing on most cores
#elif defined(__arm__)
  asm volatile("yield");
#endif
}

}  // namespace weft::detail
