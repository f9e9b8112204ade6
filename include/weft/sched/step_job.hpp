// A job that is a sequence of steps, each a range of independent tiles or a job of its own.
//
// Nobody waits between steps: whoever finishes a step's last tile holds the baton and opens the
// next. Steps of one tile run back to back under the baton and touch no shared state. A wider step
// is dealt out to lanes; a worker takes from the front of its own lane, so that it keeps to the
// same rows from step to step, and then from the back of the others.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <optional>
#include <utility>

#include "weft/sched/job.hpp"

namespace weft {

class StepJob : public Job {
 public:
  /// The most tiles that one step may have.
  static constexpr Index max_tiles = 0x7fffffff;

  void begin(unsigned workers) noexcept override {
    workers_ = workers;
    lane_count_ = std::clamp(workers, 1U, max_lanes);
    for (unsigned i = 0; i < lane_count_; ++i) lanes_[i].range.store(0, std::memory_order_relaxed);
    visitors_.store(0, std::memory_order_relaxed);
    failed_.store(false, std::memory_order_relaxed);
    baton_.store(true, std::memory_order_relaxed);
  }

  Progress advance(Worker& worker) noexcept override {
    for (;;) {
      std::optional<Progress> reason;
      if (const auto tile = claim(worker.lane())) {
        reason = run_tiles(*tile, worker);
      } else if (enter_nested()) {
        reason = visit_nested(worker);
      } else if (baton_.load(std::memory_order_relaxed) &&
                 baton_.exchange(false, std::memory_order_acquire)) {  // pairs with `pass_baton`
        reason = lead(worker);
      } else {
        reason = Progress::starved;
      }
      if (reason) return *reason;
    }
  }

  /// An override calls this too. Returns the first failure, if the run was not cut short.
  Status end(Status status) noexcept override {
    if (nested_ != nullptr) std::exchange(nested_, nullptr)->end(status);
    Status failure = std::exchange(failure_, {});
    return status.ok() ? failure : status;
  }

 protected:
  /// The default, with neither tiles nor a nested job, says that the job is finished.
  struct Step {
    Index tiles = 0;
    /// For a step of one tile: if it is known to be short, the clock need not be read after it.
    std::chrono::nanoseconds duration = clock_interval;
    Job* nested = nullptr;  ///< Run to its end in place of tiles. Its failure fails this job.
  };

  /// Called when every tile of the previous step is done, by one worker at a time.
  virtual Step next_step() noexcept = 0;

  /// Runs one tile of the step that `next_step` last returned.
  virtual void run_tile(Index tile, Worker& worker) noexcept = 0;

  /// Ends the job after the current step. Any tile may call it; the first failure is kept.
  void fail(Status status) noexcept {
    if (!failed_.exchange(true, std::memory_order_relaxed)) failure_ = std::move(status);
  }

 private:
  static constexpr unsigned max_lanes = 8;
  static constexpr std::chrono::nanoseconds clock_interval{10'000};
  static constexpr std::uint32_t nested_is_open = 1;
  static constexpr std::uint32_t one_visitor = 2;

  /// The unclaimed tiles: the first in the low half of the word, one past the last in the high
  /// half. It needs no step number, because a claim that succeeds is a claim in the current step.
  struct alignas(detail::cache_line) Lane {
    std::atomic<std::uint64_t> range{0};
  };

  std::optional<Index> claim(unsigned home) noexcept {
    for (unsigned i = 0; i < lane_count_; ++i) {
      auto& range = lanes_[(home + i) % lane_count_].range;
      std::uint64_t seen = range.load(std::memory_order_relaxed);
      while ((seen & 0xffffffffU) < (seen >> 32)) {
        const std::uint64_t rest = i == 0 ? seen + 1 : seen - (std::uint64_t{1} << 32);
        // Pairs with the release in `deal`.
        if (range.compare_exchange_weak(seen, rest, std::memory_order_acquire,
                                        std::memory_order_relaxed)) {
          return static_cast<Index>(i == 0 ? seen & 0xffffffffU : rest >> 32);
        }
      }
    }
    return std::nullopt;
  }

  /// Runs `first` and whatever else it can claim in the same step.
  std::optional<Progress> run_tiles(Index first, Worker& worker) noexcept {
    Index done = 0;
    bool leaving = false;
    for (std::optional<Index> tile = first; tile; ++done) {
      run_tile(*tile, worker);
      leaving = worker.should_yield();
      tile = leaving ? std::nullopt : claim(worker.lane());
    }
    // Each worker releases its tiles' results here, and the last one acquires them all.
    if (unfinished_.fetch_sub(done, std::memory_order_acq_rel) == done) {
      return leaving ? pass_baton() : lead(worker);
    }
    return leaving ? std::optional(Progress::yielded) : std::nullopt;
  }

  bool enter_nested() noexcept {
    std::uint32_t seen = visitors_.load(std::memory_order_relaxed);
    while ((seen & nested_is_open) != 0) {
      // Pairs with the release in `lead`.
      if (visitors_.compare_exchange_weak(seen, seen + one_visitor, std::memory_order_acquire,
                                          std::memory_order_relaxed)) {
        return true;
      }
    }
    return false;
  }

  std::optional<Progress> visit_nested(Worker& worker) noexcept {
    const Progress progress = nested_->advance(worker);
    if (progress == Progress::finished) {
      visitors_.fetch_and(~nested_is_open, std::memory_order_relaxed);
    }
    // Each visitor releases its work here, and the last to leave a finished job acquires it all.
    if (visitors_.fetch_sub(one_visitor, std::memory_order_acq_rel) != one_visitor) {
      return progress == Progress::yielded ? progress : Progress::starved;
    }
    if (Status status = std::exchange(nested_, nullptr)->end({}); !status.ok()) {
      fail(std::move(status));
    }
    return progress == Progress::yielded || worker.should_yield() ? pass_baton() : lead(worker);
  }

  /// With the baton: runs narrow steps until it has opened one for everybody, or must leave.
  std::optional<Progress> lead(Worker& worker) noexcept {
    for (std::chrono::nanoseconds unclocked{0};;) {
      const Step step = failed_.load(std::memory_order_relaxed) ? Step{} : next_step();
      if (step.nested != nullptr) {
        nested_ = step.nested;
        nested_->begin(workers_);
        visitors_.store(nested_is_open, std::memory_order_release);
        return std::nullopt;
      }
      if (step.tiles == 0) return Progress::finished;
      if (step.tiles > 1) {
        deal(step.tiles);
        worker.announce(step.tiles - 1);
        return std::nullopt;
      }
      run_tile(0, worker);
      unclocked += step.duration;
      if (unclocked >= clock_interval || worker.is_wanted_elsewhere()) {
        if (worker.should_yield()) return pass_baton();
        unclocked = {};
      }
    }
  }

  void deal(Index tiles) noexcept {
    unfinished_.store(tiles, std::memory_order_relaxed);
    const auto bound = [&](unsigned lane) {
      return static_cast<std::uint64_t>(tiles) * lane / lane_count_;
    };
    // Empty lanes are left alone: once the last tile is dealt, the next step may open at any time.
    for (unsigned lane = 0; lane < lane_count_; ++lane) {
      if (bound(lane) == bound(lane + 1)) continue;
      lanes_[lane].range.store(bound(lane) | (bound(lane + 1) << 32), std::memory_order_release);
    }
  }

  Progress pass_baton() noexcept {
    baton_.store(true, std::memory_order_release);
    return Progress::yielded;
  }

  std::array<Lane, max_lanes> lanes_;
  alignas(detail::cache_line) std::atomic<Index> unfinished_{0};
  alignas(detail::cache_line) std::atomic<bool> baton_{false};
  std::atomic<bool> failed_{false};
  std::atomic<std::uint32_t> visitors_{0};  ///< Workers inside the nested job, and the open bit.
  unsigned workers_ = 1;
  unsigned lane_count_ = 1;
  Job* nested_ = nullptr;
  Status failure_;
};

}  // namespace weft
