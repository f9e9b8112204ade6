// What an executor knows of the other threads that want its cores, and how many cores it has ceded
// to them.
//
// A worker that shares a core with a busy thread of another program is stopped for milliseconds at
// a time, perhaps in the middle of an urgent tile, and a caller that wakes on that core waits as
// long. No unprivileged program can prevent that. It can keep away from such a core, though:
//
// 1. Each thread that runs tiles leaves a heartbeat on its core, and reports the time that it loses
//    to other threads (contention_monitor.hpp).
// 2. When the losses on a core persist, the executor cedes a core: one worker stands by. The kernel
//    then gives the busy thread and each remaining worker a core of its own, and leaves them there.
// 3. A caller that submits from a ceded core is moved to a worker's core. It will wake there next
//    time too, and that worker yields to it within a tile.
// 4. The worker that stands by watches the load, and takes the core back once it is free
//    (standby.hpp).
//
// At most half of the workers stand by, which is the fair share between two programs. If that is
// not enough, all of them compete as any threads do. They then stop yielding on contended cores,
// since a busy thread would take a whole time slice at each yield.
//
// This class reads no clock, so tests can play any history to it.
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
  Contention(std::span<const unsigned> cpus, unsigned most_ceded)
      : cpus_(cpus), cores_(std::ranges::max(cpus) + 2), most_ceded_(most_ceded) {}

  /// @name Heartbeats and losses
  /// @{
  void beat(unsigned cpu, TimePoint now) noexcept { core(cpu).heartbeat.store(now, relaxed); }

  [[nodiscard]] TimePoint last_beat(unsigned cpu) const noexcept {
    return core(cpu).heartbeat.load(relaxed);
  }

  /// The latest heartbeat on any core.
  [[nodiscard]] TimePoint last_beat() const noexcept {
    TimePoint last;
    for (const unsigned cpu : cpus_) last = std::max(last, last_beat(cpu));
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
           last_beat(cpu) > now - tuning::heartbeat_gap;
  }

  /// A thread has waited on `cpu` for `lost`, of which `foreign` went to threads that are not the
  /// executor's.
  void report(unsigned cpu, Duration lost, Duration foreign, TimePoint now) noexcept {
    Core& here = core(cpu);
    here.foreign_losses.add(foreign, now);
    here.losses.add(lost, now);
    if (wanted_.load(relaxed) && here.losses.at(now) > tuning::debt_to_cede) react(here, now);
  }

  /// Notes a busy thread on a core that the executor is not using.
  void mark_contended(unsigned cpu, TimePoint now) noexcept {
    core(cpu).foreign_losses.set(tuning::deepest_debt, now);
  }

  /// Whether a yield on `cpu` is likely to go to a thread that keeps the core. While cores are
  /// ceded it is not, whatever was seen there: the kernel may have swapped that thread and a
  /// worker.
  [[nodiscard]] bool is_yield_costly(unsigned cpu, TimePoint now) const noexcept {
    return core(cpu).foreign_losses.at(now) > tuning::debt_to_compete && !has_ceded();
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

  /// Where a caller that is on `own` would wake sooner, if anywhere.
  [[nodiscard]] std::optional<unsigned> cpu_for_caller(unsigned own, TimePoint now) const noexcept {
    if (!has_ceded() || is_occupied(own, now)) return std::nullopt;
    std::optional<unsigned> occupied;
    std::size_t others = 0;
    for (const unsigned cpu : cpus_) {
      if (!is_occupied(cpu, now)) {
        ++others;
      } else if (!occupied) {
        occupied = cpu;
      }
    }
    // If a core is idle, the kernel wakes the caller there.
    return others <= ceded() || is_contended(own, now) ? occupied : std::nullopt;
  }
  /// @}

  /// @name Ceding cores
  /// @{

  /// Whether workers may choose their cores at all.
  [[nodiscard]] bool is_enabled() const noexcept { return most_ceded_ > 0; }

  /// Until this is called no core is ceded, because there is no urgent work to gain by it.
  void allow_ceding() noexcept { wanted_.store(is_enabled(), relaxed); }

  [[nodiscard]] unsigned ceded() const noexcept { return ceded_.load(relaxed); }
  [[nodiscard]] bool has_ceded() const noexcept { return ceded() > 0; }
  [[nodiscard]] bool needs_standby() const noexcept { return standing_by_.load(relaxed) < ceded(); }

  /// Returns true if the calling worker is to stand by, which it then does until `try_return`.
  bool try_stand_by() noexcept {
    if (!needs_standby()) return false;
    const Lock lock(mutex_);
    if (!needs_standby()) return false;
    standing_by_.fetch_add(1, relaxed);
    return true;
  }

  /// Takes back all but `most_ceded` cores. Returns true if the calling worker is to work again.
  bool try_return(unsigned most_ceded) noexcept {
    const Lock lock(mutex_);
    ceded_.store(std::min(ceded(), most_ceded), relaxed);
    if (standing_by_.load(relaxed) <= ceded()) return false;
    standing_by_.fetch_sub(1, relaxed);
    return true;
  }

  /// Takes back all cores, and cedes none for a while.
  void stop_ceding(TimePoint now) noexcept {
    const Lock lock(mutex_);
    compete(now);
  }

  /// Has the workers that stand by look whether they are needed.
  void alert() noexcept {
    alerts.fetch_add(1);
    futex_wake(&alerts);
  }

  /// Lives while a thread is in work that it cannot leave for an urgent request, such as a plain
  /// task. If that lasts, the workers that stand by must return.
  class Commitment {
   public:
    explicit Commitment(Contention& contention) noexcept
        : contention_(contention.has_ceded() ? &contention : nullptr) {
      if (contention_ != nullptr && contention_->commitments_.fetch_add(1) == 0)
        contention_->alert();
    }

    Commitment(const Commitment&) = delete;
    Commitment& operator=(const Commitment&) = delete;

    ~Commitment() {
      if (contention_ != nullptr) contention_->commitments_.fetch_sub(1);
    }

   private:
    Contention* contention_;
  };

  [[nodiscard]] bool has_commitments() const noexcept { return commitments_.load() > 0; }

  /// The workers that stand by sleep on this.
  FutexWord alerts{0};
  /// @}

 private:
  static constexpr std::memory_order relaxed = std::memory_order_relaxed;

  /// A leaky bucket of lost time, kept as the time at which it will have drained.
  class Debt {
   public:
    [[nodiscard]] Duration at(TimePoint now) const noexcept { return drained_.load(relaxed) - now; }
    void set(Duration debt, TimePoint now) noexcept { drained_.store(now + debt, relaxed); }

    void add(Duration lost, TimePoint now) noexcept {
      if (lost <= Duration::zero()) return;
      const Duration before = std::max(at(now - lost), Duration::zero());
      const Duration counted = std::min(lost, std::max(before, tuning::longest_loss));
      set(std::min(before + counted * tuning::loss_weight, tuning::deepest_debt), now);
    }

   private:
    std::atomic<TimePoint> drained_{};
  };

  struct alignas(cache_line) Core {
    std::atomic<TimePoint> heartbeat{};
    std::atomic<const void*> occupant{nullptr};
    Debt losses;
    Debt foreign_losses;
  };

  /// The last record is for callers on CPUs beyond those of the workers.
  Core& core(unsigned cpu) noexcept {
    return cores_[std::min<std::size_t>(cpu, cores_.size() - 1)];
  }
  [[nodiscard]] const Core& core(unsigned cpu) const noexcept {
    return cores_[std::min<std::size_t>(cpu, cores_.size() - 1)];
  }

  [[nodiscard]] bool is_contended(unsigned cpu, TimePoint now) const noexcept {
    return core(cpu).foreign_losses.at(now) > tuning::debt_to_cede;
  }

  /// Cedes one more core if that can leave the other workers clear ones. Otherwise it gives up
  /// ceding, if the losses are grave.
  void react(Core& here, TimePoint now) noexcept {
    const Lock lock(mutex_);
    if (now < next_change_) return;
    const auto is_clear = [&](unsigned cpu) { return !is_contended(cpu, now); };
    if (ceded() < most_ceded_ && std::ranges::any_of(cpus_, is_clear)) {
      ceded_.fetch_add(1, relaxed);
      // Losses that are under way say nothing of whether this has helped.
      for (Core& each : cores_) each.losses.set({}, now);
      next_change_ = now + 2 * tuning::longest_loss;
    } else if (has_ceded() && here.losses.at(now) > tuning::debt_to_compete) {
      compete(now);
    }
  }

  void compete(TimePoint now) noexcept {
    ceded_.store(0, relaxed);
    next_change_ = now + tuning::ceding_retry;
    alert();
  }

  std::span<const unsigned> cpus_;
  std::vector<Core> cores_;
  unsigned most_ceded_;
  std::atomic<bool> wanted_{false};
  std::atomic<unsigned> commitments_{0};

  Mutex mutex_;  ///< For changes to the members below.
  std::atomic<unsigned> ceded_{0};
  std::atomic<unsigned> standing_by_{0};
  TimePoint next_change_;
};

}  // namespace weft::detail
