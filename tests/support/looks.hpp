// Runs a job as a worker does, and counts its looks for urgent work, which are its calls of
// `Worker::should_yield`. Many looks mean short tiles, so a test can check the length of tiles
// without depending on a clock.
#pragma once

#include <limits>

#include "weft/kernels/core_speed.hpp"
#include "weft/sched/run_inline.hpp"

namespace weft::test {

/// While it exists, tiles are sized for a core that is `factor` times slower than the reference.
class ForcedSlowdown {
 public:
  explicit ForcedSlowdown(float factor) { detail::forced_slowdown = factor; }
  ForcedSlowdown(const ForcedSlowdown&) = delete;
  ForcedSlowdown& operator=(const ForcedSlowdown&) = delete;
  ~ForcedSlowdown() { detail::forced_slowdown = 0; }
};

class LookCounter final : public Worker {
 public:
  /// It asks a job to yield from look number `patience` on.
  explicit LookCounter(Scratch& memory, Index patience = std::numeric_limits<Index>::max())
      : Worker(0, memory), patience_(patience) {}

  bool should_yield() noexcept override { return ++looks_ >= patience_; }
  bool is_wanted_elsewhere() noexcept override { return false; }
  void announce(Index /*tiles*/) noexcept override {}

  [[nodiscard]] Index looks() const noexcept { return looks_; }

 private:
  Index patience_;
  Index looks_ = 0;
};

/// Runs `job` to its end on this thread, tiled as it would be for `workers` threads. Returns the
/// number of looks, and throws if the job fails.
inline Index count_looks(Job& job, unsigned workers = 1) {
  Scratch scratch;
  LookCounter counter(scratch);
  job.begin(workers);
  while (job.advance(counter) != Progress::finished) {
  }
  const Status status = job.end({});
  detail::require(status.ok(), status.message());
  return counter.looks();
}

}  // namespace weft::test
