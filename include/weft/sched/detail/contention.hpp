// Tracks which of an executor's cores other programs keep busy, and decides how many to avoid.
//
// A worker that shares a core with a busy thread of another program is stopped for milliseconds at
// a time, perhaps in the middle of an urgent tile, and a caller that wakes on that core waits as
// long. No unprivileged program can prevent that, but it can keep away from such a core.
//
// Vocabulary:
// - A heartbeat is the time at which a thread of the executor last reported from a core, and that
//   thread is the core's occupant.
// - A loss is time for which a thread was ready to run but kept off its core. It is foreign if the
//   core went to a thread that is not the executor's.
// - A core's loss score grows with each loss and drains in between. A core with a high score of
//   foreign losses is contended.
//
// What happens beside a busy thread:
// 1. Each thread that runs tiles leaves heartbeats and reports its losses (contention_monitor.hpp).
// 2. When the losses on a core persist, the executor avoids one core: one worker becomes inactive.
//    The kernel then gives the busy thread and each remaining worker a core of its own, and leaves
//    them there.
// 3. A caller that submits from the busy thread's core is moved to a worker's core. It will wake
//    there next time too, and that worker yields to it within a tile.
// 4. The inactive worker watches the load, and goes back to work once the core is free
//    (inactive_worker.hpp).
//
// At most half of the workers become inactive, which is the fair share between two programs. If
// that is not enough, all of them compete as any threads do. They then stop yielding on contended
// cores, since a busy thread would take a whole time slice at each yield.
//
// This class reads no clock, so a test can replay any history to it.
#pragma once

#include <algorithm>
#include <atomic>
#include <optional>
#include <span>
#include <vector>

#include "weft/core/detail/aligned_buffer.hpp"
#include "weft/platform/detail/cpu_set.hpp"
#include "weft/sched/detail/tuning.hpp"
#include "weft/sync/detail/mutex.hpp"

namespace weft::detail {

/// Thread-safe. All that it holds is hints, so its atomics are relaxed and an update may be lost.
class Contention {
 public:
  /// `cpus` are those of the workers, and must outlive it. There is at least one.
  Contention(std::span<const unsigned> cpus, unsigned max_avoided)
      : cpus_(cpus), cores_(std::ranges::max(cpus) + 2), max_avoided_(max_avoided) {}

  /// @name Heartbeats and losses
  /// @{
  void record_heartbeat(unsigned cpu, TimePoint now) noexcept {
    core(cpu).heartbeat.store(now, relaxed);
  }

  [[nodiscard]] TimePoint last_heartbeat(unsigned cpu) const noexcept {
    return core(cpu).heartbeat.load(relaxed);
  }

  /// The latest heartbeat on any core.
  [[nodiscard]] TimePoint last_heartbeat() const noexcept {
    TimePoint last;
    for (const unsigned cpu : cpus_) last = std::max(last, last_heartbeat(cpu));
    return last;
  }

  /// Makes `thread` the occupant of `cpu`, and returns whether that was another thread before.
  bool occupy(unsigned cpu, const void* thread) noexcept {
    std::atomic<const void*>& occupant = core(cpu).occupant;
    const void* const before = occupant.load(relaxed);
    if (before != thread) occupant.store(thread, relaxed);
    return before != thread && before != nullptr;
  }

  /// `thread` stops running tiles.
  void vacate(unsigned cpu, const void* thread) noexcept {
    core(cpu).occupant.compare_exchange_strong(thread, nullptr, relaxed);
  }

  /// Whether a thread of the executor is at work on `cpu`.
  [[nodiscard]] bool is_occupied(unsigned cpu, TimePoint now) const noexcept {
    return core(cpu).occupant.load(relaxed) != nullptr &&
           last_heartbeat(cpu) > now - tuning::heartbeat_gap;
  }

  /// A thread has waited on `cpu` for `lost`, of which `foreign` went to threads that are not the
  /// executor's.
  void report(unsigned cpu, Duration lost, Duration foreign, TimePoint now) noexcept {
    Core& here = core(cpu);
    here.foreign_losses.add(foreign, now);
    here.losses.add(lost, now);
    if (is_allowed_.load(relaxed) && here.losses.at(now) > tuning::score_to_avoid) react(here, now);
  }

  /// Notes a busy thread on a core that the executor is not using.
  void mark_contended(unsigned cpu, TimePoint now) noexcept {
    core(cpu).foreign_losses.set(tuning::max_loss_score, now);
  }

  /// Whether yielding `cpu` is likely to hand it to a thread that keeps it for a time slice. While
  /// cores are avoided, the answer is no whatever the score: the kernel may since have swapped the
  /// busy thread and a worker.
  [[nodiscard]] bool is_yield_costly(unsigned cpu, TimePoint now) const noexcept {
    return core(cpu).foreign_losses.at(now) > tuning::score_to_compete && !is_avoiding_cores();
  }
  /// @}

  /// @name Choosing a core
  /// @{

  /// One of the `allowed` cores that is neither occupied nor known to be contended. It takes the
  /// next after `own`, which is likely to share its caches.
  [[nodiscard]] std::optional<unsigned> free_cpu(unsigned own, const CpuSet& allowed,
                                                 TimePoint now) const noexcept {
    const auto start = static_cast<std::size_t>(std::ranges::find(cpus_, own) - cpus_.begin());
    for (std::size_t step = 1; step <= cpus_.size(); ++step) {
      const unsigned cpu = cpus_[(start + step) % cpus_.size()];
      if (cpu != own && allowed.contains(cpu) && !is_occupied(cpu, now) &&
          !is_contended(cpu, now)) {
        return cpu;
      }
    }
    return std::nullopt;
  }

  /// A CPU on which a caller that is now on `own` would wake sooner, if there is one.
  [[nodiscard]] std::optional<unsigned> cpu_for_caller(unsigned own, TimePoint now) const noexcept {
    if (!is_avoiding_cores() || is_occupied(own, now)) return std::nullopt;
    std::optional<unsigned> occupied;
    std::size_t others = 0;
    for (const unsigned cpu : cpus_) {
      if (!is_occupied(cpu, now)) {
        ++others;
      } else if (!occupied) {
        occupied = cpu;
      }
    }
    // More unoccupied cores than avoided ones means that one is idle. The kernel wakes the caller
    // there by itself.
    return others <= avoided_cores() || is_contended(own, now) ? occupied : std::nullopt;
  }
  /// @}

  /// @name Avoiding busy cores
  /// @{

  /// Whether workers may choose their cores at all.
  [[nodiscard]] bool is_enabled() const noexcept { return max_avoided_ > 0; }

  /// Until this is called no core is avoided, because there is no urgent work to gain by it.
  void allow_avoiding() noexcept { is_allowed_.store(is_enabled(), relaxed); }

  [[nodiscard]] unsigned avoided_cores() const noexcept { return avoided_.load(relaxed); }
  [[nodiscard]] bool is_avoiding_cores() const noexcept { return avoided_cores() > 0; }
  [[nodiscard]] bool needs_inactive_worker() const noexcept {
    return inactive_.load(relaxed) < avoided_cores();
  }

  /// Returns true if the calling worker is to become inactive. It stays so until `try_reactivate`
  /// returns true.
  bool try_deactivate() noexcept {
    if (!needs_inactive_worker()) return false;
    const Lock lock(mutex_);
    if (!needs_inactive_worker()) return false;
    inactive_.fetch_add(1, relaxed);
    return true;
  }

  /// For an inactive worker: lowers the number of avoided cores to at most `max_avoided`. Returns
  /// true if the calling worker is to work again.
  bool try_reactivate(unsigned max_avoided) noexcept {
    const Lock lock(mutex_);
    WEFT_ASSERT(inactive_.load(relaxed) > 0);
    avoided_.store(std::min(avoided_cores(), max_avoided), relaxed);
    if (inactive_.load(relaxed) <= avoided_cores()) return false;
    inactive_.fetch_sub(1, relaxed);
    return true;
  }

  /// Has all workers work again, and avoids no core for `tuning::avoidance_retry`.
  void stop_avoiding(TimePoint now) noexcept {
    const Lock lock(mutex_);
    compete(now);
  }

  /// Has the inactive workers check whether they are needed.
  void wake_inactive() noexcept {
    wake_ups.fetch_add(1);
    futex_wake(&wake_ups);
  }

  /// Lives while a thread is in work that it cannot leave for an urgent request, such as a plain
  /// task. If that lasts long, the inactive workers must come back to take urgent requests.
  class NonPreemptibleScope {
   public:
    explicit NonPreemptibleScope(Contention& contention) noexcept
        : contention_(contention.is_avoiding_cores() ? &contention : nullptr) {
      if (contention_ != nullptr && contention_->non_preemptible_.fetch_add(1) == 0)
        contention_->wake_inactive();
    }

    NonPreemptibleScope(const NonPreemptibleScope&) = delete;
    NonPreemptibleScope& operator=(const NonPreemptibleScope&) = delete;

    ~NonPreemptibleScope() {
      if (contention_ != nullptr) contention_->non_preemptible_.fetch_sub(1);
    }

   private:
    Contention* contention_;
  };

  [[nodiscard]] bool has_non_preemptible_work() const noexcept {
    return non_preemptible_.load() > 0;
  }

  /// The inactive workers sleep on this.
  FutexWord wake_ups{0};
  /// @}

 private:
  static constexpr std::memory_order relaxed = std::memory_order_relaxed;

  /// A leaky bucket of lost time. It is stored as the time at which it will have drained, so it
  /// drains without being updated.
  class LossScore {
   public:
    [[nodiscard]] Duration at(TimePoint now) const noexcept { return drained_.load(relaxed) - now; }
    void set(Duration score, TimePoint now) noexcept { drained_.store(now + score, relaxed); }

    void add(Duration lost, TimePoint now) noexcept {
      if (lost <= Duration::zero()) return;
      const Duration before = std::max(at(now - lost), Duration::zero());
      // One long wait might be an accident, so it counts only up to the score that the core already
      // had, or `tuning::longest_loss` if that is more.
      const Duration counted = std::min(lost, std::max(before, tuning::longest_loss));
      set(std::min(before + counted * tuning::loss_weight, tuning::max_loss_score), now);
    }

   private:
    std::atomic<TimePoint> drained_{};
  };

  struct alignas(cache_line) Core {
    std::atomic<TimePoint> heartbeat{};
    std::atomic<const void*> occupant{nullptr};
    LossScore losses;
    LossScore foreign_losses;
  };

  /// The last record is for callers on CPUs beyond those of the workers.
  Core& core(unsigned cpu) noexcept {
    return cores_[std::min<std::size_t>(cpu, cores_.size() - 1)];
  }
  [[nodiscard]] const Core& core(unsigned cpu) const noexcept {
    return cores_[std::min<std::size_t>(cpu, cores_.size() - 1)];
  }

  [[nodiscard]] bool is_contended(unsigned cpu, TimePoint now) const noexcept {
    return core(cpu).foreign_losses.at(now) > tuning::score_to_avoid;
  }

  /// Called when the losses on a core persist. It avoids one more core, if the limit allows that
  /// and some core is uncontended. Otherwise it stops avoiding any, if the losses are severe.
  void react(Core& here, TimePoint now) noexcept {
    const Lock lock(mutex_);
    if (now < next_change_) return;
    const auto is_clear = [&](unsigned cpu) { return !is_contended(cpu, now); };
    if (avoided_cores() < max_avoided_ && std::ranges::any_of(cpus_, is_clear)) {
      avoided_.fetch_add(1, relaxed);
      // Start afresh, since losses from before the change say nothing of whether it has helped.
      for (Core& each : cores_) each.losses.set({}, now);
      next_change_ = now + tuning::avoidance_settling;
    } else if (is_avoiding_cores() && here.losses.at(now) > tuning::score_to_compete) {
      compete(now);
    }
  }

  void compete(TimePoint now) noexcept {
    avoided_.store(0, relaxed);
    next_change_ = now + tuning::avoidance_retry;
    wake_inactive();
  }

  std::span<const unsigned> cpus_;
  std::vector<Core> cores_;
  unsigned max_avoided_;
  std::atomic<bool> is_allowed_{false};
  std::atomic<unsigned> non_preemptible_{0};

  Mutex mutex_;  ///< For changes to the members below.
  std::atomic<unsigned> avoided_{0};
  std::atomic<unsigned> inactive_{0};
  TimePoint next_change_;  ///< `react` does nothing before this time.
};

}  // namespace weft::detail
