// One thread's part in sharing its core: it yields to callers, and measures what it loses to
// others.
//
// The kernel may leave a thread that has just woken waiting for milliseconds behind a busy worker,
// so a thread that runs tiles yields every few of them. Each time it also leaves a heartbeat, and
// now and then it asks the kernel whether it was kept waiting. contention.hpp says what follows.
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
  TimePoint offer_core(TimePoint now) noexcept {
    beat(now);
    if (shared_->is_yield_costly(cpu_, now)) {
      occupy();
      return now;
    }
    yield_core();
    now = Clock::now();
    beat(now);
    occupy();
    return now;
  }

  /// Looks whether another thread of the executor has been on this core since the last call.
  void occupy() noexcept {
    const bool alternates = shared_->occupy(cpu_, this);
    is_shared_ = is_shared_ || alternates;
    alternations_ = alternates ? alternations_ + 1 : 0;
  }

  /// Call before the thread sleeps or goes back to its own program.
  void vacate() noexcept {
    if (last_beat_ != TimePoint{}) shared_->vacate(cpu_, this);
  }

  /// Call when a worker has woken.
  void arrive(TimePoint now) noexcept {
    cpu_ = current_cpu();
    alternations_ = shared_->is_occupied(cpu_, now) ? 2 : 0;
    last_beat_ = now;
    sampled_ = {};  // The next heartbeat starts a sample that has no sleep in it.
  }

  /// Whether the kernel has put this thread on the same core as another of the executor's. It does
  /// so even while a core is idle, above all in virtual machines, and may take 10 ms to undo that.
  [[nodiscard]] bool is_stacked() const noexcept {
    return alternations_ >= 2 && last_beat_ >= next_move_ && shared_->is_enabled();
  }

  /// Moves to a core that is neither used nor known to be contended, if there is one. Returns the
  /// time afterwards.
  TimePoint spread_out(TimePoint now) noexcept {
    alternations_ = 0;
    next_move_ = now + tuning::move_interval;
    const CpuSet allowed = CpuSet::of_this_thread();
    const std::optional<unsigned> cpu = shared_->free_cpu(cpu_, allowed, now);
    if (!cpu) return now;
    // Claim it first, so that the other thread does not follow.
    vacate();
    shared_->occupy(*cpu, this);
    shared_->beat(*cpu, now);
    move_to_cpu(*cpu);
    cpu_ = *cpu;
    // The move counts as sleep. If a busy thread is here after all, it had better have its time
    // slice now, while this one holds no tile.
    take_sample(Clock::now());
    return offer_core(Clock::now());
  }

  /// Shows that the thread is at work, without yielding.
  void beat(TimePoint now) noexcept {
    const Duration silence = now - shared_->last_beat(cpu_);
    if (silence > tuning::heartbeat_gap) silence_ += silence;
    if (now >= sampled_ + tuning::loss_sample_interval) take_sample(now);
    cpu_ = current_cpu();
    shared_->beat(cpu_, now);
    last_beat_ = now;
  }

  [[nodiscard]] TimePoint last_beat() const noexcept { return last_beat_; }

  /// Whether a worker should leave its job, to stand by or to spread out.
  [[nodiscard]] bool wants_other_core() const noexcept {
    return shared_->needs_standby() || is_stacked();
  }

 private:
  void take_sample(TimePoint now) noexcept {
    const Duration length = now - std::exchange(sampled_, now);
    const ContextSwitches before = std::exchange(switches_, ContextSwitches::of_this_thread());
    const Duration silence = std::exchange(silence_, {});
    const bool is_shared = std::exchange(is_shared_, false);
    // Time asleep is no loss. Nor is time that a hypervisor took, which causes no context switch.
    if (switches_.voluntary != before.voluntary || switches_.involuntary == before.involuntary)
      return;
    // Short visits of other threads are what the yields are for. But a core that is shared with
    // another thread of the executor is a loss too: the kernel has found no other for it.
    if (silence == Duration::zero() && !is_shared) return;
    const Duration lost = std::min(time_off_core(now), length);
    const Duration foreign = std::min(lost, silence);
    shared_->report(cpu_, is_shared ? lost : foreign, foreign, now);
  }

  /// Since the last call. It tells a wait from a long tile. Reading a thread's CPU clock makes the
  /// kernel check its time slice, and perhaps end it early, so this is called only on suspicion.
  Duration time_off_core(TimePoint now) noexcept {
    const TimePoint off_core = now - thread_cpu_time();
    return off_core - std::exchange(off_core_, off_core);
  }

  Contention* shared_;
  unsigned cpu_ = 0;  ///< Of the last heartbeat.
  TimePoint last_beat_;
  int alternations_ = 0;  ///< How many turns in a row have followed one of another thread.
  TimePoint next_move_;

  TimePoint off_core_;  ///< The clock less the CPU time, when that was last read.
  TimePoint sampled_;
  ContextSwitches switches_{.voluntary = -1};
  // Since the sample:
  Duration silence_{};      ///< How long the core went without any thread's heartbeat.
  bool is_shared_ = false;  ///< Whether another thread of the executor has yielded on it.
};

}  // namespace weft::detail
