// Cuts a batch of matrix products with packed B into the items of a step.
//
// An item is one microkernel's rows by a block of columns whose part of B stays in the L2 cache.
// Items run down the rows of one block before they go to the next, so B is read from memory once,
// and workers split a product with small weights by rows and one with large weights by columns.
#pragma once

#include <algorithm>

#include "weft/kernels/gemm/microkernel.hpp"
#include "weft/plan/step.hpp"
#include "weft/platform/caches.hpp"

namespace weft::detail {

/// The most of K that one round multiplies: the rows of A for one tile then stay in the L1 cache.
constexpr Index deepest_round(const GemmKernel& kernel, Index rows) noexcept {
  return rows < kernel.mr() ? 4608 : 1152;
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
  ProductGrid(const GemmKernel& kernel, Index batches, Index rows, Index columns, Index depth)
      : rows_(rows),
        columns_(columns),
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
    const Index width = std::min(columns, column_step_);
    work_.items = checked_product(checked_product(batches, column_blocks_), row_blocks_);
    work_.flops = 2 * height * width * depth;
    work_.bytes = height * (width * 4 + depth * kernel.a.element_bytes) +
                  width * column_bytes / std::max<Index>(row_blocks_, 1);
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
      const Index strip = item / row_blocks_;
      const Index first = item - strip * row_blocks_;
      const Index count = std::min({row_blocks_ - first, tile.end - item, most_rows / row_step_});
      const Index row = first * row_step_;
      const Index column = strip % column_blocks_ * column_step_;
      visit(Block{strip / column_blocks_, row, std::min(count * row_step_, rows_ - row), column,
                  std::min(column_step_, columns_ - column)});
      item += count;
    }
  }

  /// A block's share of the f32 panels that the next block of columns reads in this round. `panels`
  /// is at the round's first row in the first panel.
  [[nodiscard]] Upcoming upcoming(const Block& block, const float* panels, Index nr,
                                  Index panel_bytes, Index depth) const noexcept {
    const Index next = block.column + column_step_;
    if (next >= columns_) return {};
    const Index run = depth * nr * Index{sizeof(float)};
    const Index bytes = ceil_div(std::min(column_step_, columns_ - next), nr) * run;
    const Index first = bytes * block.row / rows_;
    if (run == 0) return {};
    const Index wanted = bytes * (block.row + block.rows) / rows_ - first;
    return {address_number(panels, (next / nr + first / run) * panel_bytes + first % run),
            run == panel_bytes ? wanted : std::min(wanted, run - first % run)};
  }

 private:
  Index rows_;
  Index columns_;
  Index row_step_;
  Index row_blocks_;
  Index column_step_;
  Index column_blocks_;
  Work work_;
};

}  // namespace weft::detail
