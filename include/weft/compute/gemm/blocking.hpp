// How a product is cut into blocks and tiles, and where its B comes from.
//
// The block of K decides the order of the sums, and so depends only on the sizes, the kernel and
// the caches. The blocks of M and N decide no result and may follow the number of workers
// and the measured speed of the core.
#pragma once

#include <algorithm>
#include <string_view>

#include "weft/compute/gemm/problem.hpp"
#include "weft/kernels/core_speed.hpp"
#include "weft/platform/detail/caches.hpp"

namespace weft {

/// Where the microkernel reads B.
enum class GemmSource : std::uint8_t {
  packed,      ///< From a PackedMatrix.
  in_place,    ///< Where it lies: B is small, or A has too few rows for packing to pay.
  per_worker,  ///< Each worker packs the columns that it multiplies.
  ring,        ///< Workers share blocks, and pack the next while they multiply the current.
};

/// What was chosen for a product.
struct GemmInfo {
  std::string_view kernel;
  Isa isa = Isa::portable;
  Index kernel_rows = 0;  ///< The microkernel's tile.
  Index kernel_columns = 0;
  Index block_rows = 0;  ///< One preemptible tile.
  Index block_columns = 0;
  Index block_depth = 0;
  GemmSource source = GemmSource::packed;
};

namespace detail {

/// A block of packed B takes half the L2 cache, and leaves the rest to A and C.
inline Index b_block_bytes() {
  return std::clamp<Index>(cache_sizes().l2 / 2, 64 << 10, 384 << 10);
}

/// The most of B that one tile reads in place or packs, which takes some 30 µs from memory.
inline constexpr Index unpacked_bytes = Index{1} << 18;

/// The most of B in a block that is multiplied packed. Packing a transposed B is twice as slow.
inline Index most_block_bytes(const GemmProblem& problem, GemmSource source) {
  const Index at_once = problem.b.has_contiguous_rows() ? unpacked_bytes : unpacked_bytes / 2;
  if (source == GemmSource::per_worker) return std::min(b_block_bytes(), at_once);
  // The ring packs a block in two parts.
  return source == GemmSource::ring ? std::min(b_block_bytes(), 2 * at_once) : b_block_bytes();
}

/// A microkernel's rows of A stay in the L1 cache, while a block of B streams past them.
inline Index depth_of_block(const GemmKernel& kernel, Index depth, Index columns,
                            Index block_bytes) {
  const Index by_a = cache_sizes().l1 * 3 / 4 / (kernel.mr() * kernel.a.element_bytes);
  const Index width =
      std::min(round_up(std::max<Index>(columns, 1), kernel.nr()), kernel.least_block_columns);
  const Index by_b = block_bytes / (width * kernel.b.element_bytes);
  return even_piece(depth, std::min({Index{4096}, by_a, by_b}), 16);
}

inline PackedPanels pack_all_panels(const GemmKernel& kernel, const AnyMatrix& b) {
  checked_extent(b, "B");
  require(b.batches == 1, "B has ", b.batches, " batches, but batches share one B");
  PackedPanels packed{&kernel, b.rows, b.columns, b.multis,
                      depth_of_block(kernel, b.rows, b.columns, b_block_bytes())};
  const Index panels =
      checked_product(checked_product(b.multis, packed.blocks()), ceil_div(b.columns, kernel.nr()));
  packed.memory = AlignedBuffer(checked_product(panels, kernel.b.panel_bytes(packed.block_depth)));
  for (Index multi = 0; multi < b.multis; ++multi) {
    for (Index k = 0; k < packed.blocks() * packed.block_depth; k += packed.block_depth) {
      kernel.pack_b({b.at(multi, 0, k, 0), b.row_stride, b.column_stride},
                    std::min(packed.block_depth, b.rows - k), b.columns, packed.block(multi, k));
    }
  }
  return packed;
}

/// A microkernel that takes four cache lines from each row of B streams it from the L2 cache about
/// as fast as it would a packed copy.
inline bool streams_b_from_l2(const GemmProblem& problem) noexcept {
  const AnyMatrix& b = problem.b;
  return problem.kernel->nr() * b.element_bytes >= 4 * cache_line &&
         b.rows * b.row_stride * b.element_bytes <= cache_sizes().l2 * 5 / 8;
}

inline GemmSource choose_source(const GemmProblem& problem) {
  const GemmKernel& kernel = *problem.kernel;
  const AnyMatrix& b = problem.b;
  const Index rows = problem.c.rows * problem.c.batches;
  if (problem.packed != nullptr) return GemmSource::packed;
  if (kernel.in_place_columns != 0 && b.has_contiguous_rows() && problem.sums_in_c()) {
    const bool is_small = b.rows * b.row_stride * b.element_bytes <= cache_sizes().l1 / 2 &&
                          b.columns % kernel.in_place_columns == 0;
    // Rows a multiple of 1 KiB apart push each other out of the caches before A's later rows come.
    const Index few_rows = kernel.mr() * (b.row_stride * b.element_bytes % 1024 == 0 ? 2 : 4);
    const Index most_rows = streams_b_from_l2(problem) ? 512 : is_small ? 128 : few_rows;
    if (rows <= most_rows) return GemmSource::in_place;
  }
  if (rows <= kernel.dot_rows && b.row_stride == 1 && b.rows > 0 && problem.a.has_contiguous_rows())
    return GemmSource::in_place;
  const bool has_blocks = b.rows * b.columns * kernel.b.element_bytes > b_block_bytes();
  return rows >= 1024 && has_blocks && problem.sums_in_c() ? GemmSource::ring
                                                           : GemmSource::per_worker;
}

/// `amount`, less by as much as this core is slower than the reference. A kernel's speed already
/// allows for the width of its vectors, so that is taken out of the measurement.
inline Index at_core_speed(Index amount) {
  constexpr double reference_lanes = 8;
  const CoreSpeed speed = core_speed();
  const double width = std::min(static_cast<double>(vector_lanes()) / reference_lanes, 1.0);
  return static_cast<Index>(static_cast<double>(amount) /
                            std::max(speed.scalar_slowdown, speed.vector_slowdown * width));
}

/// The elements of C in a tile of about 30 µs, and fewer where workers would not finish together. A
/// product shorter than a hand-off between them stays whole.
inline Index outputs_of_tile(const GemmKernel& kernel, Index all_outputs, Index depth,
                             Index workers) {
  // Many cores take two cycles for a 512-bit vector, and so reach half of a kernel's speed.
  const Index cycles_per_tile = vector_lanes() > 8 ? 60'000 : 90'000;
  constexpr Index least_cycles = 4'000;
  const Index outputs = at_core_speed(cycles_per_tile) * kernel.speed / depth;
  const Index least = least_cycles * kernel.speed / depth;
  if (workers == 1 || all_outputs < 3 * least) return outputs;
  const Index tiles_each = std::clamp<Index>(all_outputs / (least * workers + 1), 1, 8);
  return std::min(outputs, std::max(ceil_div(all_outputs, tiles_each * workers), least));
}

/// Workers that each have whole blocks of columns do not pack or read the same part of B. Returns
/// the width of such blocks, or `columns` if workers had better divide the rows.
inline Index columns_for_workers(const GemmProblem& problem, GemmSource source, Index columns,
                                 Index workers) {
  const GemmKernel& kernel = *problem.kernel;
  const AnyMatrix& c = problem.c;
  const bool has_panels = source == GemmSource::packed || kernel.in_place_columns == 0;
  const Index blocks = round_up(ceil_div(c.columns, columns), workers);
  const Index width =
      round_up(ceil_div(c.columns, blocks), has_panels ? kernel.nr() : kernel.in_place_columns);
  const bool is_uneven = 16 * width * blocks > 17 * c.columns;
  const bool has_rows = c.rows * c.batches >= 4 * kernel.mr() * workers;
  return is_uneven && has_rows && columns >= c.columns ? columns : width;
}

/// One row of A reads B in place as a plain stream, which is about twice as fast as a block of it.
inline constexpr Index streamed_bytes = 2 * unpacked_bytes;

/// One row of A reads whole rows of B, and so fewer of them.
inline Index depth_in_place(const GemmProblem& problem) {
  if (!problem.b.has_contiguous_rows()) return 2048;
  if (problem.c.rows > 1) return 512;
  return streamed_bytes / problem.b.element_bytes / std::clamp<Index>(problem.c.columns, 512, 2048);
}

inline GemmInfo choose_blocking(const GemmProblem& problem, Index workers) {
  const GemmKernel& kernel = *problem.kernel;
  const AnyMatrix& c = problem.c;
  const Index depth = problem.a.columns;
  GemmInfo info{kernel.name, kernel.isa, kernel.mr(), kernel.nr()};
  info.source = choose_source(problem);
  const bool is_in_place = info.source == GemmSource::in_place;
  const Index block_bytes = most_block_bytes(problem, info.source);
  info.block_depth = problem.packed != nullptr ? problem.packed->block_depth
                     : is_in_place             ? even_piece(depth, depth_in_place(problem), 16)
                                   : depth_of_block(kernel, depth, c.columns, block_bytes);

  const Index tile_depth = std::max<Index>(std::min(depth, info.block_depth), 8);
  // Few rows take about as long as half a register block, or a whole one if B outgrows the cache.
  const bool is_stream = is_in_place && c.rows == 1 && problem.b.has_contiguous_rows();
  const Index least_rows = is_stream && depth > info.block_depth ? kernel.mr() : kernel.mr() / 2;
  const Index all_outputs = std::max(c.rows, least_rows) * c.columns * c.multis * c.batches;
  const Index outputs = outputs_of_tile(kernel, all_outputs, tile_depth, workers);

  const Index column_bytes = info.block_depth * kernel.b.element_bytes;
  const Index fits = std::min(block_bytes, at_core_speed(2 * unpacked_bytes)) / column_bytes;
  const Index unit =
      kernel.nr() * (c.rows <= 2 && fits >= 4 * kernel.nr() ? 4 : 1);  // few rows need wide tiles
  // B in place comes from memory, in runs that should be long.
  Index widest = is_in_place
                     ? at_core_speed(is_stream ? streamed_bytes : unpacked_bytes) / column_bytes
                     : std::min(fits, outputs / kernel.mr());
  // A column-major C is written in runs as long as a tile is high.
  widest = std::min<Index>(widest, c.has_contiguous_rows() ? 2048 : 64);
  info.block_columns = even_piece(c.columns, widest, unit);
  if (all_outputs > outputs && info.source != GemmSource::ring && c.multis % workers != 0 &&
      c.columns * c.multis >= std::min(c.rows * c.batches, 2 * fits)) {
    info.block_columns = columns_for_workers(problem, info.source, info.block_columns, workers);
  }

  // A tile's packed A and staged C each have a part of the scratch of their own, and
  // may come from memory.
  const Index staged =
      at_core_speed(Index{1} << 16) / std::max(info.block_columns, info.block_depth);
  const Index tallest =
      round_up(outputs / std::clamp<Index>(c.columns, 1, info.block_columns), kernel.mr());
  info.block_rows = even_piece(c.rows, std::min(tallest, staged), kernel.mr());
  return info;
}

}  // namespace detail
}  // namespace weft
