// Cuts a batch of matrix products with packed B into the items of a step.
//
// A block is one microkernel's rows by as many columns as keep their part of B in the L2 cache.
// Blocks run down the rows before they go to the next columns, so B is read from memory once, and
// workers split a product with small weights by rows and one with large weights by columns. An item
// is one panel of a block, but only a slow core has tiles that end within a block.
#pragma once

#include <algorithm>

#include "weft/kernels/gemm/microkernel.hpp"
#include "weft/plan/detail/tiling.hpp"
#include "weft/platform/detail/caches.hpp"

namespace weft::detail {

/// The most of K that one round multiplies: the rows of A for one tile then stay in the L1 cache.
/// Fewer rows leave room for more, up to as much of a panel as one item can read from memory.
inline Index deepest_round(const GemmKernel& kernel, Index rows) {
  constexpr Index usual = 1152;
  if (rows >= kernel.mr()) return usual;
  return std::max(usual, count_in_item({.bytes = kernel.nr() * kernel.b.element_bytes}));
}

/// The part of an epilogue that belongs to one round of a product whose K is split.
inline Epilogue epilogue_of_round(Epilogue epilogue, Index round, Index rounds) noexcept {
  if (round > 0) {
    epilogue.beta = 1;
    epilogue.bias = nullptr;
  }
  if (round + 1 < rounds) {
    epilogue.residual = nullptr;
    epilogue.activation = {};
  }
  return epilogue;
}

/// What a block costs in one round, apart from its multiplications and the streams of A, B and C.
struct ProductExtras {
  Index flops_per_output = 0;
  Index scalars_per_row = 0;
  Index bytes_per_row = 0;
};

class ProductGrid {
 public:
  struct Block {
    Index batch;
    Index row;
    Index rows;
    Index column;
    Index columns;
  };

  /// `depth` is that of one round.
  ProductGrid(const GemmKernel& kernel, Index batches, Index rows, Index columns, Index depth,
              const ProductExtras& extras)
      : rows_(rows),
        columns_(columns),
        panel_width_(kernel.nr()),
        row_step_(kernel.mr()),
        row_blocks_(ceil_div(rows, row_step_)) {
    const Index column_bytes = std::max<Index>(depth, 1) * kernel.b.element_bytes;
    // With few rows there is little to reuse, and narrow blocks give all workers a share.
    const Index block_bytes = batches * row_blocks_ >= 4
                                  ? std::min<Index>(cache_sizes().l2 / 2, Index{1} << 18)
                                  : Index{1} << 16;
    const Index unit = kernel.nr() * (rows <= 2 ? 4 : 1);  // few rows need wide tiles
    column_step_ = even_piece(columns, block_bytes / column_bytes, unit);
    column_blocks_ = ceil_div(columns, column_step_);

    const Index height = std::min(rows, row_step_);
    const Index width = std::clamp<Index>(columns, 1, column_step_);
    panels_ = ceil_div(width, panel_width_);
    const Index outputs = height * round_up(width, vector_lanes());
    // A wide dot product of bytes does at least two multiplications in the time of one of floats.
    const Index flops_per_term = kernel.b.element_bytes == 1 && kernel.speed >= 64 ? 1 : 2;
    // The blocks in one column of blocks share a call of the microkernel, and the reading of B.
    constexpr Index call_scalars = 300;
    const Index sharers = std::max<Index>(row_blocks_, 1);
    const Index blocks = checked_product(checked_product(batches, column_blocks_), row_blocks_);
    work_ = {.items = checked_product(blocks, panels_),
             .flops = outputs * (flops_per_term * depth + extras.flops_per_output) / panels_,
             .scalars = (height * extras.scalars_per_row + call_scalars / sharers) / panels_,
             .bytes = height * (width * 4 + depth * kernel.a.element_bytes + extras.bytes_per_row) /
                          panels_ +
                      panel_width_ * column_bytes / sharers,
             .grain = panels_};
  }

  [[nodiscard]] Work work(Index rounds = 1) const noexcept {
    Work all = work_;
    all.rounds = rounds;
    return all;
  }

  /// Covers a tile's items with calls of `visit(Block)`, each of at most `most_rows` rows.
  template <class Visit>
  void for_each_block(const Tile& tile, Index most_rows, const Visit& visit) const {
    for (Index item = tile.begin; item < tile.end;) {
      const Index block = item / panels_;
      const Index panel = item - block * panels_;
      const Index panels = std::min(panels_ - panel, tile.end - item);
      const Index strip = block / row_blocks_;
      const Index first = block - strip * row_blocks_;
      const Index count =
          panels < panels_
              ? 1
              : std::min({row_blocks_ - first, (tile.end - item) / panels_, most_rows / row_step_});
      const Index row = first * row_step_;
      const Index column = strip % column_blocks_ * column_step_ + panel * panel_width_;
      if (column < columns_) {  // The last block may have fewer panels.
        visit(Block{strip / column_blocks_, row, std::min(count * row_step_, rows_ - row), column,
                    std::min(panels * panel_width_, columns_ - column)});
      }
      item += count * panels;
    }
  }

  /// A block's share of the f32 panels that the next block of columns reads in this round. `panels`
  /// is at the round's first row in the first panel.
  [[nodiscard]] Upcoming upcoming(const Block& block, const float* panels, Index nr,
                                  Index panel_bytes, Index depth) const noexcept {
    const Index next = block.column + column_step_;
    if (next >= columns_) return {};
    const Index run = depth * nr * Index{sizeof(float)};
    const Index bytes = ceil_div(std::min(block.columns, columns_ - next), nr) * run;
    const Index first = bytes * block.row / rows_;
    if (run == 0) return {};
    const Index wanted = bytes * (block.row + block.rows) / rows_ - first;
    return {address_number(panels, (next / nr + first / run) * panel_bytes + first % run),
            run == panel_bytes ? wanted : std::min(wanted, run - first % run)};
  }

 private:
  Index rows_;
  Index columns_;
  Index panel_width_;
  Index row_step_;
  Index row_blocks_;
  Index column_step_;
  Index column_blocks_;
  Index panels_;  ///< In a block.
  Work work_;
};

}  // namespace weft::detail
