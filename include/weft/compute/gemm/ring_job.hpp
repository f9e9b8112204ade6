// A product whose workers share each packed block of B, through a ping-pong ring.
//
// Blocks are numbered with K innermost, which is their order of dependency. Packing is tiles too:
// a worker that finds nothing to multiply, because others hold the block's last tiles, packs the
// blocks after it meanwhile.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>

#include "weft/compute/gemm/tile.hpp"
#include "weft/sync/detail/block_ring.hpp"

namespace weft::detail {

class RingGemm final : public Job {
 public:
  /// Both outlive it, and are read from `begin` on.
  RingGemm(const GemmProblem& problem, const GemmInfo& blocks) noexcept
      : problem_(problem), blocks_(blocks) {}

  /// Call it before the first run. Pages that no run touches cost nothing.
  void reserve() { memory_.reserve(most_buffers * GemmTile::b_bytes); }

  void begin(unsigned workers) noexcept override {
    counts_ = GemmCounts(problem_, blocks_);
    block_count_ = problem_.c.multis * counts_.stripes * counts_.layers;
    part_columns_ =
        even_piece(blocks_.block_columns, blocks_.block_columns / 2, blocks_.kernel_columns);
    parts_ = ceil_div(blocks_.block_columns, part_columns_);
    ring_.reset(workers > 1 ? most_buffers : 1);
    for (auto* counter : {&next_part_, &next_tile_, &blocks_done_})
      counter->value.store(0, std::memory_order_relaxed);
    for (std::atomic<Index>& block : last_done_) block.store(-1, std::memory_order_relaxed);
  }

  Progress advance(Worker& worker) noexcept override {
    for (;;) {
      if (const auto tile =
              claim(next_tile_, counts_.bands, [&](Index b) { return can_multiply(b); })) {
        if (multiply(*tile / counts_.bands, *tile % counts_.bands, worker))
          return Progress::finished;
      } else if (const auto part =
                     claim(next_part_, parts_, [&](Index b) { return ring_.can_fill(b); })) {
        if (*part == 0) worker.announce(parts_ - 1);
        pack(*part / parts_, *part % parts_, worker);
      } else {
        return Progress::starved;
      }
      if (worker.should_yield()) return Progress::yielded;
    }
  }

 private:
  static constexpr Index most_buffers = 3;

  struct alignas(cache_line) Counter {
    std::atomic<Index> value{0};
  };

  struct Place {
    Index multi;
    Index stripe;
    Index k;
    Index depth;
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
        const Index latest = cursor.value.load(std::memory_order_relaxed);
        if (latest == next) return std::nullopt;
        next = latest;
      }
    }
  }

  [[nodiscard]] bool can_multiply(Index block) const noexcept {
    // Pairs with the release in `multiply`.
    return ring_.can_use(block) &&
           (block % counts_.layers == 0 || last_done_[to_size(ring_.buffer_of(block - 1))].load(
                                               std::memory_order_acquire) >= block - 1);
  }

  [[nodiscard]] Place place(Index block) const noexcept {
    const Index stripe = block / counts_.layers;
    const Index k = block % counts_.layers * blocks_.block_depth;
    return {stripe / counts_.stripes, stripe % counts_.stripes, k,
            std::min(blocks_.block_depth, problem_.a.columns - k)};
  }

  [[nodiscard]] std::byte* buffer(Index block) const noexcept {
    return memory_.data() + ring_.buffer_of(block) * GemmTile::b_bytes;
  }

  void pack(Index block, Index part, Worker& worker) noexcept {
    const auto [multi, stripe, k, depth] = place(block);
    const AnyMatrix& b = problem_.b;
    const Index first = part * part_columns_;
    const Index column = stripe * blocks_.block_columns + first;
    const Index columns =
        std::min({part_columns_, blocks_.block_columns - first, b.columns - column});
    if (columns > 0) {
      problem_.kernel->pack_b({b.at(multi, 0, k, column), b.row_stride, b.column_stride}, depth,
                              columns, buffer(block) + problem_.kernel->b.bytes(depth, first));
    }
    if (ring_.finish_fill(block, parts_, counts_.bands)) worker.announce(counts_.bands);
  }

  /// Returns whether that was the product's last tile.
  bool multiply(Index block, Index band, Worker& worker) noexcept {
    const auto [multi, stripe, k, depth] = place(block);
    GemmTile(problem_, blocks_, multi, stripe, band, worker.scratch().take())
        .multiply_packed(k, depth, buffer(block), {});
    if (!ring_.finish_use(block)) return false;
    // The buffer is free already, so a later block may have been here first.
    std::atomic<Index>& last = last_done_[to_size(ring_.buffer_of(block))];
    for (Index seen = last.load(std::memory_order_relaxed); !last.compare_exchange_weak(
             seen, std::max(seen, block), std::memory_order_release, std::memory_order_relaxed);) {
    }
    worker.announce(counts_.bands);
    // Each block releases its results here, and the last acquires them all.
    return blocks_done_.value.fetch_add(1, std::memory_order_acq_rel) + 1 == block_count_;
  }

  const GemmProblem& problem_;
  const GemmInfo& blocks_;
  AlignedBuffer memory_;
  GemmCounts counts_;
  Index block_count_ = 0;
  Index part_columns_ = 0;
  Index parts_ = 0;
  BlockRing<> ring_;
  std::array<std::atomic<Index>, most_buffers> last_done_{};  ///< The latest block, by buffer.
  Counter next_part_;
  Counter next_tile_;
  Counter blocks_done_;
};

}  // namespace weft::detail
