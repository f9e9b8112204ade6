// A depthwise convolution as a step of its own, or within the step of the pointwise convolution
// that follows it. Both serve floats and bytes.
//
// In the fused step, a tile computes a band of the depthwise result into its scratch memory, and
// multiplies it from there. The tensor between the two is never written to the arena. The kernels
// are the same either way, and so are the results.
#pragma once

#include <functional>

#include "weft/lowering/product/steps.hpp"
#include "weft/lowering/product/tail.hpp"
#include "weft/lowering/window_step.hpp"

namespace weft::detail {

/// A depthwise convolution whose operands are arranged, and whose step is not added yet.
struct DepthwiseStep {
  /// Computes a band, as `compute/window/band.hpp` explains.
  using Loop = std::function<void(const Tile&, const WindowLayout&, const OutputBand&, void* out,
                                  void* scratch)>;

  const char* name;
  Window window;
  Operand input;
  DataType type;  ///< Of the result.
  TailRecipe tail;
  std::function<BandGrid(const WindowLayout&)> bands;
  Index (*scratch_bytes)(const WindowLayout&, const OutputBand&) noexcept;
  std::function<Loop(Planner&)> bind;  ///< Takes the Refs of the next step.

  [[nodiscard]] Shape shape() const {
    return window.output_shape(input.shape()[0], input.shape()[1]);
  }

  /// The loop of `bind`, and then the tail.
  [[nodiscard]] auto bind_with_tail(Planner& planner) const {
    return [loop = bind(planner), refs = TailRefs(planner, tail), size = size_of(type)](
               const Tile& tile, const WindowLayout& layout, const OutputBand& band, std::byte* out,
               void* scratch) {
      loop(tile, layout, band, out, scratch);
      const Tail last = refs(tile);
      if (last.kernel == nullptr || tile.round + 1 < layout.parts.count()) return;
      const Index width = layout.window()[2].output;
      const Index pixel = first_pixel(layout.window(), band);
      for (Index row = 0; row < band.rows; ++row) {
        last.apply(out + row * layout.output.row * size, layout.output.pixel, pixel + row * width,
                   band.pixels, band.channel, band.channels);
      }
    };
  }

  /// The number of a band's first pixel, counted through the whole batch.
  static Index first_pixel(const Window& window, const OutputBand& band) noexcept {
    return ((band.image * window[0].output + band.plane) * window[1].output + band.row) *
               window[2].output +
           band.pixel;
  }

  /// `output` is a volume with contiguous channels.
  void add(Planner& planner, const Operand& output) const {
    const BandGrid grid = bands(window_layout(WindowParts(window), input, output));
    const auto y = planner.write<std::byte>(output);
    planner.add_step(name, grid.work(),
                     [=, loop = bind_with_tail(planner), size = size_of(type)](const Tile& tile) {
                       void* const scratch = tile.scratch<std::byte>(grid.scratch_bytes());
                       for (Index item = tile.begin; item < tile.end; ++item) {
                         const OutputBand band = grid[item];
                         loop(tile, grid.layout(), band,
                              tile[y] + band.offset(grid.layout().output) * size, scratch);
                       }
                     });
  }

  /// The bands in which a pointwise convolution with those weights takes the result, if fusing the
  /// two pays. They have all the channels, and lie in memory without gaps.
  [[nodiscard]] std::optional<BandGrid> fused_bands(const RightMatrix& next) const {
    // A band reads all the weights, so it needs several register tiles of rows to be worth that.
    constexpr Index least_pixels = 24;
    const PackedWeights& weights = *next.packed;
    const Index channels = input.shape()[1];
    const Index size = size_of(type);
    const Index total = shape().elements() / channels;
    WindowLayout layout = window_layout(WindowParts(window), input, input);
    const Work alone = bands(layout).work();
    if (alone.rounds > 1 || next.shape[0] > 1 || weights.blocks().count() > 1 || tail.addend ||
        total * channels * size <= cache_sizes().l2 / 4 || weights.bytes() > cache_sizes().l2 / 4) {
      return std::nullopt;
    }
    const Index columns = round_up(weights.columns(), vector_lanes());
    const Work pixel{.flops = alone.flops * alone.items / total + channels * tail.flops() +
                              columns * ((size == 1 ? 1 : 2) * channels + (size == 1 ? 24 : 8)),
                     .scalars = alone.scalars * alone.items / total,
                     .bytes = alone.bytes * alone.items / total / 2 + columns * size};
    // The size of a band changes no result, so it may follow the speed of the core.
    const Index most = std::min(count_in_tile(pixel), cache_sizes().l2 / 4 / (channels * size));
    const Index width = window[2].output;
    OutputBand band{.pixels = width, .channels = channels};
    if (most >= width) band.rows = even_piece(window[1].output, most / width);
    if (most < width) band.pixels = std::min(width, even_piece(width, most, least_pixels));
    const Index count = band.rows * band.pixels;
    if (std::min(most, count) < least_pixels) return std::nullopt;

    layout.output = {0, 0, band.pixels * channels, channels};
    return BandGrid(layout, band,
                    {.flops = count * pixel.flops,
                     .scalars = count * pixel.scalars + 300,
                     .bytes = count * pixel.bytes},
                    round_up(scratch_bytes(layout, band), cache_line));
  }

  /// Adds the fused step. `output` is an Output of product/steps.hpp, for a pixel matrix.
  template <class Output>
  void add_fused(Planner& planner, const char* fused_name, const BandGrid& grid,
                 const GemmKernel& kernel, const RightMatrix& weights, const Output& output) const {
    const OutputBand largest = grid[0];
    const Index count = largest.rows * largest.pixels;
    const Shape sizes{1, largest.channels, 1, 1, count};
    Window row{};
    row[2].input = row[2].output = count;
    const Convolution pointwise(kernel, *weights.packed,
                                {row, sizes, dense_strides(sizes, channels_last())});
    const Index band_bytes = round_up(sizes.elements() * size_of(type), cache_line);
    const Index own_bytes = std::max(grid.scratch_bytes(), pointwise.scratch_bytes());

    const auto w = planner.read<std::byte>(weights.data);
    planner.add_step(
        fused_name, grid.work(), [=, loop = bind_with_tail(planner)](const Tile& tile) {
          auto* const between = tile.scratch<std::byte>(band_bytes + own_bytes);
          const ProductOutput whole = output(tile, 0);
          for (Index item = tile.begin; item < tile.end; ++item) {
            const OutputBand band = grid[item];
            loop(tile, grid.layout(), band, between, between + band_bytes);
            pointwise.run_band(
                0, band.rows * band.pixels,
                {between, tile[w], whole.from_row(first_pixel(grid.layout().window(), band)),
                 between + band_bytes});
          }
        });
  }
};

}  // namespace weft::detail
