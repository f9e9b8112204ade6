// A convolution as a matrix product, for any element type that has a microkernel.
//
// Each group is one product. Its rows are the output pixels of the whole batch, its columns are the
// group's output channels, and its depth is the taps of the kernel by the group's input channels.
// Images have contiguous channels, so a row of A is one run of channels for each tap, and no im2col
// copy is made. A pointwise convolution reads its input as the matrix that it is. Any other fills a
// table of pointers to those runs, block by block.
//
// It holds no addresses, so one object serves every request. A plan's step calls `run_items` with
// the items of its tile. A loop that has tiles of its own calls `run_band`.
#pragma once

#include <cstring>

#include "weft/compute/conv/pixel_table.hpp"
#include "weft/compute/product/grid.hpp"
#include "weft/compute/product/multiply.hpp"
#include "weft/kernels/copy/loop_nest.hpp"

namespace weft::detail {

/// The input is a volume with contiguous channels. Strides count elements.
struct ConvolutionShape {
  Window window;
  Shape input;
  Shape input_strides;
  Index groups = 1;
};

struct ConvolutionMemory {
  const void* input;
  const std::byte* weights;  ///< One packed matrix for each group.
  ProductOutput output;      ///< A row for each pixel, with the channels of all the groups.
  std::byte* scratch;        ///< `Convolution::scratch_bytes`, on a cache line.
};

class Convolution {
 public:
  /// `costs` are those of the epilogue, and of any jumps through memory.
  Convolution(const GemmKernel& kernel, const PackedWeights& weights, ConvolutionShape shape,
              const BlockCosts& costs = {})
      : kernel_(&kernel),
        weights_(weights),
        group_inputs_(shape.input[1] / shape.groups),
        tap_depth_(std::max<Index>(join_adjacent_taps(shape), 1)),
        pixel_stride_(find_pixel_stride(shape)),
        is_padded_(shape.window.is_padded()),
        // A microkernel of bytes is slow to collect taps that are shorter than a vector.
        joins_taps_(kernel.a.element_bytes == 1 && tap_depth_ >= 4 && tap_depth_ <= 16),
        table_(shape.window, shape.input_strides, kernel.a.element_bytes),
        grid_(make_grid(shape, costs)) {
    const ProductBlock most = grid_.largest_block();
    table_bytes_ = round_up(most.rows * taps_in(most.k) * Index{sizeof(void*)}, cache_line);
    scratch_bytes_ = is_pointwise() ? packed_rows_bytes(kernel, as_matrix(nullptr), most)
                                    : table_bytes_ + most.k.depth * kernel.a.element_bytes *
                                                         (joins_taps_ ? most.rows + 1 : 1);
  }

  [[nodiscard]] bool is_pointwise() const noexcept { return pixel_stride_.has_value(); }
  [[nodiscard]] const ProductGrid& grid() const noexcept { return grid_; }
  [[nodiscard]] Index scratch_bytes() const noexcept { return scratch_bytes_; }

  /// Does some items of `grid()` in one of its rounds.
  void run_items(Index begin, Index end, Index round,
                 const ConvolutionMemory& memory) const noexcept {
    grid_.for_each_block(begin, end, round,
                         [&](const ProductBlock& block) { multiply(block, 0, memory); });
  }

  /// Computes the output pixels from `first` up to `end` completely. Row 0 of the output is pixel
  /// `first`, so the output can be a small buffer. Its partial sums, if it needs any, have room for
  /// the grid's `largest_block`.
  void run_band(Index first, Index end, const ConvolutionMemory& memory) const noexcept {
    grid_.for_each_block_of_rows(
        first, end, [&](const ProductBlock& block) { multiply(block, first, memory); });
  }

 private:
  /// If a row of the kernel covers adjacent pixels, this makes one long tap of it in the window.
  /// Returns the elements of one tap.
  static Index join_adjacent_taps(ConvolutionShape& shape) noexcept {
    const Index channels = shape.input[1] / shape.groups;
    WindowAxis& width = shape.window[2];
    const bool are_adjacent = shape.groups == 1 && !width.is_padded() &&
                              width.dilation * shape.input_strides[4] == channels;
    return are_adjacent ? channels * std::exchange(width.kernel, 1) : channels;
  }

  /// The distance between pixels, if each output has just its own and they are evenly spaced.
  static std::optional<Index> find_pixel_stride(const ConvolutionShape& shape) {
    const Window& window = shape.window;
    const LoopNest<1> pixels(shape.input, {shape.input_strides}, {0, 2, 3, 4});
    if (window.taps() > 1 || window.is_padded() || pixels.depth() > 1 ||
        window.output_shape(shape.input[0], shape.input[1]) != shape.input) {
      return std::nullopt;
    }
    return pixels.loop(0).strides[0];
  }

  [[nodiscard]] ProductGrid make_grid(const ConvolutionShape& shape, BlockCosts costs) const {
    if (!is_pointwise()) {
      // The table should stay in the cache until the microkernel has gone through it.
      constexpr Index most_pixels = 96;
      constexpr Index most_entries = 16384;
      constexpr Index scalars_per_entry = 3;
      const Index taps = taps_in(weights_.blocks()[0]);
      costs.scalars_per_row += scalars_per_entry * taps;
      costs.most_rows = std::min(most_pixels, most_entries / taps);
    }
    const ProductShape product{shape.groups, shape.input[0] * shape.window.pixels(),
                               weights_.columns()};
    return {*kernel_, product, packed_blocking(weights_, product), costs};
  }

  /// A block of the depth is whole taps, or a part of one.
  [[nodiscard]] Index taps_in(const DepthBlock& k) const noexcept {
    return k.depth <= tap_depth_ ? 1 : k.depth / tap_depth_;
  }

  [[nodiscard]] Strided as_matrix(const void* input) const noexcept {
    return {input, *pixel_stride_, 1, kernel_->a.element_bytes};
  }

  void multiply(ProductBlock block, Index first_pixel,
                const ConvolutionMemory& memory) const noexcept {
    const std::byte* input = static_cast<const std::byte*>(memory.input) +
                             block.matrix * group_inputs_ * kernel_->a.element_bytes;
    const LeftOperand a = is_pointwise()
                              ? matrix_rows(*kernel_, as_matrix(input), block, memory.scratch)
                              : indirect_rows(block, input, memory);
    const std::byte* weights = memory.weights + block.matrix * weights_.bytes();
    const RightOperand b = weights_.panels(weights, block.k, block.column);
    const Upcoming upcoming = grid_.upcoming(weights_, weights, block);
    block.row -= first_pixel;
    block.column += block.matrix * weights_.columns();
    multiply_block(*kernel_, block, a, b, memory.output, upcoming);
  }

  /// The scratch holds the table, then one tap of padding, and then the joined rows.
  LeftOperand indirect_rows(const ProductBlock& block, const std::byte* input,
                            const ConvolutionMemory& memory) const noexcept {
    const Index size = kernel_->a.element_bytes;
    const Index taps = taps_in(block.k);
    const Index depth = std::min(tap_depth_, block.k.depth);
    auto* const entries = static_cast<const void**>(static_cast<void*>(memory.scratch));
    std::byte* const padding = memory.scratch + table_bytes_;
    if (is_padded_) {
      // Padding stands for zero, which in a quantized image is its zero point.
      const std::optional<Conversion>& conversion = memory.output.conversion;
      std::memset(padding, conversion ? conversion->a_zero : 0, to_size(depth * size));
    }
    table_.fill(entries, input + block.k.first % tap_depth_ * size, padding,
                block.k.first / tap_depth_, taps, block.row, block.rows);
    if (!joins_taps_) return LeftOperand::indirect(entries, 1, taps, block.rows);
    (depth < 8 ? join_taps<std::uint32_t> : join_taps<std::uint64_t>)(entries, taps, block.rows,
                                                                      depth, padding + depth);
    return LeftOperand::in_place(padding + depth, block.k.depth);
  }

  /// Copies the taps of each pixel into one row. A tap is one or two Pieces long.
  template <class Piece>
  static void join_taps(const void* const* entries, Index taps, Index pixels, Index depth,
                        std::byte* rows) noexcept {
    const Index last = depth - Index{sizeof(Piece)};
    for (Index tap = 0; tap < taps; ++tap) {
      std::byte* to = rows + tap * depth;
      for (Index pixel = 0; pixel < pixels; ++pixel, to += taps * depth) {
        const auto* from = static_cast<const std::byte*>(*entries++);
        std::memcpy(to, from, sizeof(Piece));
        std::memcpy(to + last, from + last, sizeof(Piece));
      }
    }
  }

  const GemmKernel* kernel_;
  PackedWeights weights_;
  Index group_inputs_;
  Index tap_depth_;                    ///< The elements of one tap.
  std::optional<Index> pixel_stride_;  ///< Only for a pointwise convolution.
  bool is_padded_;
  bool joins_taps_;
  PixelTable table_;
  ProductGrid grid_;
  Index table_bytes_;
  Index scratch_bytes_;
};

}  // namespace weft::detail
