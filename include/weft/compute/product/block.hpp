// The part of a product that one call of a microkernel computes.
#pragma once

#include "weft/compute/product/depth_blocks.hpp"

namespace weft::detail {

/// A rectangle of C, and one block of the depth. ProductGrid makes them.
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
};

}  // namespace weft::detail
