// A product whose workers share no packing: one step for each block of K.
#pragma once

#include <atomic>

#include "weft/compute/gemm/tile.hpp"
#include "weft/sched/step_job.hpp"

namespace weft::detail {

class LayeredGemm final : public StepJob {
 public:
  /// Both outlive it, and are read from `begin` on.
  LayeredGemm(const GemmProblem& problem, const GemmInfo& blocks) noexcept
      : problem_(problem), blocks_(blocks) {}

  void begin(unsigned workers) noexcept override {
    StepJob::begin(workers);
    static std::atomic<std::uint64_t> runs{0};
    run_ = runs.fetch_add(1, std::memory_order_relaxed) + 1;
    counts_ = GemmCounts(problem_, blocks_);
    // Where C cannot hold partial sums, they stay in the scratch and a tile takes all of K.
    layers_per_step_ = problem_.sums_in_c() ? 1 : counts_.layers;
    layer_ = -layers_per_step_;
  }

 private:
  Step next_step() noexcept override {
    layer_ += layers_per_step_;
    return {.tiles =
                layer_ < counts_.layers ? problem_.c.multis * counts_.stripes * counts_.bands : 0};
  }

  void run_tile(Index number, Worker& worker) noexcept override {
    const Index stripe = number / counts_.bands;  // through all multis
    const Index multi = stripe / counts_.stripes;
    for (Index layer = layer_; layer < layer_ + layers_per_step_; ++layer) {
      const Scratch::Tag tag{run_, stripe * counts_.layers + layer};
      const bool has_b = worker.scratch().holds(tag);
      std::byte* const scratch = worker.scratch().take();
      const GemmTile tile(problem_, blocks_, multi, stripe % counts_.stripes,
                          number % counts_.bands, scratch);
      const Index k = layer * blocks_.block_depth;
      const Index depth = std::min(blocks_.block_depth, problem_.a.columns - k);
      if (blocks_.source == GemmSource::packed) {
        tile.multiply_packed(
            k, depth,
            problem_.packed->block(multi, k) + problem_.kernel->b.bytes(depth, tile.column()),
            upcoming(stripe, number % counts_.bands, layer));
      } else if (blocks_.source == GemmSource::in_place) {
        tile.multiply_in_place(k, depth);
      } else {
        if (!has_b) tile.pack_b(k, depth);
        tile.multiply_packed(k, depth, scratch, upcoming(stripe, number % counts_.bands, layer));
        worker.scratch().mark(tag);
      }
    }
  }

  /// A band's share of the block of B that its worker is likely to take next.
  [[nodiscard]] Upcoming upcoming(Index stripe, Index band, Index layer) const noexcept {
    const Index stripes = problem_.c.multis * counts_.stripes;
    const Index next = layers_per_step_ > 1 ? stripe : (stripe + 1) % stripes;
    if (next <= stripe && layer + 1 == counts_.layers) return {};
    return block_of_b(problem_, blocks_, next / counts_.stripes, next % counts_.stripes,
                      next > stripe ? layer : layer + 1)
        .share(band, counts_.bands);
  }

  const GemmProblem& problem_;
  const GemmInfo& blocks_;
  GemmCounts counts_;
  std::uint64_t run_ = 0;
  Index layers_per_step_ = 1;
  Index layer_ = 0;
};

}  // namespace weft::detail
