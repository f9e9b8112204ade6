// Packs the right operand of a product into the panels of the f32 microkernel.
#pragma once

#include "weft/kernels/gemm/f32.hpp"
#include "weft/lowering/product_grid.hpp"
#include "weft/plan/layout.hpp"

namespace weft::detail {

inline const GemmKernel& f32_kernel() {
  static const GemmKernel& kernel = best_gemm_kernel<float>();
  return kernel;
}

/// From [batch..., taps, depth, columns] to [batch..., panels, taps, depth, nr], dense.
inline Operand pack_panels(Planner& planner, const Operand& matrices) {
  const GemmKernel* kernel = &f32_kernel();
  const Index nr = kernel->nr();
  const Index rank = matrices.rank();
  const Index taps = matrices.shape()[rank - 3];
  const Index depth = matrices.shape()[rank - 2];
  const Index columns = matrices.shape()[rank - 1];
  const Index panels = ceil_div(columns, nr);

  Shape shape = matrices.shape().slice(0, rank - 3);
  const LoopNest<1> batches(shape, {matrices.strides()}, natural_order(shape.rank()));
  for (const Index size : {panels, taps, depth, nr}) shape.push_back(size);
  const Operand result = planner.allocate(DataType::f32, shape);

  // Where neither rows nor columns are contiguous, the elements between them are fetched too.
  const Shape strides = matrices.strides().slice(rank - 3, rank);
  const Index gap = std::min({std::abs(strides[1]), std::abs(strides[2]), Index{16}});
  const Work row{.scalars = gap > 1 ? nr : 0,
                 .bytes = nr * (12 + 4 * gap) +
                          (std::abs(strides[1]) > nr ? bytes_per_jump(span_bytes(matrices)) : 0)};
  const Index piece = even_piece(depth, std::min<Index>(count_in_item(row), 256), 16);
  const Index pieces = ceil_div(depth, piece);
  const auto from = planner.read<float>(matrices);
  const auto to = planner.write<float>(result);
  const Work work{.items = batches.elements() * pieces * panels * taps,
                  .scalars = std::min(piece, depth) * row.scalars + 40,
                  .bytes = std::min(piece, depth) * row.bytes};
  planner.add_step("pack", work, [=](const Tile& tile) {
    for (Index item = tile.begin; item < tile.end; ++item) {
      const Index tap = item % taps;
      const Index panel = item / taps % panels;
      const Index k = item / taps / panels % pieces * piece;
      const Index batch = item / taps / panels / pieces;
      const float* source = tile[from] + batches.offsets(batch)[0] + tap * strides[0] +
                            k * strides[1] + panel * nr * strides[2];
      kernel->pack_b({source, strides[1], strides[2]}, std::min(piece, depth - k),
                     std::min(nr, columns - panel * nr),
                     tile[to] + (((batch * panels + panel) * taps + tap) * depth + k) * nr);
    }
  });
  return result;
}

}  // namespace weft::detail
