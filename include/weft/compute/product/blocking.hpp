// The blocking model: where B is read from, and how a product is cut so that it suits the caches.
//
// A microkernel takes `mr` rows of A past one panel of B after another, and then the next `mr` rows
// past the same panels. So the rows of A should stay in the L1 cache, which bounds a depth block,
// and the panels in the L2 cache, which then bounds the width of a strip.
//
// The depth blocks decide the order of the sums, so they follow only sizes, the kernel and the
// caches. Strips and rounds decide no result, and may follow the workers and the speed of the core.
#pragma once

#include <algorithm>

#include "weft/compute/gemm/info.hpp"
#include "weft/compute/product/packed_weights.hpp"
#include "weft/kernels/cost_model.hpp"
#include "weft/platform/detail/caches.hpp"

namespace weft::detail {

/// A batch of products of equal sizes, apart from their depth.
struct ProductShape {
  Index matrices = 1;
  Index rows = 0;
  Index columns = 0;
  bool stages_c = false;  ///< The rows of C are not contiguous. See `ProductOutput::staging`.
};

struct Blocking {
  GemmSource source;
  DepthBlocks depth;
  Index blocks_per_round;
  Index strip_columns;  ///< A multiple of the kernel's `nr`.
};

/// One depth block of a strip takes half the L2 cache, and leaves the rest to A and C. The upper
/// bound keeps the first tile of a strip short, since that tile may read all of it from memory.
inline Index strip_bytes() { return std::clamp<Index>(cache_sizes().l2 / 2, 64 << 10, 384 << 10); }

/// The deepest block for a B of that many columns, whose strips may take `bytes`.
inline Index deepest_block(const GemmKernel& kernel, Index columns, Index bytes = strip_bytes()) {
  // A quarter of the L1 cache is left for the panel that streams through it.
  const Index for_a = cache_sizes().l1 * 3 / 4 / (kernel.mr() * kernel.a.element_bytes);
  const Index width =
      std::min(round_up(std::max<Index>(columns, 1), kernel.nr()), kernel.least_block_columns);
  const Index for_b = bytes / (width * kernel.b.element_bytes);
  // One panel of a block is the least that a tile can do. That must be short on the slowest core
  // with this instruction set, as `item_nanoseconds` explains.
  const Index for_time = vector_lanes() >= 8 ? 2048 : 1024;
  return std::min({for_a, for_b, for_time});
}

/// With one or two rows, a kernel needs four panels at once to have enough independent sums.
constexpr Index panels_per_call(Index rows) noexcept { return rows <= 2 ? 4 : 1; }

/// The width of equal strips of at most `widest` columns. With `may_exceed`, a strip has at least
/// `panels_per_call` panels even if that is wider, and otherwise at least one.
inline Index even_strips(const GemmKernel& kernel, const ProductShape& shape, Index widest,
                         bool may_exceed) {
  // A staged block of a column-major C is written in runs as long as the block is high, so it is
  // narrow. Any other is bounded by the scratch that its partial sums or its residual may take.
  const Index most = std::min<Index>(widest, shape.stages_c ? 64 : 2048);
  return even_piece(shape.columns, most,
                    (may_exceed ? panels_per_call(shape.rows) : 1) * kernel.nr());
}

inline Blocking packed_blocking(const PackedWeights& weights, const ProductShape& shape) {
  const GemmKernel& kernel = weights.kernel();
  const DepthBlocks& blocks = weights.blocks();
  const Index block_depth = std::max<Index>(blocks.largest(), 1);
  // Few rows hardly reuse B, and cannot be divided among workers. So rounds are as deep as an item
  // allows, since workers wait for each other after each. Strips are narrow, to give every worker
  // some columns, unless there is a single row block, whose strips the grid divides by itself.
  constexpr Index few_row_blocks = 3;
  constexpr Index narrow_strip_bytes = 64 << 10;
  const Index row_blocks = ceil_div(shape.rows, kernel.mr());
  const bool has_few_rows = shape.matrices * row_blocks <= few_row_blocks;
  const Index columns = panels_per_call(shape.rows) * kernel.nr();
  const Index round_depth = count_in_item({.flops = 2 * std::min(shape.rows, kernel.mr()) * columns,
                                           .bytes = columns * kernel.b.element_bytes});
  const Index blocks_per_round = has_few_rows ? round_depth / block_depth : 1;
  const Index bytes = has_few_rows && row_blocks > 1 ? narrow_strip_bytes : strip_bytes();
  // One row reads each weight once, so no cache bounds its strips, and long calls stream best.
  const Index widest =
      shape.rows == 1 ? shape.columns : bytes / (block_depth * kernel.b.element_bytes);
  return {GemmSource::packed, blocks, even_piece(blocks.count(), blocks_per_round),
          even_strips(kernel, shape, widest, true)};
}

/// A B that is not packed: `depth` rows, laid out as `strides` says.
struct UnpackedMatrix {
  Index depth;
  Strided strides;

  [[nodiscard]] Index row_bytes() const noexcept {
    return std::abs(strides.row_stride) * strides.element_bytes;
  }

  /// A kernel that takes four cache lines from each row of B streams it from the L2 cache about as
  /// fast as it would a packed copy.
  [[nodiscard]] bool streams_from_l2(const GemmKernel& kernel) const {
    return kernel.nr() * strides.element_bytes >= 4 * cache_line &&
           depth * row_bytes() <= cache_sizes().l2 * 5 / 8;
  }
};

/// Packing B costs one pass over it, which must be won back over the rows of A. `rows` counts all
/// that share this B. Reading in place and the ring both need a C that can hold partial sums.
inline GemmSource choose_source(const GemmKernel& kernel, Index rows, Index columns,
                                const UnpackedMatrix& b, bool has_contiguous_a, bool sums_in_c) {
  if (kernel.in_place_columns != 0 && b.strides.column_stride == 1 && sums_in_c) {
    constexpr Index most_rows_from_l2 = 512;
    constexpr Index most_rows_from_l1 = 128;
    const bool is_in_l1 =
        b.depth * b.row_bytes() <= cache_sizes().l1 / 2 && columns % kernel.in_place_columns == 0;
    // Rows a multiple of 1 KiB apart push each other out of the caches before A's later rows come.
    const Index most_rows_from_memory = kernel.mr() * (b.row_bytes() % 1024 == 0 ? 2 : 4);
    const Index most_rows = b.streams_from_l2(kernel) ? most_rows_from_l2
                            : is_in_l1                ? most_rows_from_l1
                                                      : most_rows_from_memory;
    if (rows <= most_rows) return GemmSource::in_place;
  }
  if (rows <= kernel.dot_rows && kernel.in_place_columns != 0 && b.strides.row_stride == 1 &&
      b.depth > 0 && has_contiguous_a) {
    return GemmSource::in_place;
  }
  // In the ring all workers are in the same strip, so it takes many rows to keep them busy.
  constexpr Index least_ring_rows = 1024;
  const bool has_several_blocks = b.depth * columns * kernel.b.element_bytes > strip_bytes();
  return rows >= least_ring_rows && has_several_blocks && sums_in_c ? GemmSource::ring
                                                                    : GemmSource::per_worker;
}

/// The most of B that one tile packs or reads in place, which takes some 30 µs from memory.
inline constexpr Index unpacked_tile_bytes = 256 << 10;

/// The ring packs a block in this many tiles.
inline constexpr Index ring_packing_tiles = 2;

inline Blocking in_place_blocking(const GemmKernel& kernel, const ProductShape& shape,
                                  const UnpackedMatrix& b) {
  const Index size = b.strides.element_bytes;
  const bool has_rows = b.strides.column_stride == 1;
  Index bytes = unpacked_tile_bytes;
  Index round_depth = has_rows ? 512 : 2048;  // Dot products want long columns.
  if (has_rows && shape.rows == 1) {
    // One row of A reads whole rows of B as a plain stream, which is about twice as fast.
    bytes *= 2;
    round_depth = bytes / size / std::clamp<Index>(shape.columns, 512, 2048);
  }
  // Rows of B that lie far apart are taken a few at a time, as streams that a prefetcher can
  // follow. Shallow rounds make the strips wide, and so the streams long.
  constexpr Index far_rows = 64;
  const bool is_far = has_rows && shape.rows > 1 && !shape.stages_c && !b.streams_from_l2(kernel) &&
                      std::min(b.depth, round_depth) * b.row_bytes() > cache_sizes().l1;
  if (is_far && shape.columns > 2 * bytes / (round_depth * size)) round_depth = 2 * far_rows;
  const DepthBlocks blocks({b.depth}, is_far ? far_rows : round_depth);
  const Index block_depth = std::max<Index>(blocks.largest(), 1);
  const Index per_round = even_piece(blocks.count(), round_depth / block_depth);
  return {GemmSource::in_place, blocks, per_round,
          even_strips(kernel, shape, bytes / (per_round * block_depth * size), true)};
}

/// For a B that the tiles pack: each for itself, or together into the ring.
inline Blocking packing_blocking(const GemmKernel& kernel, const ProductShape& shape,
                                 const UnpackedMatrix& b, GemmSource source) {
  Index bytes = unpacked_tile_bytes * (source == GemmSource::ring ? ring_packing_tiles : 1);
  if (b.strides.column_stride != 1) bytes /= 2;  // Packing a transposed B is twice as slow.
  bytes = std::min(bytes, strip_bytes());
  const DepthBlocks blocks({b.depth}, deepest_block(kernel, shape.columns, bytes));
  // A core that is over twice as slow as the reference packs narrower strips.
  const double share = std::min(2 / core_speed().scalar_slowdown, 1.0);
  const Index widest = static_cast<Index>(share * static_cast<double>(bytes)) /
                       (std::max<Index>(blocks.largest(), 1) * kernel.b.element_bytes);
  return {source, blocks, 1, even_strips(kernel, shape, widest, false)};
}

/// `source` is what `choose_source` has said.
inline Blocking unpacked_blocking(const GemmKernel& kernel, const ProductShape& shape,
                                  const UnpackedMatrix& b, GemmSource source, Index workers) {
  Blocking blocking = source == GemmSource::in_place ? in_place_blocking(kernel, shape, b)
                                                     : packing_blocking(kernel, shape, b, source);
  if (source == GemmSource::ring || shape.matrices % workers == 0 || shape.columns == 0) {
    return blocking;
  }
  // Workers that each have whole strips do not pack or read the same part of B. That is worth
  // narrower strips, unless C is so tall that B hardly counts, or the last strip would be much
  // narrower than the others while there are enough rows to divide instead.
  constexpr Index least_tall_rows = 256;
  constexpr Index least_row_blocks_each = 4;
  const Index strips = round_up(ceil_div(shape.columns, blocking.strip_columns), workers);
  const Index width = round_up(ceil_div(shape.columns, strips), kernel.nr());
  const bool is_tall = shape.columns * shape.matrices < std::min(shape.rows, least_tall_rows);
  const bool is_uneven = 16 * width * strips > 17 * shape.columns;
  const bool has_rows = shape.rows >= least_row_blocks_each * kernel.mr() * workers;
  if (!is_tall && !(is_uneven && has_rows)) blocking.strip_columns = width;
  return blocking;
}

}  // namespace weft::detail
