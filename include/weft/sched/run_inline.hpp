// Runs a job on the calling thread alone, with no executor.
#pragma once

#include "weft/sched/detail/scoped_scratch.hpp"
#include "weft/sched/job.hpp"

namespace weft {
namespace detail {

/// The only worker of a job that runs without an executor. It never has to yield.
class LoneWorker final : public Worker {
 public:
  explicit LoneWorker(Scratch& memory) noexcept : Worker(0, memory) {}

  bool should_yield() noexcept override { return false; }
  bool is_wanted_elsewhere() noexcept override { return false; }
  void announce(Index /*tiles*/) noexcept override {}
};

}  // namespace detail

/// Runs `job` to its end on this thread. It may be called from a tile, whose own scratch it leaves
/// alone unless that is passed as `scratch`.
inline Status run_inline(Job& job, Scratch& scratch = detail::ScopedScratch().get()) noexcept {
  detail::LoneWorker worker(scratch);
  job.begin(1);
  while (job.advance(worker) != Progress::finished) {
  }
  return job.end({});
}

}  // namespace weft
