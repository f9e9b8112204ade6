// One thread's part in sharing its core: it yields to callers, and measures the time that it loses
// to other threads. contention.hpp has the vocabulary, and says what follows from a loss.
//
// The kernel may leave a thread that has just woken waiting for milliseconds behind a busy worker,
// so a thread that runs tiles calls `yield_cpu` every few of them. Each time it leaves a heartbeat.
// A long gap between the heartbeats on a core means that something else ran there, or merely that a
// tile was long. To tell which, the thread asks the kernel for its context switches and its CPU
// time.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "weft/platform/detail/cpu_set.hpp"
#include "weft/platform/detail/cpu_time.hpp"
#include "weft/platform/thread.hpp"
#include "weft/sched/detail/contention.hpp"

namespace weft::detail {

class ContentionMonitor {
 public:
  explicit ContentionMonitor(Contention& shared) noexcept : shared_(&shared) {}

  /// Lets other threads on this core run first, unless one of them would keep it. Returns the time
  /// afterwards.
  TimePoint yield_cpu(TimePoint now) noexcept {
    record_heartbeat(now);
    if (shared_->is_yield_costly(cpu_, now)) {
      occupy();
      return now;
    }
    yield_core();
    now = Clock::now();
    record_heartbeat(now);
    occupy();
    return now;
  }

  /// Registers this thread as the core's occupant, and notes whether another thread of the executor
  /// has been on the core since the last call.
  void occupy() noexcept {
    const bool alternates = shared_->occupy(cpu_, this);
    is_shared_ = is_shared_ || alternates;
    alternations_ = alternates ? alternations_ + 1 : 0;
  }

  /// Call before the thread sleeps or goes back to its own program.
  void vacate() noexcept {
    if (last_heartbeat_ != TimePoint{}) shared_->vacate(cpu_, this);
  }

  /// Call when a worker has woken.
  void note_wake_up(TimePoint now) noexcept {
    cpu_ = current_cpu();
    alternations_ = shared_->is_occupied(cpu_, now) ? tuning::alternations_when_stacked : 0;
    last_heartbeat_ = now;
    sampled_ = {};  // The next heartbeat starts a sample that has no sleep in it.
  }

  /// Whether the kernel has put this thread on the same core as another of the executor's. It does
  /// so even while a core is idle, above all in virtual machines, and may take 10 ms to undo that.
  [[nodiscard]] bool is_stacked() const noexcept {
    return alternations_ >= tuning::alternations_when_stacked && last_heartbeat_ >= next_move_ &&
           shared_->is_enabled();
  }

  /// Moves to a core that is neither used nor known to be contended, if there is one. Returns the
  /// time afterwards.
  TimePoint move_to_free_cpu(TimePoint now) noexcept {
    alternations_ = 0;
    next_move_ = now + tuning::move_interval;
    const CpuSet allowed = CpuSet::of_this_thread();
    const std::optional<unsigned> cpu = shared_->free_cpu(cpu_, allowed, now);
    if (!cpu) return now;
    // Claim it first, so that the other thread does not follow.
    vacate();
    shared_->occupy(*cpu, this);
    shared_->record_heartbeat(*cpu, now);
    move_to_cpu(*cpu);
    cpu_ = *cpu;
    // The kernel counts the move as a voluntary context switch, so start a new sample. Then yield:
    // if a busy thread is here after all, it had better take its time slice while this one holds no
    // tile.
    take_sample(Clock::now());
    return yield_cpu(Clock::now());
  }

  /// Shows that the thread is at work, without yielding.
  void record_heartbeat(TimePoint now) noexcept {
    const Duration gap = now - shared_->last_heartbeat(cpu_);
    if (gap > tuning::heartbeat_gap) gaps_ += gap;
    if (now >= sampled_ + tuning::loss_sample_interval) take_sample(now);
    cpu_ = current_cpu();
    shared_->record_heartbeat(cpu_, now);
    last_heartbeat_ = now;
  }

  [[nodiscard]] TimePoint last_heartbeat() const noexcept { return last_heartbeat_; }

  /// Whether a worker should leave its job, to become inactive or to move to a free CPU.
  [[nodiscard]] bool wants_other_core() const noexcept {
    return shared_->needs_inactive_worker() || is_stacked();
  }

 private:
  /// Reports the time that this thread has lost since the last sample, if it has lost any.
  void take_sample(TimePoint now) noexcept {
    const Duration length = now - std::exchange(sampled_, now);
    const ContextSwitches before = std::exchange(switches_, ContextSwitches::of_this_thread());
    const Duration gap = std::exchange(gaps_, {});
    const bool is_shared = std::exchange(is_shared_, false);
    // Time asleep is no loss. Nor is time that a hypervisor took, which causes no context switch.
    if (switches_.voluntary != before.voluntary || switches_.involuntary == before.involuntary)
      return;
    // Brief interruptions are what the yields are for, and are no loss. But sharing the core with
    // another thread of the executor is one, since it means that the kernel has found no other
    // core.
    if (gap == Duration::zero() && !is_shared) return;
    const Duration lost = std::min(time_off_core(now), length);
    const Duration foreign = std::min(lost, gap);
    shared_->report(cpu_, is_shared ? lost : foreign, foreign, now);
  }

  /// How long this thread was not running, since the last call. Reading a thread's CPU clock makes
  /// the kernel check its time slice, and perhaps end it early, so this is called only when a loss
  /// is likely.
  Duration time_off_core(TimePoint now) noexcept {
    const TimePoint off_core = now - thread_cpu_time();
    return off_core - std::exchange(off_core_, off_core);
  }

  Contention* shared_;
  unsigned cpu_ = 0;  ///< Where it left its last heartbeat.
  TimePoint last_heartbeat_;
  /// How many calls of `occupy` in a row have found that another thread had been on the core.
  int alternations_ = 0;
  TimePoint next_move_;

  TimePoint off_core_;  ///< The clock less the CPU time, when that was last read.
  TimePoint sampled_;
  ContextSwitches switches_{.voluntary = -1};
  // Since the sample:
  Duration gaps_{};         ///< How long the core went without any thread's heartbeat.
  bool is_shared_ = false;  ///< Whether another thread of the executor has yielded on it.
};

}  // namespace weft::detail
