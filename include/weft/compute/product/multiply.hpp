// The product core: the one place from which a GEMM microkernel is called.
//
// `weft::gemm`, MatMul, Gemm, convolutions in floats and in bytes, Winograd's method and the
// recurrent cells all compute C = A B through it. So a kernel, a weight format or an epilogue that
// is added here serves all of them, and the GEMM that is benchmarked is the one that models run.
//
// Vocabulary, from small to large. A is M x K, B is K x N, and K is called the depth.
//
//   panel        The kernel's `nr` columns of B, packed.                         packed_weights.hpp
//   depth block  A range of K, so short that `mr` rows of A stay in the L1 cache.  depth_blocks.hpp
//   strip        As many columns as keep one depth block of B in the L2 cache.         blocking.hpp
//   block        Some rows and columns of a strip, in one depth block.             depth_blocks.hpp
//   item         The least that a tile can do: `mr` rows of one panel, in one round.       grid.hpp
//   tile         What a worker does between two looks for urgent work: some blocks.        grid.hpp
//   round        One or more depth blocks. A round starts when the last has ended.         grid.hpp
//   ring         Three buffers in which workers pack a changing B for each other.      ring_job.hpp
//
// The order of calls is:
//
//   1. When weights are loaded: a PackedWeights with blocks of at most `deepest_block`, and `pack`.
//   2. When the shapes are known: `packed_blocking` or `unpacked_blocking`, and from it a
//      ProductGrid, whose `work()` lets the cost model cut it into tiles.
//   3. In each tile: `ProductGrid::for_each_block`, and for each block `multiply_block`.
//
// `multiply_block` takes three things, which vary independently:
//
//   A       `matrix_rows` below, in place or packed, or a convolution's table of pixels.
//   B       `PackedWeights::panels`, or `matrix_in_place` below.
//   output  A ProductOutput, which holds the whole epilogue.                           epilogue.hpp
//
// Nothing here knows of plans, operators or threads, and nothing allocates. That is why a loop such
// as a convolution can be called from a test, or from the middle of another step's tile.
#pragma once

#include "weft/compute/product/epilogue.hpp"
#include "weft/compute/product/packed_weights.hpp"

namespace weft::detail {

/// Adds the product of one block. `a` and `b` are at its corner, and `output` is for the whole
/// matrix. The depth blocks of any one element must come in order. `upcoming` is memory that the
/// kernel may prefetch while it multiplies.
///
/// It is always inlined, so that a caller with small blocks pays only for the epilogue that it has.
[[gnu::always_inline]] inline void multiply_block(const GemmKernel& kernel,
                                                  const ProductBlock& block, const LeftOperand& a,
                                                  const RightOperand& b,
                                                  const ProductOutput& output,
                                                  const Upcoming& upcoming = {}) noexcept {
  WEFT_ASSERT(block.k.depth % a.taps == 0);
  GemmCall call{.rows = block.rows,
                .columns = block.columns,
                .depth = a.taps == 1 ? block.k.depth : block.k.depth / a.taps,
                .a = a,
                .b = b,
                .upcoming = upcoming,
                .prefetches_a = block.has_next_rows};
  std::optional<Conversion> conversion;
  prepare_output(kernel, block, output, call, conversion);
  kernel.multiply(call);
  finish_output(block, output, call);
}

/// The scratch that `matrix_rows` needs, or 0 if the kernel reads such a block where it lies.
inline Index packed_rows_bytes(const GemmKernel& kernel, const Strided& a,
                               const ProductBlock& block) noexcept {
  const bool pays = block.columns >= kernel.pack_a_from_columns &&
                    (block.rows >= kernel.mr() || kernel.pack_a_from_columns == 0);
  if (a.column_stride == 1 && !pays) return 0;
  return std::max<Index>(kernel.a.bytes(block.k.depth, block.rows), 1);
}

/// The block's part of the matrix `a`, packed into `scratch` if `packed_rows_bytes` is not 0.
inline LeftOperand matrix_rows(const GemmKernel& kernel, const Strided& a,
                               const ProductBlock& block, std::byte* scratch) noexcept {
  const Strided part = a.from(block.row, block.k.first);
  if (packed_rows_bytes(kernel, a, block) == 0) {
    return LeftOperand::in_place(part.data, part.row_stride);
  }
  kernel.pack_a(part, block.rows, block.k.depth, scratch);
  return LeftOperand::packed(scratch, std::max<Index>(kernel.a.panel_bytes(block.k.depth), 1));
}

/// The block's part of a B for which `choose_source` has said `in_place`.
inline RightOperand matrix_in_place(const Strided& b, const ProductBlock& block) noexcept {
  const void* const corner = b.from(block.k.first, block.column).data;
  return b.column_stride == 1 ? RightOperand::in_place(corner, b.row_stride)
                              : RightOperand::by_columns(corner, b.column_stride);
}

/// For a loop that has cut its product into tiles by itself: multiplies the rows and columns of
/// `block` through the depth blocks from `first` up to `end`. The rows of `a` are contiguous.
[[gnu::always_inline]] inline void multiply_depth_blocks(ProductBlock block, Index first, Index end,
                                                         const Strided& a, const PackedWeights& b,
                                                         const std::byte* b_memory,
                                                         const ProductOutput& output) noexcept {
  for (Index number = first; number < end; ++number) {
    block.k = b.blocks()[number];
    multiply_block(b.kernel(), block,
                   LeftOperand::in_place(a.from(block.row, block.k.first).data, a.row_stride),
                   b.panels(b_memory, block.k, block.column), output);
  }
}

}  // namespace weft::detail
