// Runs a job on the calling thread alone, with no executor.
#pragma once

#include "weft/sched/job.hpp"

namespace weft {
namespace detail {

/// Allocated on a thread's first call.
inline Scratch& thread_scratch() {
  thread_local Scratch scratch;
  return scratch;
}

class LoneWorker final : public Worker {
 public:
  explicit LoneWorker(Scratch& memory) noexcept : Worker(0, memory) {}

  bool should_yield() noexcept override { return false; }
  bool is_wanted_elsewhere() noexcept override { return false; }
  void announce(Index /*tiles*/) noexcept override {}
};

}  // namespace detail

/// Runs `job` to its end on this thread.
inline Status run_inline(Job& job, Scratch& scratch = detail::thread_scratch()) noexcept {
  detail::LoneWorker worker(scratch);
  job.begin(1);
  while (job.advance(worker) != Progress::finished) {
  }
  return job.end({});
}

}  // namespace weft
