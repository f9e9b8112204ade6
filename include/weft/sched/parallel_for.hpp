// A loop whose iterations are shared between the workers, and which yields to more urgent work.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <concepts>
#include <memory>
#include <tuple>
#include <utility>

#include "weft/platform/float_mode.hpp"
#include "weft/sched/executor_base.hpp"
#include "weft/sync/recycler.hpp"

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
  /// Iterations in a tile. With 0, tiles are sized as the loop runs to last about 20 µs, which
  /// suits iterations of similar cost.
  Index grain = 0;
};

/// `body(i)` does one iteration, or `body(begin, end)` those from `begin` to before `end`. Many
/// threads call it at once, in the floating-point mode of the thread that submitted the loop.
template <class Body>
concept LoopBody = std::invocable<Body&, Index> || std::invocable<Body&, Index, Index>;

namespace detail {

class LoopJob final : public Job {
 public:
  /// A loop this short is over before a helper could have joined it.
  static constexpr Duration brief = std::chrono::microseconds(2);

  bool expect_brief = false;  ///< Calls for no help until it has outlasted `brief`.
  bool seemed_brief = false;  ///< Judging by the first worker's tiles.
  template <LoopBody Body>
  void assign(LoopRange range, Body body) {
    range_ = range;
    float_mode_ = read_float_mode();
    if constexpr (std::invocable<Body&, Index, Index>) {
      body_ = std::move(body);
    } else {
      body_ = [each = std::move(body)](Index begin, Index end) mutable {
        for (Index i = begin; i < end; ++i) each(i);
      };
    }
  }

  void recycle() noexcept { body_.reset(); }

  void begin(unsigned workers) noexcept override {
    shares_ = 2 * Index{workers};
    next_.store(0, std::memory_order_relaxed);
    left_.store(range_.count, std::memory_order_relaxed);
    failed_.store(false, std::memory_order_relaxed);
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
  static constexpr Index fastest_growth = 16;

  /// Runs one tile, and returns whether there may be another.
  bool run_tile(Index first, Index end, Index& done) noexcept {
    try {
      body_(first, end);
    } catch (...) {
      fail(Status::from_current_exception());
    }
    done += end - first;
    return end < range_.count && !failed_.load(std::memory_order_relaxed);
  }

  Progress run_fixed_tiles(Worker& worker, Index& done) noexcept {
    for (;;) {
      const auto [first, end] = claim(range_.grain);
      if (first == 0) worker.announce((range_.count - 1) / range_.grain);
      if (first == end || !run_tile(first, end, done)) return Progress::starved;
      if (worker.should_yield()) return Progress::yielded;
    }
  }

  Progress run_timed_tiles(Worker& worker, Index& done) noexcept {
    auto [first, end] = claim(expect_brief ? 2 : 1);
    const bool opens = first == 0;
    bool quiet = opens && expect_brief;
    if (opens && !quiet) worker.announce(range_.count - 1);
    const TimePoint entered = end < range_.count ? Clock::now() : TimePoint{};
    TimePoint before = entered;
    TimePoint asked = entered;
    while (first < end && run_tile(first, end, done)) {
      const TimePoint now = Clock::now();
      if (quiet && now - entered >= brief) {
        quiet = false;
        worker.announce(range_.count - end);
      }
      if (now - asked >= tile_time / 4 || worker.is_wanted_elsewhere()) {
        asked = now;
        if (worker.should_yield()) return Progress::yielded;
      }
      const Duration took = now - std::exchange(before, now);
      if (opens) seemed_brief = took < brief / (range_.count / (end - first));
      std::tie(first, end) = claim(next_size(end - first, took));
    }
    return Progress::starved;
  }

  std::pair<Index, Index> claim(Index size) noexcept {
    Index first = next_.load(std::memory_order_relaxed);
    while (first < range_.count) {
      const Index rest = range_.count - first;
      const Index end = first + std::min(size, rest);
      if (next_.compare_exchange_weak(first, end, std::memory_order_relaxed)) return {first, end};
    }
    return {first, first};
  }

  /// Leaves every worker a few tiles, in case later iterations cost more.
  [[nodiscard]] Index next_size(Index size, Duration took) const noexcept {
    const Index most = std::clamp<Index>(range_.count / shares_, 1, Index{1} << 40);
    return std::clamp<Index>(size * tile_time / std::max(took, tile_time / fastest_growth), 1,
                             most);
  }

  void fail(Status status) noexcept {
    if (!failed_.exchange(true, std::memory_order_relaxed)) failure_ = std::move(status);
  }

  UniqueFunction<Index, Index> body_;
  LoopRange range_ = 0;
  Index shares_ = 1;
  FloatMode float_mode_ = 0;
  Status failure_;
  std::atomic<bool> failed_{false};
  alignas(cache_line) std::atomic<Index> next_{0};
  std::atomic<Index> left_{0};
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
  if constexpr (std::invocable<Body&, Index, Index>) {
    job.assign(range, [&body](Index begin, Index end) { body(begin, end); });
  } else {
    job.assign(range, [&body](Index i) { body(i); });
  }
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
