// How the depth of an 8-bit product is cut into blocks, one for each round of its step.
//
// A packed panel ends with the sums of its columns, so each block is packed by itself, and the cut
// is fixed when the weights are packed. The sums are exact, so it changes no result.
#pragma once

#include <algorithm>

#include "weft/kernels/core_speed.hpp"
#include "weft/kernels/gemm/microkernel.hpp"

namespace weft::detail {

class DepthBlocks {
 public:
  struct Range {
    Index first;
    Index depth;
  };

  /// For a convolution whose kernel has `rows` rows of `taps` taps, with `inputs` channels each. A
  /// block is whole rows, or whole taps of one row, or a piece of one tap. It therefore suits a
  /// plan that joins the taps of a row into one as well as a plan that does not.
  DepthBlocks(Index rows, Index taps, Index inputs, bool are_constant) {
    // The microkernels take up to 2 KiB of a row of A at once. Slow cores need shorter items. So
    // do weights that each request packs, because one panel of a block is packed in one piece.
    const Index deepest = !are_constant ? 640 : vector_lanes() >= 8 ? 2048 : 1024;
    const Index row = taps * inputs;
    segment_ = row <= deepest ? rows * row : inputs <= deepest ? row : inputs;
    const Index unit = row <= deepest ? row : inputs <= deepest ? inputs : 16;
    piece_ = std::min(segment_, even_piece(segment_, deepest, std::max<Index>(unit, 1)));
    if (segment_ == 0) return;
    pieces_ = ceil_div(segment_, piece_);
    count_ = rows * row / segment_ * pieces_;
  }

  /// For a matrix product.
  DepthBlocks(Index depth, bool are_constant) : DepthBlocks(1, 1, depth, are_constant) {}

  /// At least 1.
  [[nodiscard]] Index count() const noexcept { return count_; }
  [[nodiscard]] Index largest_depth() const noexcept { return piece_; }

  [[nodiscard]] Range operator[](Index block) const noexcept {
    if (count_ == 1) return {0, piece_};
    const Index within = block % pieces_ * piece_;
    return {block / pieces_ * segment_ + within, std::min(piece_, segment_ - within)};
  }

  /// From one packed block of that many columns to the next.
  [[nodiscard]] Index stride_bytes(const GemmKernel& kernel, Index columns) const {
    return checked_product(ceil_div(columns, kernel.nr()), kernel.b.panel_bytes(piece_));
  }

 private:
  Index segment_;  ///< No block crosses a multiple of this.
  Index piece_;
  Index pieces_ = 1;  ///< In a segment.
  Index count_ = 1;
};

}  // namespace weft::detail
