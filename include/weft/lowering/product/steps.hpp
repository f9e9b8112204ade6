// The two steps through which operators reach the product core: matrix products and convolutions.
//
// Both serve every element type. What differs between types is the microkernel, and an `Output`
// that tells a tile where results go and what the epilogue is. FloatOutput and QuantizedOutput are
// the two that exist. An Output has:
//
//   ProductBatches batches;                   How C is divided into matrices.
//   BlockCosts costs;                         What the epilogue costs.
//   bool holds_sums;                          Whether C can hold partial sums.
//   ProductOutput operator()(frame, matrix);  The output of one matrix, in a running request.
//
// An Output takes its Refs when it is made, so it is made just before the step is added.
#pragma once

#include "weft/compute/conv/convolution.hpp"
#include "weft/lowering/movement/assemble.hpp"
#include "weft/lowering/product/right_matrix.hpp"
#include "weft/lowering/window.hpp"

namespace weft::detail {

/// The leading axes of C, [batch..., M, N], which number its matrices. Other operands broadcast.
class ProductBatches {
 public:
  /// With `by_rows`, each row is a matrix of its own.
  explicit ProductBatches(const Shape& c, bool by_rows = false)
      : c_(c), axes_(c.rank() - (by_rows ? 1 : 2)) {}

  [[nodiscard]] ProductShape shape() const {
    return {c_.slice(0, axes_).elements(), c_.slice(axes_, c_.rank() - 1).elements(), c_.back()};
  }

  /// Those of `x` along the axes of C. Its last `own_axes` axes need not match, and get 0.
  [[nodiscard]] Shape strides_of(const Operand& x, Index own_axes = 1) const {
    if (!x || x.elements() == 1) return Shape::filled(c_.rank(), 0);
    Shape shape = x.shape();
    for (Index i = 1; i <= std::min(own_axes, x.rank()); ++i) shape[x.rank() - i] = 1;
    return x.restrided(shape, x.strides()).broadcast_to(c_).strides();
  }

  /// Its `offsets(matrix)` are where that matrix starts in each operand.
  template <std::size_t N>
  [[nodiscard]] LoopNest<N> nest(const std::array<Shape, N>& strides) const {
    return {c_, strides, natural_order(axes_)};
  }

 private:
  Shape c_;
  Index axes_;
};

/// Memory for the partial sums of the next step, if it needs any.
inline Ref<void> partial_sums_for(Planner& planner, const ProductGrid& grid, bool c_holds_sums) {
  if (c_holds_sums || grid.blocking().depth.count() == 1) return {};
  return planner.write<void>(
      planner.allocate(DataType::s32, {grid.work().items, grid.sums_per_item()}));
}

/// The rows of `a` are contiguous. `b` is packed, or else its source is `in_place` and the kernel
/// can read all of its columns there.
template <class Output>
void add_matrix_product(Planner& planner, const char* name, const GemmKernel& kernel,
                        const Operand& a, const RightMatrix& b, const Output& output) {
  const ProductBatches& batches = output.batches;
  const LoopNest<2> nest = batches.nest<2>({batches.strides_of(a), batches.strides_of(b.data, 2)});
  const Strided a_strides = strides_of_matrix(a);
  const Strided b_strides = strides_of_matrix(b.data);
  const ProductShape shape = batches.shape();
  const Blocking blocking =
      b.packed ? packed_blocking(*b.packed, shape) : in_place_blocking(kernel, shape, b.unpacked());
  BlockCosts costs = output.costs;
  if (a_strides.row_stride > blocking.depth.largest()) {
    costs.bytes_per_row += bytes_per_jump(span_bytes(a));
  }
  const ProductGrid grid(kernel, shape, blocking, costs);
  const Index scratch_bytes = packed_rows_bytes(kernel, a_strides, grid.largest_block());

  const auto left = planner.read<void>(a);
  const auto right = planner.read<void>(b.data);
  const Ref<void> sums = partial_sums_for(planner, grid, output.holds_sums);
  planner.add_step(name, grid.work(), [=, kernel = &kernel, packed = b.packed](const Tile& tile) {
    std::byte* const scratch = tile.scratch<std::byte>(scratch_bytes);
    grid.for_each_block(tile.begin, tile.end, tile.round, [&](const ProductBlock& block) {
      const auto [a_offset, b_offset] = nest.offsets(block.matrix);
      const Strided weights = placed(b_strides, tile[right], b_offset);
      const auto* const memory = static_cast<const std::byte*>(weights.data);
      ProductOutput c = output(tile, block.matrix);
      c.partial_sums = tile[sums];
      multiply_block(
          *kernel, block,
          matrix_rows(*kernel, placed(a_strides, tile[left], a_offset), block, scratch),
          packed ? packed->panels(memory, block.k, block.column) : matrix_in_place(weights, block),
          c, packed ? grid.upcoming(*packed, memory, block) : Upcoming{});
    });
  });
}

/// A channels-last copy of a volume with `value` written where the window has padding, which the
/// window then no longer has.
inline Operand with_real_padding(Planner& planner, const Operand& input, Window& window,
                                 const Operand& value) {
  Shape shape = input.shape().slice(0, 2);
  Shape corner{0, 0};
  for (WindowAxis& side : window) {
    const Index reach = side.position(side.output - 1, side.kernel - 1) + 1;
    corner.push_back(std::max<Index>(side.pad, 0));
    side.pad -= corner.back();
    side.input = corner.back() + std::max(side.input, reach);
    shape.push_back(side.input);
  }
  Operand result = planner.allocate(input.type(), shape, channels_last());
  CopyStep step(planner);
  step.add(input, copy_around(step, value, result, corner, input.shape()));
  step.finish();
  return result;
}

/// A volume as the kernels read it, with each channel `repeats` times. If that takes real padding,
/// of the scalar `padding`, `window` loses its own.
inline Operand arranged_for_convolution(Planner& planner, Window& window, const Operand& input,
                                        Index groups, Index repeats, const Operand& padding) {
  if (repeats > 1) {
    Shape repeated = input.shape();
    repeated.insert(2, repeats);
    Shape shape = input.shape();
    shape[1] *= repeats;
    const Operand wide =
        dense(planner, input.unsqueezed(2).broadcast_to(repeated), {0, 3, 4, 5, 1, 2});
    return reshape(planner, wide, shape);
  }
  // With less than a cache line of channels, a tap is too short for the microkernel. A row of taps
  // can be read as one long tap, but only if no part of it is missing, as in the padding.
  const bool wants_long_taps = groups == 1 &&
                               input.shape()[1] * size_of(input.type()) < cache_line &&
                               window[2].kernel > 1 && window[2].dilation == 1;
  if (!wants_long_taps) return with_unit_stride(planner, input, 1);
  if (!window[2].is_padded()) return dense(planner, input, channels_last());
  return with_real_padding(planner, input, window, padding);
}

/// Whether `as_pixel_matrix` can take the volume.
inline bool is_pixel_matrix(const Operand& volume) {
  const LoopNest<1> pixels(volume.shape(), {volume.strides()}, {0, 2, 3, 4});
  return volume.strides()[1] == 1 && pixels.depth() == 1 &&
         pixels.loop(0).strides[0] >= volume.shape()[1];
}

/// A channels-last volume whose pixels are evenly spaced, as [pixels, channels]. One that is absent
/// stays so.
inline Operand as_pixel_matrix(const Operand& volume) {
  if (!volume) return volume;
  const Index channels = volume.shape()[1];
  const LoopNest<1> pixels(volume.shape(), {volume.strides()}, {0, 2, 3, 4});
  WEFT_ASSERT(pixels.depth() <= 1);
  return volume.restrided({volume.elements() / channels, channels},
                          {std::max(pixels.loop(0).strides[0], channels), 1});
}

/// Packs [groups, outputs of a group, inputs of a group, depth, height, width].
inline RightMatrix pack_convolution_weights(Planner& planner, const GemmKernel& kernel,
                                            const Operand& weights) {
  const Shape& shape = weights.shape();
  const DepthShape depth{shape[2], shape[5], shape[3] * shape[4]};
  const Operand flat = reshape(planner, weights, {shape[0], shape[1], shape[2], depth.taps()});
  return {planner, kernel, flat.transposed({0, 3, 2, 1}), depth};
}

/// `input` is a volume with contiguous channels, and `output` is made from a pixel matrix. `names`
/// are those of the step if it is pointwise, and if it is not.
template <class Output>
void add_convolution(Planner& planner, const std::array<const char*, 2>& names,
                     const GemmKernel& kernel, const Window& window, const Operand& input,
                     const RightMatrix& weights, const Output& output) {
  const Index groups = weights.shape[0];
  BlockCosts costs = output.costs;
  // With groups, a pixel's channels are short runs, both in the input and in the output.
  if (groups > 1) costs.bytes_per_row += 2 * bytes_per_jump(span_bytes(input));
  const Convolution loop(kernel, *weights.packed, {window, input.shape(), input.strides(), groups},
                         costs);
  const auto x = planner.read<void>(input);
  const auto w = planner.read<std::byte>(weights.data);
  const Ref<void> sums = partial_sums_for(planner, loop.grid(), output.holds_sums);
  planner.add_step(names[loop.is_pointwise() ? 0 : 1], loop.grid().work(), [=](const Tile& tile) {
    ConvolutionMemory memory{tile[x], tile[w], output(tile, 0),
                             tile.scratch<std::byte>(loop.scratch_bytes())};
    memory.output.partial_sums = tile[sums];
    loop.run_items(tile.begin, tile.end, tile.round, memory);
  });
}

}  // namespace weft::detail
