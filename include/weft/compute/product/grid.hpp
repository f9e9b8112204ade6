// Numbers the blocks of a batch of products, so that a step can be cut into tiles.
//
// An item, which is the least that a tile can do, is `mr` rows of one panel. Items are numbered
// along the panels of a strip, then down its rows, then by strip and by matrix. A tile is a range
// of items, and each worker starts on its own stretch of the tiles. So B is read from memory once,
// and workers divide a product with small weights by rows, and one with large weights by columns.
//
// A tile normally has whole rows of a strip. It ends between two panels only on a slow core, or if
// the product has so few rows that there is nothing else to divide.
#pragma once

#include <algorithm>

#include "weft/compute/product/blocking.hpp"

namespace weft::detail {

/// What a caller's source of A and its epilogue add to the cost of a depth block, in the units of
/// `Work`, and how they limit a block.
struct BlockCosts {
  Index flops_per_output = 0;
  Index scalars_per_row = 0;
  Index bytes_per_row = 0;
  Index most_rows = INT32_MAX;
};

class ProductGrid {
 public:
  /// Throws if the number of items overflows.
  ProductGrid(const GemmKernel& kernel, const ProductShape& shape, const Blocking& blocking,
              const BlockCosts& costs = {})
      : blocking_(blocking),
        rows_(shape.rows),
        columns_(shape.columns),
        panel_columns_(kernel.nr()),
        item_rows_(kernel.mr()),
        row_blocks_(ceil_div(rows_, item_rows_)),
        strips_(ceil_div(columns_, blocking.strip_columns)),
        panels_(ceil_div(std::clamp<Index>(columns_, 1, blocking.strip_columns), panel_columns_)) {
    // A block of A may be packed, and one of C staged. This many elements keep either in the cache.
    constexpr Index most_elements = Index{1} << 16;
    const Index longest_row = std::max(blocking.depth.largest(), panels_ * panel_columns_);
    most_row_blocks_ =
        std::max<Index>(std::min(costs.most_rows, most_elements / longest_row) / item_rows_, 1);
    estimate_work(kernel, shape, costs);
  }

  [[nodiscard]] const Blocking& blocking() const noexcept { return blocking_; }
  [[nodiscard]] const Work& work() const noexcept { return work_; }
  [[nodiscard]] Index items_per_strip() const noexcept { return row_blocks_ * panels_; }
  [[nodiscard]] Index items_per_row_block() const noexcept { return panels_; }

  /// The room that each item needs in `ProductOutput::partial_sums`.
  [[nodiscard]] Index sums_per_item() const noexcept {
    return std::min(rows_, item_rows_) * panel_columns_;
  }

  /// No block has more rows, columns or depth than this one, which is there to size scratch by.
  [[nodiscard]] ProductBlock largest_block() const noexcept {
    return {.rows = std::min(rows_, most_row_blocks_ * item_rows_),
            .columns = std::min(columns_, blocking_.strip_columns),
            .k = blocking_.depth[0]};
  }

  /// All the rows and columns of a strip, as one block.
  [[nodiscard]] ProductBlock whole_strip(Index strip, const DepthBlock& k) const noexcept {
    const Index column = strip % strips_ * blocking_.strip_columns;
    const Index columns = std::min(blocking_.strip_columns, columns_ - column);
    return {strip / strips_, 0, rows_, column, columns, k, strip};
  }

  /// Covers the items from `begin` up to `end` in one round with calls of `visit(ProductBlock)`.
  /// Adjacent rows are joined into one block, which saves calls of the microkernel.
  template <class Visit>
  void for_each_block(Index begin, Index end, Index round, const Visit& visit) const {
    const Index first_k = round * blocking_.blocks_per_round;
    const Index end_k = std::min(first_k + blocking_.blocks_per_round, blocking_.depth.count());
    for (Index item = begin; item < end;) {
      const Index row_block = item / panels_;  // counted through all the strips
      const Index panel = item - row_block * panels_;
      const Index panels = std::min(panels_ - panel, end - item);
      const Index strip = row_block / row_blocks_;
      const Index first = row_block - strip * row_blocks_;
      const Index count =
          panels < panels_
              ? 1
              : std::min({row_blocks_ - first, (end - item) / panels_, most_row_blocks_});
      item += count * panels;

      ProductBlock block = whole_strip(strip, {});
      block.row = first * item_rows_;
      block.rows = std::min(count * item_rows_, rows_ - block.row);
      block.column += panel * panel_columns_;
      block.columns = std::min(panels * panel_columns_, columns_ - block.column);
      block.has_next_rows = block.row + block.rows + item_rows_ <= rows_;
      block.sums_offset = row_block * panels_ * sums_per_item() + panel * panel_columns_;
      block.sums_stride = panels_ * panel_columns_;
      if (block.columns <= 0) continue;  // The last strip may have fewer panels than the others.
      for (Index k = first_k; k < end_k; ++k) {
        block.k = blocking_.depth[k];
        visit(block);
      }
    }
  }

  /// Covers some rows of every matrix, through the whole depth, for a caller that has its own
  /// tiles. Each block is finished before the next, so all have their partial sums at offset 0.
  template <class Visit>
  void for_each_block_of_rows(Index first, Index end, const Visit& visit) const {
    for (Index strip = 0; strip * items_per_strip() < work_.items; ++strip) {
      ProductBlock block = whole_strip(strip, {});
      block.sums_stride = block.columns;
      for (block.row = first; block.row < end; block.row += block.rows) {
        block.rows = std::min(most_row_blocks_ * item_rows_, end - block.row);
        for (Index k = 0; k < blocking_.depth.count(); ++k) {
          block.k = blocking_.depth[k];
          visit(block);
        }
      }
    }
  }

  /// A block's share of the packed weights that the next strip reads. All the blocks of a strip
  /// together thus prefetch the next. Weights that fit the L2 cache need none of this, and a single
  /// row has no time to spare for it.
  [[nodiscard]] Upcoming upcoming(const PackedWeights& weights, const std::byte* memory,
                                  const ProductBlock& block) const noexcept {
    if (weights.bytes() <= l2_bytes_ || rows_ == 1) return {};
    const Index distance = whole_strip(block.strip, block.k).columns;
    const Upcoming all = weights.after(memory, block.k, block.column, block.columns, distance);
    return all.share(block.row, block.rows, rows_);
  }

 private:
  void estimate_work(const GemmKernel& kernel, const ProductShape& shape, const BlockCosts& costs) {
    const Index calls = blocking_.blocks_per_round;
    const Index depth = std::min(calls * blocking_.depth.largest(), blocking_.depth.depth());
    const Index height = std::min(rows_, item_rows_);
    const Index width = largest_block().columns;
    const Index outputs = height * round_up(width, vector_lanes());
    // A wide dot product of bytes does at least two multiplications in the time of one of floats.
    const Index flops_per_term = kernel.a.element_bytes == 1 && kernel.speed >= 64 ? 1 : 2;
    const Index row_bytes = width * 4 + depth * kernel.a.element_bytes + costs.bytes_per_row;
    // The rows of a strip share the setting up of a microkernel's call, and the reading of B.
    constexpr Index scalars_per_call = 300;
    const Index sharers = std::max<Index>(row_blocks_, 1);
    const Index passes_over_b = blocking_.source == GemmSource::per_worker ? 2 : 1;
    const Index panel_bytes = kernel.b.code_bits != 0 ? kernel.b.panel_bytes(depth)
                                                      : panel_columns_ * std::max<Index>(depth, 1) *
                                                            kernel.b.element_bytes;
    work_ = {
        .items = checked_product(checked_product(shape.matrices, strips_),
                                 checked_product(row_blocks_, panels_)),
        .rounds = ceil_div(blocking_.depth.count(), calls),
        .flops = outputs * (flops_per_term * depth + costs.flops_per_output) / panels_,
        .scalars = calls * (height * costs.scalars_per_row + scalars_per_call / sharers) / panels_,
        .bytes = height * row_bytes / panels_ + passes_over_b * panel_bytes / sharers,
        .grain = grain()};
  }

  /// How many items a tile should take together.
  [[nodiscard]] Index grain() const noexcept {
    // B in place is not kept in any cache, so one tile should take it past all of a few rows.
    constexpr Index few_row_blocks = 4;
    if (blocking_.source == GemmSource::in_place && row_blocks_ <= few_row_blocks) {
      return items_per_strip();
    }
    // A single row block reuses nothing within a strip of packed weights.
    const bool divides_strips = blocking_.source == GemmSource::packed && row_blocks_ == 1;
    return divides_strips ? std::min(panels_per_call(rows_), panels_) : panels_;
  }

  Blocking blocking_;
  Index rows_;
  Index columns_;
  Index panel_columns_;
  Index item_rows_;
  Index row_blocks_;       ///< How many times `item_rows_` cover the rows.
  Index strips_;           ///< In one matrix.
  Index panels_;           ///< In a strip.
  Index most_row_blocks_;  ///< In a block.
  Index l2_bytes_ = cache_sizes().l2;
  Work work_;
};

}  // namespace weft::detail
