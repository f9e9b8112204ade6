// A loop whose iterations are shared between the workers, and which yields to more urgent work.
//
// The loop is a job (`LoopJob`) whose tiles are ranges of iterations, claimed from one atomic
// counter. If the caller gives a grain, every tile has that size. Otherwise nothing is known of
// what an iteration costs, so each worker finds out as it goes:
//
// 1. It starts with a tile of one or two iterations, and times it.
// 2. It sizes each further tile to last `tuning::loop_tile_time` at the speed of the one before.
// 3. Iterations may suddenly become costly, so it runs a tile in slices and reads the processor's
//    tick counter after each. If the tile is overdue, the worker hands the rest of it back
//    (detail/returned_ranges.hpp) and starts again from one iteration.
//
// A very short loop is over before another worker could join it, and announcing its tiles would
// only slow it down. So `parallel_for` remembers whether the same loop was brief the last time, and
// if so it announces nothing until the loop has outlasted `tuning::brief_loop`.
#pragma once

#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstdint>
#include <memory>
#include <utility>

#include "weft/platform/detail/float_mode.hpp"
#include "weft/sched/detail/returned_ranges.hpp"
#include "weft/sched/detail/tuning.hpp"
#include "weft/sched/executor_base.hpp"
#include "weft/sync/detail/recycler.hpp"

namespace weft {

/// The iterations 0 to `count - 1`. Any integer converts to one.
struct LoopRange {
  // NOLINTNEXTLINE(google-explicit-constructor): a count alone is a range.
  constexpr LoopRange(std::integral auto iterations) noexcept
      : count(static_cast<Index>(iterations)) {}

  [[nodiscard]] constexpr LoopRange with_grain(Index iterations) const noexcept {
    LoopRange range = *this;
    range.grain = iterations;
    return range;
  }

  Index count;
  /// Iterations in a tile. With 0, tiles are sized as the loop runs to last about 20 µs, and the
  /// time is checked every 64 iterations, in case they have become costly. For iterations of under
  /// a nanosecond, a grain of your own saves those checks.
  Index grain = 0;
};

/// `body(i)` does one iteration, or `body(begin, end)` those from `begin` to before `end`. Many
/// threads call it at once, in the floating-point mode of the thread that submitted the loop.
template <class Body>
concept LoopBody = std::invocable<Body&, Index> || std::invocable<Body&, Index, Index>;

namespace detail {

template <LoopBody Body>
void run_iterations(Body& body, Index begin, Index end) {
  if constexpr (std::invocable<Body&, Index, Index>) {
    body(begin, end);
  } else {
    for (Index i = begin; i < end; ++i) body(i);
  }
}

class LoopJob final : public Job {
 public:
  /// Set by the caller: announce no tiles until the loop has outlasted `tuning::brief_loop`.
  bool expect_brief = false;
  /// Set by the run: whether the first worker's last tile suggests that the whole loop is brief.
  bool seemed_brief = false;

  template <LoopBody Body>
  void assign(LoopRange range, Body body) {
    range_ = range;
    float_mode_ = read_float_mode();
    body_ = [own = std::move(body)](Index begin, Index end) mutable {
      run_iterations(own, begin, end);
    };
  }

  void recycle() noexcept { body_.reset(); }

  void begin(unsigned workers) noexcept override {
    // Every worker gets a few tiles, in case later iterations cost more.
    largest_tile_ = range_.count / (2 * Index{workers});
    is_alone_ = workers == 1;
    next_.store(0, std::memory_order_relaxed);
    left_.store(range_.count, std::memory_order_relaxed);
    failed_.store(false, std::memory_order_relaxed);
    returned_.clear();
    if (range_.count < 0 || range_.grain < 0) {
      fail({StatusCode::invalid, "a loop's count and grain must not be negative"});
    }
  }

  Progress advance(Worker& worker) noexcept override {
    if (range_.count == 0 || failed_.load(std::memory_order_relaxed)) return Progress::finished;
    const FloatModeGuard mode(float_mode_);
    Index done = 0;
    const Progress progress =
        range_.grain > 0 ? run_fixed_tiles(worker, done) : run_timed_tiles(worker, done);
    // Relaxed is enough: the request's `RunState` orders all iterations before the end of the run.
    const bool last = done > 0 && left_.fetch_sub(done, std::memory_order_relaxed) == done;
    return last || failed_.load(std::memory_order_relaxed) ? Progress::finished : progress;
  }

  Status end(Status status) noexcept override {
    return failure_.ok() ? status : std::exchange(failure_, {});
  }

 private:
  /// Runs `slice` and adds its size to `done`. Returns false if the loop has finished or failed.
  bool run(Iterations slice, Index& done) noexcept {
    try {
      body_(slice.first, slice.end);
    } catch (...) {
      fail(Status::from_current_exception());
    }
    done += slice.size();
    return done < range_.count && !failed_.load(std::memory_order_relaxed);
  }

  Progress run_fixed_tiles(Worker& worker, Index& done) noexcept {
    for (;;) {
      const Iterations tile = claim(range_.grain);
      if (tile.first == 0) worker.announce((range_.count - 1) / range_.grain);
      if (tile.empty() || !run(tile, done) || tile.end == range_.count) return Progress::starved;
      if (worker.should_yield()) return Progress::yielded;
    }
  }

  /// Runs tiles that it sizes by their time, as the top of this file describes.
  Progress run_timed_tiles(Worker& worker, Index& done) noexcept {
    Iterations tile = next_tile(expect_brief ? 2 : 1, worker);
    // The worker that claims iteration 0 is the one that announces the rest, unless it keeps quiet
    // because the loop is expected to be brief.
    const bool opens = tile.first == 0 && !tile.empty();
    bool quiet = opens && expect_brief;
    if (opens && !quiet) worker.announce(range_.count - 1);
    // A loop that fits into this one tile reads no clock at all.
    const TimePoint entered = tile.size() < range_.count ? Clock::now() : TimePoint{};
    TimePoint now = entered;
    TimePoint asked = entered;
    Pace pace{.ended = tile.size() < range_.count ? read_ticks() : 0};
    while (!tile.empty()) {
      const Index planned_end = tile.end;
      const Index slice = quiet ? tuning::longest_brief_loop_slice : tuning::longest_loop_slice;
      if (!run_in_slices(tile, slice, pace, worker, done)) break;
      if (tile.end == range_.count && returned_.empty()) break;
      const TimePoint before = std::exchange(now, Clock::now());
      if (quiet && now - entered >= tuning::brief_loop) {
        quiet = false;
        worker.announce(range_.count - tile.end);
      }
      if (now - asked >= tuning::loop_yield_interval || worker.is_wanted_elsewhere()) {
        asked = now;
        if (worker.should_yield()) return Progress::yielded;
      }
      const Duration took = now - before;
      if (opens) seemed_brief = took < tuning::brief_loop / (range_.count / tile.size());
      // After an overdue tile, the mean speed says little of what comes next.
      tile = next_tile(tile.end < planned_end ? 1 : next_size(tile.size(), took), worker);
    }
    return Progress::starved;
  }

  /// How long a worker's last tile took, by `read_ticks`.
  struct Pace {
    std::uint64_t ticks = 0;
    Index iterations = 1;
    std::uint64_t ended = 0;

    /// The ticks after which a tile of `size` iterations is overdue.
    [[nodiscard]] std::uint64_t limit_for(Index size) const noexcept {
      return tuning::loop_overdue_factor * (ticks + 1) * static_cast<std::uint64_t>(size) /
             static_cast<std::uint64_t>(iterations);
    }
  };

  /// Runs `tile` in slices until it is done or overdue. The rest of an overdue tile is handed back,
  /// and `tile` is shortened to the part that ran. Returns false if the loop has finished or
  /// failed.
  bool run_in_slices(Iterations& tile, Index slice, Pace& pace, Worker& worker,
                     Index& done) noexcept {
    const std::uint64_t limit = pace.limit_for(tile.size());
    const std::uint64_t start = pace.ended;
    Iterations rest = tile;
    do {
      if (!run(rest.split(slice), done)) return false;
      pace.ended = read_ticks();
    } while (!rest.empty() && (pace.ended - start <= limit || !hand_back(rest, worker)));
    tile.end = rest.first;
    pace.ticks = pace.ended - start;
    pace.iterations = tile.size();
    return true;
  }

  /// Takes up to `size` iterations, from those that were handed back if there are any. It returns
  /// more only if there is no room to hand the surplus back again.
  Iterations next_tile(Index size, Worker& worker) noexcept {
    Iterations rest = returned_.take();
    if (rest.empty()) return claim(size);
    const Iterations tile = rest.split(size);
    return rest.empty() || hand_back(rest, worker) ? tile : Iterations{tile.first, rest.end};
  }

  /// Offers claimed iterations to all workers again. Returns false if there is no room for them.
  bool hand_back(Iterations rest, Worker& worker) noexcept {
    // With a single worker, a range that is already there directly follows `rest`. Joining the two
    // keeps the iterations in order.
    if (is_alone_ && !returned_.empty()) rest.end = returned_.take().end;
    if (!returned_.put(rest)) return false;
    worker.announce(rest.size());
    return true;
  }

  Iterations claim(Index size) noexcept {
    Index first = next_.load(std::memory_order_relaxed);
    while (first < range_.count) {
      const Index end = first + std::min(size, range_.count - first);
      if (next_.compare_exchange_weak(first, end, std::memory_order_relaxed)) return {first, end};
    }
    return {first, first};
  }

  /// The size of the next tile, given that the last had `size` iterations and lasted `took`.
  [[nodiscard]] Index next_size(Index size, Duration took) const noexcept {
    const Index timed = took <= tuning::loop_tile_time / tuning::loop_tile_growth
                            ? size * tuning::loop_tile_growth
                            : size * tuning::loop_tile_time / took;
    return std::max<Index>(std::min(timed, largest_tile_), 1);
  }

  void fail(Status status) noexcept {
    if (!failed_.exchange(true, std::memory_order_relaxed)) failure_ = std::move(status);
  }

  UniqueFunction<Index, Index> body_;
  LoopRange range_ = 0;
  Index largest_tile_ = 1;
  bool is_alone_ = false;
  FloatMode float_mode_ = 0;
  Status failure_;
  std::atomic<bool> failed_{false};
  alignas(cache_line) std::atomic<Index> next_{0};  ///< The first unclaimed iteration.
  std::atomic<Index> left_{0};  ///< Iterations that no worker has reported as done.
  ReturnedRanges returned_;
};

template <LoopBody Body>
std::shared_ptr<Job> make_loop_job(ExecutorBase& executor, LoopRange range, Body body) {
  auto job = attachment<Recycler<LoopJob>>(executor).acquire();
  job->assign(range, std::move(body));
  return job;
}

}  // namespace detail

/// Runs a loop and waits for it, as `ExecutorBase::run` does. The first exception from `body` stops
/// the loop and becomes its status.
template <LoopBody Body>
Result parallel_for(ExecutorBase& executor, LoopRange range, Body&& body,
                    const RequestOptions& options = {}) {
  detail::LoopJob job;
  job.assign(range, [&body](Index begin, Index end) { detail::run_iterations(body, begin, end); });
  // Each lambda has a type of its own, so this remembers the last run of this very loop.
  static thread_local bool was_brief = false;
  job.expect_brief = was_brief;
  Result result = executor.run(job, options);
  was_brief = job.expect_brief ? result.run_time() < detail::tuning::brief_loop : job.seemed_brief;
  return result;
}

/// Queues a loop. `body` is stored as a `Task` is, until the request's last handle has gone.
template <LoopBody Body>
Request submit_parallel_for(ExecutorBase& executor, LoopRange range, Body body,
                            const RequestOptions& options = {}, Callback callback = {}) {
  return executor.submit(detail::make_loop_job(executor, range, std::move(body)), options,
                         std::move(callback));
}

}  // namespace weft
