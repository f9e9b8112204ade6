#include "tools/support/stretches.hpp"

#include <algorithm>
#include <ctime>
#include <deque>
#include <utility>

#include "tools/support/latencies.hpp"
#include "tools/support/runner.hpp"

namespace tools {
namespace {

Microseconds thread_cpu_time() noexcept {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

/// One stretch, and how many of the plan's steps had begun when it ended.
struct Lap {
  Microseconds time;
  std::size_t steps_begun;
};

/// A growing vector would allocate and free large arrays, which changes what memory the allocator
/// gives to the request that is being measured. A deque's blocks are small.
using Laps = std::deque<Lap>;

/// A worker that never asks its job to yield, and records a Lap at each call of `should_yield`.
class Stopwatch final : public weft::Worker {
 public:
  Stopwatch(weft::Workspace& workspace, weft::Scratch& memory)
      : Worker(0, memory), workspace_(&workspace) {}

  Laps run(std::span<const weft::Tensor> inputs) {
    workspace_->start_profile();
    weft::Job& job = workspace_->job(inputs);
    started_ = thread_cpu_time();
    job.begin(1);
    while (job.advance(*this) != weft::Progress::finished) {
    }
    const weft::Status status = job.end({});
    should_yield();
    throw_if_failed(status);
    if (is_incomplete_) throw std::bad_alloc();
    return std::exchange(laps_, {});
  }

  bool should_yield() noexcept override {
    try {
      laps_.push_back({thread_cpu_time() - started_, workspace_->profile().size()});
    } catch (const std::bad_alloc&) {
      is_incomplete_ = true;
    }
    started_ = thread_cpu_time();
    return false;
  }

  bool is_wanted_elsewhere() noexcept override { return false; }
  void announce(weft::Index /*tiles*/) noexcept override {}

 private:
  weft::Workspace* workspace_;
  Laps laps_;
  Microseconds started_{};
  bool is_incomplete_ = false;
};

/// Finds the longest stretch of a run that is repeated several times. An interrupt counts as the
/// thread's CPU time, but hardly ever hits the same stretch twice. So each stretch counts with the
/// least time that it took in any repetition.
class Trials {
 public:
  void add(Laps laps, std::span<const weft::StepProfile> steps) {
    // Runs that differ in their number of stretches cannot be matched up.
    if (laps.size() == least_.size()) {
      for (std::size_t i = 0; i < laps.size(); ++i) {
        laps[i].time = std::min(laps[i].time, least_[i].time);
      }
    }
    const Lap lap = *std::ranges::max_element(laps, {}, &Lap::time);
    if (least_.empty() || lap.time.count() < longest_.us) {
      longest_ = {lap.time.count()};
      if (lap.steps_begun > 0) {
        longest_.node = steps[lap.steps_begun - 1].node;
        longest_.kernel = steps[lap.steps_begun - 1].kernel;
      }
    }
    least_ = std::move(laps);
  }

  [[nodiscard]] const Stretch& longest() const noexcept { return longest_; }

 private:
  Laps least_;
  Stretch longest_;
};

}  // namespace

LongestStretches measure_stretches(const std::function<weft::Model()>& load,
                                   std::span<const weft::Tensor> inputs) {
  constexpr int trials = 3;
  // A real worker has touched its scratch memory in earlier requests, so those page faults are no
  // part of a model's first run.
  weft::Scratch scratch;
  std::fill_n(scratch.take(), weft::Scratch::capacity, std::byte{});
  Trials first_run;
  Trials warm;
  for (int trial = 0; trial < trials; ++trial) {
    weft::Workspace workspace(load());
    Stopwatch stopwatch(workspace, scratch);
    for (Trials* kind : {&first_run, &warm}) {
      Laps laps = stopwatch.run(inputs);
      kind->add(std::move(laps), workspace.profile());
    }
  }
  return {first_run.longest(), warm.longest()};
}

}  // namespace tools
