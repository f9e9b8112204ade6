// The right operand of a product, B, while a plan is made, and the step that packs it.
//
// Packing is an ordinary step. For constant weights it therefore runs when the model is loaded, and
// for a B that changes it runs in each request.
#pragma once

#include <optional>

#include "weft/compute/product/blocking.hpp"
#include "weft/plan/layout.hpp"

namespace weft::detail {

/// The strides of an operand's last two axes, without an address. An absent one has none.
inline Strided strides_of_matrix(const Operand& x) {
  if (!x) return {};
  return {nullptr, x.strides()[x.rank() - 2], x.shape().back() > 1 ? x.strides().back() : 1,
          size_of(x.type())};
}

/// The same matrix at an address, and `offset` elements after it.
inline Strided placed(Strided matrix, const void* data, Index offset) noexcept {
  matrix.data = static_cast<const std::byte*>(data) + offset * matrix.element_bytes;
  return matrix;
}

/// Adds the step that packs [batch..., taps, channels, columns] into [batch..., 1, bytes].
inline Operand add_packing(Planner& planner, const Operand& source, const PackedWeights& weights) {
  const PanelFormat& format = weights.kernel().b;
  const Index rank = source.rank();
  const Index taps = source.shape()[rank - 3];
  const Index channels = std::max<Index>(source.shape()[rank - 2], 1);
  const Index tap_stride = source.strides()[rank - 3];
  const Strided strides = strides_of_matrix(source);
  Shape shape = source.shape().slice(0, rank - 3);
  const LoopNest<1> batches(shape, {source.strides()}, natural_order(shape.rank()));
  shape.push_back(1);
  shape.push_back(weights.bytes());
  Operand result = planner.allocate(DataType::u8, shape);

  // What one row of a panel costs. Plain rows are moved by vectors, unless neither rows nor columns
  // are contiguous, in which case the elements between them are fetched too.
  const Index gap = std::min({std::abs(strides.row_stride), std::abs(strides.column_stride),
                              cache_line / strides.element_bytes});
  const bool jumps = std::abs(strides.row_stride) * strides.element_bytes > format.row_bytes();
  const Work row{
      .scalars = gap > 1 || !format.is_plain ? format.width : 0,
      .bytes = format.row_bytes() * (3 + gap) + (jumps ? bytes_per_jump(span_bytes(source)) : 0)};
  // An item is one slice of one panel. A slice lies within a tap, where the source has one stride.
  constexpr Index deepest_slice = 256;
  const DepthBlocks slices =
      format.is_plain ? DepthBlocks({source.shape()[rank - 2], taps},
                                    std::min({count_in_item(row), deepest_slice, channels}))
                      : weights.blocks();
  const Index slices_per_tap = slices.count() / taps;
  const Index panels = ceil_div(weights.columns(), format.width);
  // A file can have billions of empty matrices, which no limit on memory would refuse.
  const Index matrices = weights.bytes() > 0 ? batches.elements() : 0;
  const Work work{.items = matrices * slices.count() * panels,
                  .scalars = slices.largest() * row.scalars + (format.is_plain ? 40 : 400),
                  .bytes = slices.largest() * row.bytes};
  const auto from = planner.read<void>(source);
  const auto to = planner.write<std::byte>(result);
  planner.add_step("pack", work, [=, width = format.width](const Tile& tile) {
    // The taps of a convolution's weights are adjacent in the source, so they change fastest.
    for (Index item = tile.begin; item < tile.end; ++item) {
      const Index tap = item % taps;
      const Index column = item / taps % panels * width;
      const Index run = item / taps / panels;
      const Index batch = run / slices_per_tap;
      const DepthBlock slice = slices[tap * slices_per_tap + run % slices_per_tap];
      const Strided matrix =
          placed(strides, tile[from], batches.offsets(batch)[0] + tap * tap_stride);
      weights.pack(matrix.from(slice.first - tap * channels, column), slice.first, slice.depth,
                   column, std::min(width, weights.columns() - column),
                   tile[to] + batch * weights.bytes());
    }
  });
  return result;
}

struct RightMatrix {
  /// `matrix` is [batch..., K, N], and stays where it is for now.
  explicit RightMatrix(const Operand& matrix)
      : type(matrix.type()), shape(matrix.shape()), data(matrix) {}

  /// One matrix that the caller has packed into `bytes`, and whose elements stand for float32.
  RightMatrix(const PackedWeights& weights, const Operand& bytes)
      : type(DataType::f32),
        shape{weights.blocks().depth(), weights.columns()},
        data(bytes.unsqueezed(0)),
        packed(weights) {}

  /// Packs [batch..., taps, channels, N], whose depth is divided as `depth` says. No depth block
  /// is deeper than `deepest`.
  RightMatrix(Planner& planner, const GemmKernel& kernel, Operand source, const DepthShape& depth,
              Index deepest = INT32_MAX)
      : type(source.type()), shape(source.shape()) {
    shape.erase(shape.rank() - 3);
    shape[shape.rank() - 2] = depth.depth();
    if (!kernel.b.is_plain) {
      // Such a panel is packed in one piece, from a source whose depth has a single stride. For a B
      // that each request packs, that piece has to be as short as a tile.
      constexpr Index deepest_changing_block = 640;
      if (!source.is_constant()) deepest = std::min(deepest, deepest_changing_block);
      source = reshape(planner, source, shape).unsqueezed(shape.rank() - 2);
    }
    deepest = std::min(deepest, deepest_block(kernel, shape.back()));
    packed.emplace(kernel, DepthBlocks(depth, deepest), shape.back());
    if (depth.depth() == 0) source = source.sliced(source.rank() - 3, 0, 1);
    data = add_packing(planner, source, *packed);
  }

  /// Packs it, unless that is done, and lets go of the original.
  void pack(Planner& planner, const GemmKernel& kernel, Index deepest = INT32_MAX) {
    if (packed) return;
    const Index row_axis = shape.rank() - 2;
    *this = RightMatrix(planner, kernel, data.unsqueezed(row_axis), {shape[row_axis]}, deepest);
  }

  /// For one that is not packed.
  [[nodiscard]] UnpackedMatrix unpacked() const {
    return {shape[shape.rank() - 2], strides_of_matrix(data)};
  }

  DataType type;
  Shape shape;   ///< [batch..., K, N]
  Operand data;  ///< The matrices themselves, or if they are packed, bytes: [batch..., 1, bytes].
  std::optional<PackedWeights> packed;
};

}  // namespace weft::detail
