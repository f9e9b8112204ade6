// The base of a step whose length depends on the data, such as TopK or NonMaxSuppression.
//
// An ordinary step is cut into tiles by an estimate that is made while planning. Here no estimate
// is any good, so each tile counts its own work, and stops when it has spent a budget. The job has
// a fixed number of independent *tasks*. It gives each of them a tile, again and again, until none
// is left unfinished. A task keeps its progress in the request's memory, and its result must not
// depend on where its tiles stop.
#pragma once

#include <atomic>

#include "weft/plan/step.hpp"
#include "weft/sched/step_job.hpp"

namespace weft::detail {

class OpenEndedJob : public StepRunner, protected StepJob {
 public:
  Job& bind(const Frame& frame) override {
    frame_ = frame;
    steps_ = 0;
    has_work_.store(true, std::memory_order_relaxed);
    return *this;
  }

 protected:
  explicit OpenEndedJob(Index tasks) : tasks_(tasks) {}

  /// Works on a task for one tile, and returns whether it needs another. It is also called for a
  /// task that has finished, for as long as others have not.
  virtual bool resume(const Frame& frame, Index task, bool is_first) noexcept = 0;

 private:
  // The flag can be relaxed, because StepJob orders all tiles of a step before the next
  // `next_step`.
  Step next_step() noexcept final {
    ++steps_;
    return {.tiles = has_work_.exchange(false, std::memory_order_relaxed) ? tasks_ : 0};
  }

  void run_tile(Index task, Worker& /*worker*/) noexcept final {
    if (resume(frame_, task, steps_ == 1)) has_work_.store(true, std::memory_order_relaxed);
  }

  Index tasks_;
  Frame frame_{nullptr};
  Index steps_ = 0;
  std::atomic<bool> has_work_{false};
};

}  // namespace weft::detail
