// A loop whose iterations are shared between the workers, and which yields to more urgent work.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <memory>
#include <utility>

#include "weft/platform/detail/float_mode.hpp"
#include "weft/sched/detail/leftovers.hpp"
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
  /// A loop this short is over before a helper could have joined it.
  static constexpr Duration brief = std::chrono::microseconds(2);

  /// The most iterations that run between two checks of the time, unless the caller gave a grain.
  /// Past iterations say nothing certain about the next, so this is what bounds a tile: 64 of a
  /// microsecond each are still short, and 64 of a nanosecond each far outlast a check.
  static constexpr Index longest_slice = 64;
  /// The same until `brief` has passed, for a loop that was over by then the last time. So many
  /// more checks would add a tenth to such a loop.
  static constexpr Index longest_brief_slice = 256;

  bool expect_brief = false;  ///< Calls for no help until it has outlasted `brief`.
  bool seemed_brief = false;  ///< Judging by the first worker's tiles, unless it was expected.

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
    leftovers_.clear();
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
    // The gate of the request orders the iterations before its end.
    const bool last = done > 0 && left_.fetch_sub(done, std::memory_order_relaxed) == done;
    return last || failed_.load(std::memory_order_relaxed) ? Progress::finished : progress;
  }

  Status end(Status status) noexcept override {
    return failure_.ok() ? status : std::exchange(failure_, {});
  }

 private:
  static constexpr Duration tile_time = std::chrono::microseconds(20);
  /// A tile is overdue at so many times its expected length. That is rare if it was sized well.
  static constexpr std::uint64_t overdue = 2;
  /// How much larger than the last the next tile may be.
  static constexpr Index fastest_growth = 16;

  /// Returns whether the loop goes on.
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

  /// A tile has as many iterations as would take `tile_time` at the speed of the last.
  Progress run_timed_tiles(Worker& worker, Index& done) noexcept {
    Iterations tile = next_tile(expect_brief ? 2 : 1, worker);
    const bool opens = tile.first == 0 && !tile.empty();
    bool quiet = opens && expect_brief;
    if (opens && !quiet) worker.announce(range_.count - 1);
    const TimePoint entered = tile.size() < range_.count ? Clock::now() : TimePoint{};
    TimePoint now = entered;
    TimePoint asked = entered;
    Pace pace{.ended = tile.size() < range_.count ? read_ticks() : 0};
    while (!tile.empty()) {
      const Index planned_end = tile.end;
      if (!run_in_slices(tile, quiet ? longest_brief_slice : longest_slice, pace, worker, done))
        break;
      if (tile.end == range_.count && leftovers_.empty()) break;
      const TimePoint before = std::exchange(now, Clock::now());
      if (quiet && now - entered >= brief) {
        quiet = false;
        worker.announce(range_.count - tile.end);
      }
      if (now - asked >= tile_time / 4 || worker.is_wanted_elsewhere()) {
        asked = now;
        if (worker.should_yield()) return Progress::yielded;
      }
      const Duration took = now - before;
      if (opens) seemed_brief = took < brief / (range_.count / tile.size());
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

    [[nodiscard]] std::uint64_t limit_for(Index size) const noexcept {
      return overdue * (ticks + 1) * static_cast<std::uint64_t>(size) /
             static_cast<std::uint64_t>(iterations);
    }
  };

  /// Runs `tile` until it is overdue. What is left of it then is cut off and handed back. Returns
  /// whether the loop goes on.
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

  /// It has more than `size` iterations only if they cannot be handed back.
  Iterations next_tile(Index size, Worker& worker) noexcept {
    Iterations rest = leftovers_.take();
    if (rest.empty()) return claim(size);
    const Iterations tile = rest.split(size);
    return rest.empty() || hand_back(rest, worker) ? tile : Iterations{tile.first, rest.end};
  }

  bool hand_back(Iterations rest, Worker& worker) noexcept {
    // For a lone worker, anything that is there comes next. Joining the two keeps the order.
    if (is_alone_ && !leftovers_.empty()) rest.end = leftovers_.take().end;
    if (!leftovers_.put(rest)) return false;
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

  [[nodiscard]] Index next_size(Index size, Duration took) const noexcept {
    const Index timed =
        took <= tile_time / fastest_growth ? size * fastest_growth : size * tile_time / took;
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
  alignas(cache_line) std::atomic<Index> next_{0};
  std::atomic<Index> left_{0};
  Leftovers leftovers_;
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
  // The last run of the same loop predicts this one.
  static thread_local bool was_brief = false;
  job.expect_brief = was_brief;
  Result result = executor.run(job, options);
  was_brief = job.expect_brief ? result.run_time() < detail::LoopJob::brief : job.seemed_brief;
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
