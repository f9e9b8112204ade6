// Where idle workers sleep, and the counts of how many are spinning and asleep.
//
// A worker is busy, spinning or asleep. An idle one calls `begin_spinning`, then `sleep` any number
// of times, and `end_spinning` when it has found work. Callers are counted too: these are threads
// of the application that run their own job, each in the place of an idle worker.
//
// Whoever adds work first publishes it and then reads the counts. A worker first counts itself as
// asleep and then looks for work once more. All of that is sequentially consistent, so one of the
// two sees the other, and no wake-up is lost. Nobody is woken while a worker spins, so a spinner
// that takes work must wake the next.
//
// There is no timer thread. Instead one sleeper, the timekeeper, sleeps with a timeout for the
// earliest timer.
//
// tests/spin/parking.pml models this.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <vector>

#include "weft/core/detail/aligned_buffer.hpp"
#include "weft/core/detail/checks.hpp"
#include "weft/platform/detail/futex.hpp"
#include "weft/sync/detail/mutex.hpp"

namespace weft::detail {

class Parking {
  // The three counts share one word, so that one load sees them all at the same moment.
  using Word = std::uint64_t;
  static constexpr Word one_spinner = 1;
  static constexpr Word one_sleeper = Word{1} << 16;
  static constexpr Word one_caller = Word{1} << 32;

 public:
  struct Counts {
    unsigned spinners;
    unsigned sleepers;
    unsigned callers;

    /// Whether new work would go unnoticed by the idle workers unless one is woken.
    [[nodiscard]] bool are_all_idle_asleep() const noexcept {
      return sleepers > 0 && spinners == 0;
    }
    /// Whether more threads are awake than there are workers, so that a spinner should sleep.
    [[nodiscard]] bool has_too_many_awake() const noexcept { return callers > sleepers; }
    /// Whether more threads have work than there are workers.
    [[nodiscard]] bool has_too_many_busy() const noexcept { return callers > sleepers + spinners; }
  };

  explicit Parking(unsigned workers) : slots_(workers), spare_worker_(workers - 1) {
    sleepers_.reserve(workers);
  }

  [[nodiscard]] Counts counts() const noexcept { return decode(counts_.load()); }

  void begin_spinning() noexcept { counts_.fetch_add(one_spinner); }
  void end_spinning() noexcept { counts_.fetch_sub(one_spinner); }
  Counts add_caller() noexcept { return decode(counts_.fetch_add(one_caller) + one_caller); }
  void remove_caller() noexcept { counts_.fetch_sub(one_caller); }

  /// The worker that is least likely to be awake. A caller takes over its lane.
  [[nodiscard]] unsigned spare_worker() const noexcept {
    return spare_worker_.load(std::memory_order_relaxed);
  }

  /// The time of the timer for which the timekeeper will wake, or `never`.
  [[nodiscard]] TimePoint alarm() const noexcept { return alarm_.load(); }

  /// Puts a spinning worker to sleep, until it is woken or the time that `wake_by()` returns. That
  /// is called once the worker counts as asleep, and is its last look for work: `TimePoint{}` means
  /// that there is some. If no sleeper will wake for `next_alarm`, this one does so, `early` before
  /// it.
  ///
  /// On return the worker counts as spinning again. The result says whether another thread woke it.
  template <class WakeBy>
  bool sleep(unsigned worker, const std::atomic<TimePoint>& next_alarm, Duration early,
             WakeBy wake_by) noexcept {
    FutexWord& futex = slots_[worker].word;
    TimePoint until = never;
    {
      const Lock lock(mutex_);
      WEFT_ASSERT(counts().spinners > 0 && futex.load(std::memory_order_relaxed) != asleep);
      futex.store(asleep, std::memory_order_relaxed);
      if (sleepers_.empty()) spare_worker_.store(worker, std::memory_order_relaxed);
      sleepers_.push_back(worker);
      counts_.fetch_add(one_sleeper - one_spinner);
      if (const TimePoint due = next_alarm.load(); due < alarm()) {
        alarm_.store(due);
        timekeeper_ = worker;
        until = due - early;
      }
    }
    until = std::min(until, wake_by());
    if (until > TimePoint{}) futex_wait(futex, asleep, until);
    const Lock lock(mutex_);
    if (futex.load(std::memory_order_relaxed) != asleep) return true;
    mark_awake(worker);
    return false;
  }

  /// Wakes the worker that fell asleep last, whose caches are warmest. It counts as spinning at
  /// once, so that the next submission does not wake another.
  [[gnu::noinline]] void wake_one() noexcept {
    const FutexWord* futex = nullptr;
    {
      const Lock lock(mutex_);
      if (sleepers_.empty()) return;
      futex = &slots_[sleepers_.back()].word;
      mark_awake(sleepers_.back());
    }
    futex_wake(futex, 1);
  }

 private:
  static constexpr std::uint32_t asleep = 1;

  struct SleepSlot {
    FutexWord word{0};
  };

  static Counts decode(Word word) noexcept {
    return {static_cast<std::uint16_t>(word), static_cast<std::uint16_t>(word / one_sleeper),
            static_cast<unsigned>(word / one_caller)};
  }

  /// Turns a sleeper into a spinner. The lock is held.
  void mark_awake(unsigned worker) noexcept {
    WEFT_ASSERT(slots_[worker].word.load(std::memory_order_relaxed) == asleep);
    std::erase(sleepers_, worker);
    if (timekeeper_ == worker) alarm_.store(never);
    slots_[worker].word.store(0, std::memory_order_relaxed);
    counts_.fetch_sub(one_sleeper - one_spinner);
  }

  Mutex mutex_;
  std::vector<SleepSlot> slots_;
  std::vector<unsigned> sleepers_;
  unsigned timekeeper_ = 0;
  alignas(cache_line) std::atomic<Word> counts_{0};
  std::atomic<TimePoint> alarm_{never};
  std::atomic<unsigned> spare_worker_;
};

}  // namespace weft::detail
