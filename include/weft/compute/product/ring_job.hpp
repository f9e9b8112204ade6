// A GEMM whose workers share each packed block of B, through a ping-pong ring.
//
// Here a *block* is one depth block of one strip of B. Blocks are numbered with the depth
// innermost, which is the order in which they depend on each other, and pass through the ring's
// buffers in that order. There are two kinds of tile, each claimed from a counter of its own:
//
//   packing   Fills a part of a block. It can be claimed once the block's buffer is free.
//   product   Multiplies some rows of A by a block. It can be claimed once the block is full, and
//             the block before it in the same strip, whose sums it adds to, is finished.
//
// A worker prefers to multiply. When the others hold a block's last tiles, it packs the blocks
// after it instead of waiting. The ring counts a block's tiles and not threads, so any worker may
// leave for urgent work at any time, and one alone can finish.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>

#include "weft/compute/product/gemm_tiles.hpp"
#include "weft/sync/detail/block_ring.hpp"

namespace weft::detail {

class RingGemm final : public Job {
 public:
  /// Call it before the first run. Pages that no run touches cost nothing.
  void reserve() { memory_.reserve(most_buffers * buffer_bytes); }

  /// Call it before `begin`. `tiles` outlives the run.
  Job& with(const GemmTiles& tiles) noexcept {
    tiles_ = &tiles;
    return *this;
  }

  void begin(unsigned workers) noexcept override {
    const ProductGrid& grid = tiles_->grid();
    depth_blocks_ = grid.blocking().depth.count();
    block_count_ = grid.work().items / grid.items_per_strip() * depth_blocks_;
    Work strip = grid.work();
    strip.items = grid.items_per_strip();
    tiling_ = choose_tiling(strip);
    // All workers claim from one counter, so tiles have twice the usual length, about 40 µs.
    tiling_.tiles = ceil_div(tiling_.tiles, 2);
    ring_.reset(workers > 1 ? most_buffers : 1);
    for (auto* counter : {&next_part_, &next_tile_, &blocks_done_})
      counter->value.store(0, std::memory_order_relaxed);
  }

  Progress advance(Worker& worker) noexcept override {
    for (;;) {
      if (const auto ticket =
              claim(next_tile_, tiling_.tiles, [&](Index b) { return can_multiply(b); })) {
        if (multiply(*ticket / tiling_.tiles, worker)) return Progress::finished;
      } else if (const auto part = claim(next_part_, ring_packing_tiles,
                                         [&](Index b) { return ring_.can_fill(b); })) {
        if (*part == 0) worker.announce(ring_packing_tiles - 1);
        pack(*part / ring_packing_tiles, *part % ring_packing_tiles, worker);
      } else {
        return Progress::starved;
      }
      if (worker.should_yield()) return Progress::yielded;
    }
  }

 private:
  /// One is being multiplied, one is ready, and one is being filled.
  static constexpr Index most_buffers = 3;
  /// More than `strip_bytes` ever is, with room for the padding and the sums in a panel.
  static constexpr Index buffer_bytes = 512 << 10;

  struct alignas(cache_line) Counter {
    std::atomic<Index> value{0};
  };

  /// Takes the next number, if the block that it belongs to is ready for that.
  template <class IsReady>
  std::optional<Index> claim(Counter& cursor, Index per_block,
                             const IsReady& is_ready) const noexcept {
    Index next = cursor.value.load(std::memory_order_relaxed);
    for (;;) {
      if (next / per_block < block_count_ && is_ready(next / per_block)) {
        if (cursor.value.compare_exchange_weak(next, next + 1, std::memory_order_relaxed))
          return next;
      } else {
        // The block may look unready only because others have used it up since `next` was read.
        const Index latest = cursor.value.load(std::memory_order_relaxed);
        if (latest == next) return std::nullopt;
        next = latest;
      }
    }
  }

  [[nodiscard]] bool can_multiply(Index block) const noexcept {
    return ring_.can_use(block) && (block % depth_blocks_ == 0 || ring_.is_finished(block - 1));
  }

  [[nodiscard]] std::byte* buffer(Index block) const noexcept {
    return memory_.data() + ring_.buffer_of(block) * buffer_bytes;
  }

  void pack(Index block, Index part, Worker& worker) noexcept {
    const ProductGrid& grid = tiles_->grid();
    const PanelFormat& format = tiles_->kernel().b;
    const DepthBlock k = grid.blocking().depth[block % depth_blocks_];
    ProductBlock own = grid.whole_strip(block / depth_blocks_, k);
    const Index width = round_up(ceil_div(own.columns, ring_packing_tiles), format.width);
    own.column += part * width;
    own.columns = std::min(width, own.columns - part * width);
    if (own.columns > 0) tiles_->pack_b(own, buffer(block) + format.bytes(k.depth, part * width));
    if (part == 0) {  // `finish_fill` publishes this with the panels.
      for (Counter& taken : taken_[to_size(ring_.buffer_of(block))])
        taken.value.store(0, std::memory_order_relaxed);
    }
    if (ring_.finish_fill(block, ring_packing_tiles, tiling_.tiles)) worker.announce(tiling_.tiles);
  }

  /// Chooses the tile for a worker that has claimed one of this block's. Workers in even lanes go
  /// down the upper half of the rows, and the others down the lower half. Two of them thus keep to
  /// the same rows of A and C from block to block, and each uses the rows that it has prefetched.
  /// One whose half is used up helps with the other, which has a tile left, or the claim would have
  /// failed.
  Index choose_tile(Index block, unsigned lane) noexcept {
    const std::array<Index, 3> bounds = {0, tiling_.tiles / 2, tiling_.tiles};
    for (std::size_t half = lane % 2;; half = 1 - half) {
      Counter& taken = taken_[to_size(ring_.buffer_of(block))][half];
      const Index tile = bounds[half] + taken.value.fetch_add(1, std::memory_order_relaxed);
      if (tile < bounds[half + 1]) return tile;
    }
  }

  /// Returns whether that was the product's last tile.
  bool multiply(Index block, Worker& worker) noexcept {
    const Index tile = choose_tile(block, worker.lane());
    const ProductGrid& grid = tiles_->grid();
    const Index items = grid.items_per_strip();
    const Index first = block / depth_blocks_ * items;
    std::byte* const scratch = tiles_->take_scratch(worker);
    grid.for_each_block(first + first_item_of_tile(tile, items, tiling_),
                        first + first_item_of_tile(tile + 1, items, tiling_), block % depth_blocks_,
                        [&](const ProductBlock& part) {
                          tiles_->multiply_strip_panels(part, buffer(block), scratch, nullptr, {});
                        });
    if (!ring_.finish_use(block)) return false;
    worker.announce(tiling_.tiles);
    // Each block releases its results here, and the last acquires them all.
    return blocks_done_.value.fetch_add(1, std::memory_order_acq_rel) + 1 == block_count_;
  }

  const GemmTiles* tiles_ = nullptr;
  AlignedBuffer memory_;
  Index depth_blocks_ = 0;  ///< In a strip.
  Index block_count_ = 0;
  Tiling tiling_;  ///< Of the product with one block.
  BlockRing<> ring_;
  std::array<std::array<Counter, 2>, most_buffers> taken_;  ///< Of each half, by buffer.
  Counter next_part_;
  Counter next_tile_;
  Counter blocks_done_;
};

}  // namespace weft::detail
