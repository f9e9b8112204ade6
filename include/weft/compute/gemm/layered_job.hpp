// A product whose workers share no packing: one step for each block of K.
//
// Where C cannot hold partial sums, such as a C of bytes, the job keeps them between the steps. It
// then goes through C in waves, each of as many tiles as its memory has room for.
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

  /// Call it before the first run of a product that `keeps_sums`.
  void reserve() { sums_.reserve(sums_capacity); }

  static bool keeps_sums(const GemmProblem& problem, const GemmInfo& blocks) noexcept {
    return !problem.sums_in_c() && problem.a.columns > blocks.block_depth;
  }

  void begin(unsigned workers) noexcept override {
    StepJob::begin(workers);
    counts_ = GemmCounts(problem_, blocks_);
    first_tag_ = reserve_tags(problem_.c.multis * counts_.stripes * counts_.layers);
    tiles_ = problem_.c.multis * counts_.stripes * counts_.bands;
    const Index tile_sums = std::min(blocks_.block_rows, problem_.c.rows) * blocks_.block_columns;
    sums_stride_ =
        keeps_sums(problem_, blocks_) ? round_up(tile_sums * GemmTile::sum_bytes, cache_line) : 0;
    wave_ = sums_stride_ > 0 ? sums_capacity / sums_stride_ : tiles_;
    first_tile_ = 0;
    layer_ = -1;
  }

 private:
  /// Blocking keeps the sums of one tile to a fraction of this.
  static constexpr Index sums_capacity = Index{1} << 20;

  /// The first of `count` tags that no other product uses, since a user's job may run several
  /// products on one scratch. Each shared library with hidden symbols has a counter of its own, so
  /// the counter's address is part of the tag.
  static Scratch::Tag reserve_tags(Index count) noexcept {
    static std::atomic<Index> reserved{0};
    return {reinterpret_cast<std::uintptr_t>(&reserved),
            reserved.fetch_add(count, std::memory_order_relaxed)};
  }

  Step next_step() noexcept override {
    if (++layer_ == counts_.layers) {
      layer_ = 0;
      first_tile_ += wave_;
    }
    return {.tiles = std::clamp<Index>(tiles_ - first_tile_, 0, wave_)};
  }

  void run_tile(Index place, Worker& worker) noexcept override {
    const Index stripe = (first_tile_ + place) / counts_.bands;  // through all multis
    const Index band = (first_tile_ + place) % counts_.bands;
    const Index multi = stripe / counts_.stripes;
    const Scratch::Tag tag{first_tag_.owner, first_tag_.part + stripe * counts_.layers + layer_};
    const bool has_b = worker.scratch().holds(tag);
    std::byte* const scratch = worker.scratch().take();
    const GemmTile tile(problem_, blocks_, multi, stripe % counts_.stripes, band, scratch,
                        sums_.data() + place * sums_stride_);
    const Index k = layer_ * blocks_.block_depth;
    const Index depth = std::min(blocks_.block_depth, problem_.a.columns - k);
    if (blocks_.source == GemmSource::packed) {
      tile.multiply_packed(
          k, depth,
          problem_.packed->block(multi, k) + problem_.kernel->b.bytes(depth, tile.column()),
          upcoming(stripe, band));
    } else if (blocks_.source == GemmSource::in_place) {
      tile.multiply_in_place(k, depth);
    } else {
      if (!has_b) tile.pack_b(k, depth);
      tile.multiply_packed(k, depth, scratch, upcoming(stripe, band));
      worker.scratch().mark(tag);
    }
  }

  /// A band's share of the block of B that its worker is likely to take next.
  [[nodiscard]] Upcoming upcoming(Index stripe, Index band) const noexcept {
    const Index stripes = problem_.c.multis * counts_.stripes;
    const Index next = (stripe + 1) % stripes;
    if (next <= stripe && layer_ + 1 == counts_.layers) return {};
    return block_of_b(problem_, blocks_, next / counts_.stripes, next % counts_.stripes,
                      next > stripe ? layer_ : layer_ + 1)
        .share(band, counts_.bands);
  }

  const GemmProblem& problem_;
  const GemmInfo& blocks_;
  GemmCounts counts_;
  Scratch::Tag first_tag_;
  AlignedBuffer sums_;
  Index sums_stride_ = 0;  ///< In bytes, from one tile of a wave to the next. 0 if none are kept.
  Index tiles_ = 0;        ///< Of one layer.
  Index wave_ = 0;
  Index first_tile_ = 0;  ///< Of the current wave.
  Index layer_ = 0;
};

}  // namespace weft::detail
