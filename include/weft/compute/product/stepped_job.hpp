// A GEMM whose workers share no packing. Each round of its grid is one step, just as in a model.
//
// Where C cannot hold partial sums, such as a C of bytes, the job keeps them between the steps in a
// fixed amount of memory. It then goes through C in *waves*, each of as many items as that has room
// for, and finishes all the rounds of one wave before it starts the next.
#pragma once

#include <atomic>

#include "weft/compute/product/gemm_tiles.hpp"
#include "weft/sched/step_job.hpp"

namespace weft::detail {

class SteppedGemm final : public StepJob {
 public:
  /// Call it before the first run of a product that `needs_partial_sums`.
  void reserve() { sums_.reserve(sums_capacity); }

  /// Call it before `begin`. `tiles` outlives the run.
  Job& with(const GemmTiles& tiles) noexcept {
    tiles_ = &tiles;
    const ProductGrid& grid = tiles.grid();
    const Index row_block_bytes = grid.items_per_row_block() * grid.sums_per_item() * bytes_per_sum;
    wave_items_ = tiles.needs_partial_sums()
                      ? sums_capacity / row_block_bytes * grid.items_per_row_block()
                      : grid.work().items;
    if (tiles.source() == GemmSource::per_worker) {
      first_tag_ = reserve_tags(grid.work().items * grid.work().rounds);
    }
    first_item_ = 0;
    round_ = -1;
    return *this;
  }

 private:
  /// One row block of a strip has at most 64 KiB of sums, so a wave has at least 16 of them.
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
    const Work& all = tiles_->grid().work();
    if (++round_ == all.rounds) {
      round_ = 0;
      first_item_ += wave_items_;
    }
    if (first_item_ >= all.items) return {};
    if (round_ == 0) {
      Work wave = all;
      items_ = wave.items = std::min(wave_items_, all.items - first_item_);
      tiling_ = choose_tiling(wave);
    }
    return {.tiles = tiling_.tiles};
  }

  void run_tile(Index tile, Worker& worker) noexcept override {
    const ProductGrid& grid = tiles_->grid();
    void* const sums = tiles_->needs_partial_sums() ? sums_.data() : nullptr;
    const auto multiply = [&](ProductBlock block) {
      block.sums_offset -= first_item_ * grid.sums_per_item();
      if (tiles_->source() == GemmSource::packed) {
        tiles_->multiply_packed(block, tiles_->take_scratch(worker), sums);
      } else if (tiles_->source() == GemmSource::in_place) {
        tiles_->multiply_in_place(block, tiles_->take_scratch(worker));
      } else {
        pack_and_multiply(block, worker, sums);
      }
    };
    grid.for_each_block(first_item_ + first_item_of_tile(tile, items_, tiling_),
                        first_item_ + first_item_of_tile(tile + 1, items_, tiling_), round_,
                        multiply);
  }

  /// A worker packs a strip into its scratch, and tags it. Its next tile is usually in the same
  /// strip, and finds the panels still there, unless the worker was elsewhere in between.
  void pack_and_multiply(const ProductBlock& block, Worker& worker, void* sums) const noexcept {
    const ProductGrid& grid = tiles_->grid();
    const Scratch::Tag tag{first_tag_.owner,
                           first_tag_.part + block.strip * grid.work().rounds + round_};
    const bool is_packed = worker.scratch().holds(tag);
    std::byte* const scratch = tiles_->take_scratch(worker);
    if (!is_packed) tiles_->pack_b(grid.whole_strip(block.strip, block.k), scratch);
    tiles_->multiply_strip_panels(block, scratch, scratch, sums, tiles_->upcoming_unpacked(block));
    worker.scratch().mark(tag);
  }

  const GemmTiles* tiles_ = nullptr;
  AlignedBuffer sums_;
  Scratch::Tag first_tag_;
  Index wave_items_ = 0;  ///< In a full wave.
  // The current step.
  Index first_item_ = 0;
  Index items_ = 0;
  Tiling tiling_;
  Index round_ = 0;
};

}  // namespace weft::detail
