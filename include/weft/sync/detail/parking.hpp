// Where idle workers sleep, and the count of who is awake.
//
// A worker is busy, spinning or asleep. Whoever adds work first publishes it and then reads the
// census; a worker first enters the census as asleep and then looks for work once more. All of that
// is sequentially consistent, so one of the two sees the other. Nobody is woken while a worker
// spins, so a spinner that takes work must wake the next. tests/spin/parking.pml models this.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <vector>

#include "weft/core/detail/aligned_buffer.hpp"
#include "weft/platform/detail/futex.hpp"
#include "weft/sync/detail/mutex.hpp"

namespace weft::detail {

class Parking {
  using Word = std::uint64_t;
  static constexpr Word one_spinner = 1;
  static constexpr Word one_sleeper = Word{1} << 16;
  static constexpr Word one_guest = Word{1} << 32;

 public:
  struct Census {
    unsigned spinners;
    unsigned sleepers;
    unsigned guests;  ///< Other threads that run tiles, each in the place of a sleeper.

    [[nodiscard]] bool all_idle_sleep() const noexcept { return sleepers > 0 && spinners == 0; }
    [[nodiscard]] bool is_overfull() const noexcept { return guests > sleepers; }
    /// Whether more threads have work than there are workers.
    [[nodiscard]] bool is_crowded() const noexcept { return guests > sleepers + spinners; }
  };

  explicit Parking(unsigned workers) : beds_(workers), spare_worker_(workers - 1) {
    sleepers_.reserve(workers);
  }

  [[nodiscard]] Census census() const noexcept { return decode(census_.load()); }

  void begin_spinning() noexcept { census_.fetch_add(one_spinner); }
  void end_spinning() noexcept { census_.fetch_sub(one_spinner); }
  Census add_guest() noexcept { return decode(census_.fetch_add(one_guest) + one_guest); }
  void remove_guest() noexcept { census_.fetch_sub(one_guest); }

  /// The worker that is least likely to be awake.
  [[nodiscard]] unsigned spare_worker() const noexcept {
    return spare_worker_.load(std::memory_order_relaxed);
  }

  /// When a sleeper will wake by itself.
  [[nodiscard]] TimePoint alarm() const noexcept { return alarm_.load(); }

  /// Puts a spinning worker to sleep until `wake_by()`, which it asks once it counts as asleep:
  /// `TimePoint{}` says that there is work. One sleeper also keeps the time, and wakes
  /// `early` before `next_alarm`. Returns, as a spinner, whether another thread woke it.
  template <class WakeBy>
  bool sleep(unsigned worker, const std::atomic<TimePoint>& next_alarm, Duration early,
             WakeBy wake_by) noexcept {
    FutexWord& bed = beds_[worker].word;
    TimePoint until = never;
    {
      const Lock lock(mutex_);
      bed.store(asleep, std::memory_order_relaxed);
      if (sleepers_.empty()) spare_worker_.store(worker, std::memory_order_relaxed);
      sleepers_.push_back(worker);
      census_.fetch_add(one_sleeper - one_spinner);
      if (const TimePoint due = next_alarm.load(); due < alarm()) {
        alarm_.store(due);
        timekeeper_ = worker;
        until = due - early;
      }
    }
    until = std::min(until, wake_by());
    if (until > TimePoint{}) futex_wait(bed, asleep, until);
    const Lock lock(mutex_);
    if (bed.load(std::memory_order_relaxed) != asleep) return true;
    rise(worker);
    return false;
  }

  /// Wakes the worker that fell asleep last, whose caches are warmest. It counts as spinning at
  /// once, so that the next submission does not wake another.
  [[gnu::noinline]] void wake_one() noexcept {
    const FutexWord* bed = nullptr;
    {
      const Lock lock(mutex_);
      if (sleepers_.empty()) return;
      bed = &beds_[sleepers_.back()].word;
      rise(sleepers_.back());
    }
    futex_wake(bed, 1);
  }

 private:
  static constexpr std::uint32_t asleep = 1;

  struct Bed {
    FutexWord word{0};
  };

  static Census decode(Word word) noexcept {
    return {static_cast<std::uint16_t>(word), static_cast<std::uint16_t>(word / one_sleeper),
            static_cast<unsigned>(word / one_guest)};
  }

  void rise(unsigned worker) noexcept {
    std::erase(sleepers_, worker);
    if (timekeeper_ == worker) alarm_.store(never);
    beds_[worker].word.store(0, std::memory_order_relaxed);
    census_.fetch_sub(one_sleeper - one_spinner);
  }

  Mutex mutex_;
  std::vector<Bed> beds_;
  std::vector<unsigned> sleepers_;
  unsigned timekeeper_ = 0;
  alignas(cache_line) std::atomic<Word> census_{0};
  std::atomic<TimePoint> alarm_{never};
  std::atomic<unsigned> spare_worker_;
};

}  // namespace weft::detail
