// Cuts the depth of a product, its K, into blocks.
//
// A microkernel sums one block in registers, and adds the result to that of the blocks before. The
// cut therefore decides how a floating-point sum is rounded. It depends only on sizes, the kernel
// and the caches, and never on a clock or on the number of workers.
#pragma once

#include <algorithm>

#include "weft/core/arithmetic.hpp"

namespace weft::detail {

/// The depth of a convolution is its kernel's rows, by the taps in a row, by the input channels. A
/// plain matrix product has one tap, whose channels are all of K.
struct DepthShape {
  Index channels = 0;
  Index taps_per_row = 1;
  Index kernel_rows = 1;

  [[nodiscard]] Index taps() const noexcept { return taps_per_row * kernel_rows; }
  [[nodiscard]] Index depth() const noexcept { return channels * taps(); }
};

struct DepthBlock {
  Index first = 0;
  Index depth = 0;
  bool is_last = true;
  Index segment = 0;  ///< The number of its segment. See DepthBlocks.
  Index piece = 0;    ///< Its number within that segment.
};

/// What one call of a microkernel computes: a rectangle of C, in one block of the depth.
/// ProductGrid makes them.
struct ProductBlock {
  Index matrix = 0;  ///< Which product of a batch it belongs to.
  Index row = 0;
  Index rows = 0;
  Index column = 0;  ///< A multiple of the kernel's `nr`, if B is packed.
  Index columns = 0;
  DepthBlock k{};
  Index strip = 0;  ///< The number of its strip of columns, counted through all the matrices.
  /// Where its partial sums lie in `ProductOutput::partial_sums`, if there are any.
  Index sums_offset = 0;
  Index sums_stride = 0;
  bool has_next_rows = false;  ///< Whether at least `mr` more rows of the matrix follow it.
};

/// A depth block is whole rows of the kernel, or whole taps of one row, or a part of one tap. It
/// then suits a convolution that reads a row of adjacent pixels as one long tap as well as one that
/// does not, and which of the two it will be is not known when weights are packed.
///
/// So the depth consists of equal *segments* that no block crosses: one in all, or one for each
/// row, or one for each tap. Each segment is cut into *pieces* of one size, but for a shorter last.
class DepthBlocks {
 public:
  /// No block is deeper than `deepest`, unless that is under `cut`, at whose multiples a tap is
  /// cut. A depth of 0 has one block.
  DepthBlocks(const DepthShape& shape, Index deepest, Index cut = multiple) noexcept
      : depth_(shape.depth()), segment_(depth_), piece_(depth_) {
    if (depth_ <= deepest) return;
    const Index row = shape.taps_per_row * shape.channels;
    segment_ = row <= deepest ? depth_ : shape.channels <= deepest ? row : shape.channels;
    const Index unit = row <= deepest ? row : shape.channels <= deepest ? shape.channels : cut;
    piece_ = std::min(segment_, even_piece(segment_, deepest, unit));
    pieces_ = ceil_div(segment_, piece_);
    count_ = depth_ / segment_ * pieces_;
  }

  /// The usual `cut`, with which no kernel has to pad or to leave its unrolled loop.
  static constexpr Index multiple = 16;

  [[nodiscard]] Index count() const noexcept { return count_; }
  [[nodiscard]] Index depth() const noexcept { return depth_; }
  [[nodiscard]] Index largest() const noexcept { return piece_; }

  [[nodiscard]] DepthBlock operator[](Index number) const noexcept {
    if (count_ == 1) return {.depth = depth_};  // Small products should not pay for a division.
    const Index segment = number / pieces_;
    const Index piece = number % pieces_;
    return {segment * segment_ + piece * piece_, std::min(piece_, segment_ - piece * piece_),
            number + 1 == count_, segment, piece};
  }

  /// The block that has row `k` of B.
  [[nodiscard]] DepthBlock containing(Index k) const noexcept {
    return (*this)[count_ == 1 ? 0 : k / segment_ * pieces_ + k % segment_ / piece_];
  }

 private:
  Index depth_;
  Index segment_;  ///< The depth of one.
  Index piece_;
  Index pieces_ = 1;  ///< In a segment.
  Index count_ = 1;
};

}  // namespace weft::detail
