// What a worker does while the executor avoids a core that another program keeps busy (see
// contention.hpp): it sleeps, and from time to time reads /proc/stat to see whether the core is
// free again.
//
// The rest of the scheduler counts an inactive worker as busy. So nobody wakes it for tiles, and no
// caller takes its place.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "weft/platform/detail/cpu_load.hpp"
#include "weft/sched/detail/executor_state.hpp"

namespace weft::detail {

class InactiveWorker {
 public:
  explicit InactiveWorker(ExecutorState& state)
      : state_(&state),
        contention_(&state.contention),
        loads_(contention_->is_enabled() ? std::ranges::max(state.cpus) + 1 : 0),
        earlier_loads_(loads_) {}

  /// Call it when `Contention::try_deactivate` has returned true. Returns when the worker is to
  /// work again.
  void run() noexcept {
    // Other workers take over the sources, the timers and whatever job this one has left.
    if (state_->sources.pause()) state_->dispatcher.wake_one();
    state_->dispatcher.refresh(Clock::now());
    read_cpu_loads(loads_);
    loads_read_ = last_wake_up_ = Clock::now();
    taken_before_ = contention_->avoided_cores();
    for (;;) {
      const std::uint32_t wake_ups = contention_->wake_ups.load();
      const TimePoint now = Clock::now();
      if (contention_->try_reactivate(cores_to_avoid(now))) break;
      // Sleep until the next reading of the loads. A wake-up may mean that another worker has begun
      // a plain task, so after one, check again when that task would count as long.
      TimePoint until = loads_read_ + tuning::load_interval;
      if (now < last_wake_up_ + tuning::long_task) until = last_wake_up_ + tuning::long_task;
      futex_wait(contention_->wake_ups, wake_ups, until);
      if (now >= last_wake_up_ + tuning::long_task && contention_->wake_ups.load() != wake_ups) {
        last_wake_up_ = Clock::now();
      }
    }
    state_->sources.resume();
  }

 private:
  /// An upper bound on how many cores there is still a reason to avoid.
  unsigned cores_to_avoid(TimePoint now) noexcept {
    if (state_->dispatcher.signals.any(Signals::closing)) return 0;
    if (now >= contention_->last_heartbeat() + tuning::idle_executor) return 0;
    if (are_others_stuck(now)) contention_->stop_avoiding(now);
    if (now < loads_read_ + tuning::load_interval) return state_->options.workers;

    // A busy thread that changes cores is missed for one interval. So unless a core was seen to be
    // idle, the count goes down only after two low readings.
    const Loads loads = measure(now);
    const unsigned taken = loads.idle > 0 ? loads.taken : std::max(loads.taken, taken_before_);
    taken_before_ = loads.taken;
    // If there are more CPUs than workers, that many can be busy at no cost to the executor.
    const auto spare = static_cast<unsigned>(state_->cpus.size()) - state_->options.workers;
    return taken - std::min(taken, spare);
  }

  /// Whether no other worker could take an urgent request.
  [[nodiscard]] bool are_others_stuck(TimePoint now) const noexcept {
    const Parking::Counts counts = state_->dispatcher.parking.counts();
    if (counts.sleepers + counts.spinners > 0 || now < last_wake_up_ + tuning::long_task)
      return false;
    return contention_->has_non_preemptible_work() ||
           now >= contention_->last_heartbeat() + tuning::silent_worker;
  }

  /// Of the cores that the executor has not used in the last interval, how many were mostly busy
  /// with other threads, and how many mostly idle.
  struct Loads {
    unsigned taken = 0;
    unsigned idle = 0;
  };

  Loads measure(TimePoint now) noexcept {
    std::ranges::copy(loads_, earlier_loads_.begin());
    read_cpu_loads(loads_);
    Loads counts;
    for (const unsigned cpu : state_->cpus) {
      if (contention_->last_heartbeat(cpu) > loads_read_) continue;
      const CpuLoad& before = earlier_loads_[cpu];
      const bool is_taken = loads_[cpu].busy - before.busy > loads_[cpu].idle - before.idle;
      if (is_taken) contention_->mark_contended(cpu, now);
      ++(is_taken ? counts.taken : counts.idle);
    }
    loads_read_ = now;
    return counts;
  }

  ExecutorState* state_;
  Contention* contention_;
  std::vector<CpuLoad> loads_;
  std::vector<CpuLoad> earlier_loads_;
  TimePoint loads_read_;
  TimePoint last_wake_up_;
  unsigned taken_before_ = 0;
};

}  // namespace weft::detail
