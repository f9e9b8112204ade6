// The base class of jobs that are a sequence of steps, such as an inference or a blocked GEMM. A
// derived class says what the next step is (`next_step`) and runs one tile of it (`run_tile`). This
// class hands the tiles to the workers, and keeps the steps in order.
//
// Vocabulary:
// - A step is a range of tiles that may run in any order, or else a nested job. It begins only when
//   all of the step before it is done.
// - The leader is the one worker that calls `next_step`. Whoever finishes a step's last tile
//   becomes the leader.
// - A lane is one worker's share of a step's tiles: a small work-stealing deque of tile numbers.
//
// A worker in `advance` repeats the first of these that is possible:
// 1. It claims a tile from the front of its own lane, or steals one from the back of another.
// 2. It enters the nested job, if the current step is one.
// 3. It becomes the leader, if the job has just begun or the last leader had to yield.
// 4. It leaves as starved. The leader announces the next step's tiles, which brings it back.
//
// There is no barrier, because a worker that waited at one could not turn to urgent work. Lanes
// keep a worker on the same rows from step to step, so that its inputs are in its own cache. The
// leader runs steps of a single tile itself, back to back and without writing to shared state,
// because a streaming model has hundreds of steps of about a microsecond.
//
// tests/spin/step_job.pml models the protocol.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <optional>
#include <utility>

#include "weft/sched/detail/tuning.hpp"
#include "weft/sched/job.hpp"

namespace weft {

/// A job that is a sequence of steps, each a range of independent tiles or a job of its own.
class StepJob : public Job {
 public:
  /// The most tiles that one step may have.
  static constexpr Index max_tiles = 0x7fffffff;

  void begin(unsigned workers) noexcept override {
    workers_ = workers;
    lane_count_ = std::clamp(workers, 1U, max_lanes);
    for (unsigned i = 0; i < lane_count_; ++i) lanes_[i].range.store(0, std::memory_order_relaxed);
    nested_state_.store(0, std::memory_order_relaxed);
    failed_.store(false, std::memory_order_relaxed);
    needs_leader_.store(true, std::memory_order_relaxed);
  }

  Progress advance(Worker& worker) noexcept override {
    for (;;) {
      std::optional<Progress> reason;
      if (const auto tile = claim(worker.lane())) {
        reason = run_tiles(*tile, worker);
      } else if (enter_nested()) {
        reason = run_nested(worker);
      } else if (needs_leader_.load(std::memory_order_relaxed) &&
                 needs_leader_.exchange(false,
                                        std::memory_order_acquire)) {  // pairs with `give_up_lead`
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
    std::chrono::nanoseconds duration = detail::tuning::clock_read_interval;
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
  /// Each lane takes a cache line in every job, and a worker that finds no tile reads them all.
  /// With more workers than this, they share lanes.
  static constexpr unsigned max_lanes = 8;
  // `nested_state_` has one flag, and above it the number of workers inside the nested job.
  static constexpr std::uint32_t nested_is_open = 1;
  static constexpr std::uint32_t one_nested_worker = 2;

  /// The unclaimed tiles: the first in the low half of the word, and one past the last in the high
  /// half. The word needs no step number. Even if the same value has come back in a later step, a
  /// compare-and-swap that succeeds has claimed a real tile of the current one.
  struct alignas(detail::cache_line) Lane {
    std::atomic<std::uint64_t> range{0};
  };

  /// Takes the first tile of the lane `home`, or else the last tile of another lane.
  std::optional<Index> claim(unsigned home) noexcept {
    for (unsigned i = 0; i < lane_count_; ++i) {
      auto& range = lanes_[(home + i) % lane_count_].range;
      std::uint64_t seen = range.load(std::memory_order_relaxed);
      while ((seen & 0xffffffffU) < (seen >> 32)) {
        const std::uint64_t rest = i == 0 ? seen + 1 : seen - (std::uint64_t{1} << 32);
        // Pairs with the release in `distribute`.
        if (range.compare_exchange_weak(seen, rest, std::memory_order_acquire,
                                        std::memory_order_relaxed)) {
          return static_cast<Index>(i == 0 ? seen & 0xffffffffU : rest >> 32);
        }
      }
    }
    return std::nullopt;
  }

  /// Runs `first` and whatever else it can claim in the same step. Like `run_nested` and `lead`, it
  /// returns a reason to leave the job, or nothing if `advance` should look for more work.
  std::optional<Progress> run_tiles(Index first, Worker& worker) noexcept {
    Index done = 0;
    bool leaving = false;
    for (std::optional<Index> tile = first; tile; ++done) {
      run_tile(*tile, worker);
      leaving = worker.should_yield();
      tile = leaving ? std::nullopt : claim(worker.lane());
    }
    // Each worker releases its tiles' results here, and the last one acquires them all.
    const Index unfinished = unfinished_.fetch_sub(done, std::memory_order_acq_rel);
    WEFT_ASSERT(unfinished >= done);
    if (unfinished == done) return leaving ? give_up_lead() : lead(worker);
    return leaving ? std::optional(Progress::yielded) : std::nullopt;
  }

  /// Counts this worker as inside the nested job, if there is one that has yet to finish.
  bool enter_nested() noexcept {
    std::uint32_t seen = nested_state_.load(std::memory_order_relaxed);
    while ((seen & nested_is_open) != 0) {
      // Pairs with the release in `lead`.
      if (nested_state_.compare_exchange_weak(seen, seen + one_nested_worker,
                                              std::memory_order_acquire,
                                              std::memory_order_relaxed)) {
        return true;
      }
    }
    return false;
  }

  /// Runs tiles of the nested job. The last worker to leave it finished ends it, and becomes the
  /// leader.
  std::optional<Progress> run_nested(Worker& worker) noexcept {
    const Progress progress = nested_->advance(worker);
    if (progress == Progress::finished) {
      nested_state_.fetch_and(~nested_is_open, std::memory_order_relaxed);
    }
    // Each worker releases its results here, and the last to leave a finished job acquires them
    // all.
    if (nested_state_.fetch_sub(one_nested_worker, std::memory_order_acq_rel) !=
        one_nested_worker) {
      return progress == Progress::yielded ? progress : Progress::starved;
    }
    if (Status status = std::exchange(nested_, nullptr)->end({}); !status.ok()) {
      fail(std::move(status));
    }
    return progress == Progress::yielded || worker.should_yield() ? give_up_lead() : lead(worker);
  }

  /// For the leader. Runs steps of one tile until it comes to a step that others can share, the job
  /// is finished, or it must yield.
  std::optional<Progress> lead(Worker& worker) noexcept {
    for (std::chrono::nanoseconds since_clock_read{0};;) {
      const Step step = failed_.load(std::memory_order_relaxed) ? Step{} : next_step();
      WEFT_ASSERT(step.tiles >= 0 && step.tiles <= max_tiles);
      if (step.nested != nullptr) {
        nested_ = step.nested;
        nested_->begin(workers_);
        nested_state_.store(nested_is_open, std::memory_order_release);
        return std::nullopt;
      }
      if (step.tiles == 0) return Progress::finished;
      if (step.tiles > 1) {
        distribute(step.tiles);
        worker.announce(step.tiles - 1);
        return std::nullopt;
      }
      run_tile(0, worker);
      since_clock_read += step.duration;
      if (since_clock_read >= detail::tuning::clock_read_interval || worker.is_wanted_elsewhere()) {
        if (worker.should_yield()) return give_up_lead();
        since_clock_read = {};
      }
    }
  }

  /// Divides the tiles of a new step evenly between the lanes.
  void distribute(Index tiles) noexcept {
    unfinished_.store(tiles, std::memory_order_relaxed);
    const auto bound = [&](unsigned lane) {
      return static_cast<std::uint64_t>(tiles) * lane / lane_count_;
    };
    // Lanes that get no tile must not be written. Once the last tile is published, other workers
    // may finish this step and distribute the next, which a late store would overwrite.
    for (unsigned lane = 0; lane < lane_count_; ++lane) {
      if (bound(lane) == bound(lane + 1)) continue;
      lanes_[lane].range.store(bound(lane) | (bound(lane + 1) << 32), std::memory_order_release);
    }
  }

  /// For a leader that must yield. The next worker that finds no tile takes over.
  Progress give_up_lead() noexcept {
    WEFT_ASSERT(!needs_leader_.load(std::memory_order_relaxed));
    needs_leader_.store(true, std::memory_order_release);
    return Progress::yielded;
  }

  std::array<Lane, max_lanes> lanes_;
  alignas(detail::cache_line) std::atomic<Index> unfinished_{0};
  alignas(detail::cache_line) std::atomic<bool> needs_leader_{false};
  std::atomic<bool> failed_{false};
  std::atomic<std::uint32_t> nested_state_{0};
  unsigned workers_ = 1;
  unsigned lane_count_ = 1;
  Job* nested_ = nullptr;
  Status failure_;
};

}  // namespace weft
