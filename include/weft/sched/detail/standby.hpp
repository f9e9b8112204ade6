// What a worker does while its core is ceded to another program (see contention.hpp): it sleeps,
// and from time to time looks whether that program is still busy.
//
// To the rest of the scheduler it counts as busy. So nobody wakes it for tiles, and no caller takes
// its place.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "weft/platform/detail/cpu_load.hpp"
#include "weft/sched/detail/workshop.hpp"

namespace weft::detail {

class Standby {
 public:
  explicit Standby(Workshop& shop)
      : shop_(&shop),
        contention_(&shop.contention),
        loads_(contention_->is_enabled() ? std::ranges::max(shop.cpus) + 1 : 0),
        earlier_loads_(loads_) {}

  /// Call it when `Contention::try_stand_by` has said so. Returns when the worker is to work again.
  void run() noexcept {
    // Other workers take over the sources, the timers and whatever job this one has left.
    if (shop_->sources.pause()) shop_->dispatcher.wake_one();
    shop_->dispatcher.review(Clock::now());
    read_cpu_loads(loads_);
    loads_read_ = last_alert_ = Clock::now();
    taken_before_ = contention_->ceded();
    for (;;) {
      const std::uint32_t alerts = contention_->alerts.load();
      const TimePoint now = Clock::now();
      if (contention_->try_return(cores_to_cede(now))) break;
      TimePoint until = loads_read_ + tuning::load_interval;
      if (now < last_alert_ + tuning::long_task) until = last_alert_ + tuning::long_task;
      futex_wait(contention_->alerts, alerts, until);
      if (now >= last_alert_ + tuning::long_task && contention_->alerts.load() != alerts) {
        last_alert_ = Clock::now();
      }
    }
    shop_->sources.resume();
  }

 private:
  /// The most that there is still a reason for.
  unsigned cores_to_cede(TimePoint now) noexcept {
    if (shop_->dispatcher.signals.any(Signals::closing)) return 0;
    if (now >= contention_->last_beat() + tuning::idle_executor) return 0;
    if (are_others_stuck(now)) contention_->stop_ceding(now);
    if (now < loads_read_ + tuning::load_interval) return shop_->options.workers;

    // A busy thread that has changed cores is missed in one interval, so it takes two to go.
    const Loads loads = measure(now);
    const unsigned taken = loads.idle > 0 ? loads.taken : std::max(loads.taken, taken_before_);
    taken_before_ = loads.taken;
    const auto spare = static_cast<unsigned>(shop_->cpus.size()) - shop_->options.workers;
    return taken - std::min(taken, spare);
  }

  /// Whether no other worker could take an urgent request.
  [[nodiscard]] bool are_others_stuck(TimePoint now) const noexcept {
    const Parking::Census census = shop_->dispatcher.parking.census();
    if (census.sleepers + census.spinners > 0 || now < last_alert_ + tuning::long_task)
      return false;
    return contention_->has_commitments() ||
           now >= contention_->last_beat() + tuning::silent_worker;
  }

  /// Counts the cores that the executor has not used in the last interval.
  struct Loads {
    unsigned taken = 0;
    unsigned idle = 0;
  };

  Loads measure(TimePoint now) noexcept {
    std::ranges::copy(loads_, earlier_loads_.begin());
    read_cpu_loads(loads_);
    Loads counts;
    for (const unsigned cpu : shop_->cpus) {
      if (contention_->last_beat(cpu) > loads_read_) continue;
      const CpuLoad& before = earlier_loads_[cpu];
      const bool is_taken = loads_[cpu].busy - before.busy > loads_[cpu].idle - before.idle;
      if (is_taken) contention_->mark_contended(cpu, now);
      ++(is_taken ? counts.taken : counts.idle);
    }
    loads_read_ = now;
    return counts;
  }

  Workshop* shop_;
  Contention* contention_;
  std::vector<CpuLoad> loads_;
  std::vector<CpuLoad> earlier_loads_;
  TimePoint loads_read_;
  TimePoint last_alert_;
  unsigned taken_before_ = 0;
};

}  // namespace weft::detail
