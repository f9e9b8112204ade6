// The steps that compute a convolution. Images are volumes with contiguous channels.
#pragma once

#include "weft/lowering/linear/matrix_product.hpp"
#include "weft/lowering/pixel_table.hpp"
#include "weft/platform/detail/caches.hpp"

namespace weft::detail {

/// activation(convolution + bias + residual).
struct ConvEpilogue {
  Operand bias{};      ///< [channels], dense.
  Operand residual{};  ///< Of the output's shape, channels-last without gaps.
  Activation activation{};
};

/// A volume as [pixels, channels], if its pixels are evenly spaced.
inline std::optional<Operand> as_pixel_matrix(const Operand& volume) {
  const Index channels = volume.shape()[1];
  if (channels == 0) return std::nullopt;
  return volume.transposed(channels_last()).try_reshape({volume.elements() / channels, channels});
}

/// How a product reads the input of a convolution.
struct Taps {
  Index depth;             ///< The elements of one tap.
  bool is_matrix = false;  ///< If so there is one tap, and pixels lie `row_stride` apart.
  Index row_stride = 0;
};

/// Where a row of the kernel covers adjacent pixels, this makes one long tap of it in `window`.
inline Taps find_taps(Window& window, const Operand& input, Index groups) {
  const Index depth = input.shape()[1] / groups;
  WindowAxis& width = window[2];
  if (groups == 1 && width.kernel > 1 && !width.is_padded() &&
      width.dilation * input.strides()[4] == depth) {
    return {depth * std::exchange(width.kernel, 1)};
  }
  const bool is_pointwise =
      window.taps() == 1 && !window.is_padded() &&
      window.output_shape(input.shape()[0], input.shape()[1]) == input.shape();
  const std::optional<Operand> matrix = is_pointwise ? as_pixel_matrix(input) : std::nullopt;
  return matrix ? Taps{depth, true, matrix->strides()[0]} : Taps{depth};
}

/// For a round that reads `taps` taps of `input`.
inline ProductExtras convolution_extras(const Taps& found, Index taps, const Operand& input,
                                        Index groups, const Activation& activation) {
  // Each tap has an entry in the table of pixels. With groups, a pixel's channels are short runs,
  // both in the input and in the output.
  return {.flops_per_output = activation_flops(activation),
          .scalars_per_row = found.is_matrix ? 0 : 3 * taps,
          .bytes_per_row = groups > 1 ? 2 * bytes_per_jump(span_bytes(input)) : 0};
}

/// A product for each group, of the output's pixels by its channels. `panels` is [groups, panels,
/// taps, channels of a group, nr]; the output's pixels are evenly spaced.
inline void add_indirect(Planner& planner, Window window, const Operand& input,
                         const Operand& panels, const ConvEpilogue& tail, const Operand& output) {
  const GemmKernel* kernel = &f32_kernel();
  const Index groups = panels.shape()[0];
  const Index group_inputs = panels.shape()[3];
  const Index group_outputs = output.shape()[1] / groups;
  const Index panel_floats = window.taps() * group_inputs * kernel->nr();
  const Index group_floats = panels.shape()[1] * panel_floats;
  const Index panel_bytes = std::max<Index>(panel_floats, 1) * size_of(DataType::f32);
  const bool is_streamed = panels.shape()[1] * panel_bytes > cache_sizes().l2;
  const Index pixels = output.shape()[0] * window.pixels();
  const Index out_stride = as_pixel_matrix(output).value_or(output).strides()[0];

  const Taps found = find_taps(window, input, groups);
  const Index depth = found.depth;
  const PixelTable table(window, input);

  // A round is several whole taps, or a piece of one.
  const Index taps = window.taps();
  const Index deepest = deepest_round(*kernel, pixels);
  const Index piece = even_piece(depth, deepest);
  const Index pieces = std::max<Index>(ceil_div(depth, piece), 1);
  const Index tap_step = pieces > 1 ? 1 : even_piece(taps, std::min<Index>(deepest / piece, 1024));
  const Index rounds = ceil_div(taps, tap_step) * pieces;
  const ProductGrid grid(*kernel, groups, pixels, group_outputs, tap_step * piece,
                         convolution_extras(found, tap_step, input, groups, tail.activation));

  const auto zeros =
      planner.read<float>(window.is_padded() ? Operand(Tensor(DataType::f32, {piece})) : Operand());
  const auto x = planner.read<float>(input);
  const auto w = planner.read<float>(panels);
  const auto bias = planner.read<float>(tail.bias);
  const auto residual = planner.read<float>(tail.residual);
  const auto y = planner.write<float>(output);
  const Epilogue fixed{.residual_stride = output.shape()[1], .activation = tail.activation};
  const auto body = [=](const Tile& tile) {
    const Index first_tap = tile.round / pieces * tap_step;
    const Index tap_count = std::min(tap_step, taps - first_tap);
    const Index k = tile.round % pieces * piece;
    const Index most_rows = found.is_matrix ? INT32_MAX : PixelTable::most_pixels;
    grid.for_each_block(tile, most_rows, [&](const ProductGrid::Block& block) {
      const float* source = tile[x] + block.batch * group_inputs + k;
      LeftOperand a =
          LeftOperand::in_place(source + block.row * found.row_stride, found.row_stride);
      if (!found.is_matrix) {
        const void** entries = tile.scratch<const void*>();
        table.fill(entries, source, tile[zeros], first_tap, tap_count, block.row, block.rows);
        a = LeftOperand::indirect(entries, 1, tap_count, block.rows);
      }
      const Index channel = block.batch * group_outputs + block.column;
      Epilogue epilogue = fixed;
      if (tile[bias] != nullptr) epilogue.bias = tile[bias] + channel;
      if (tile[residual] != nullptr) {
        epilogue.residual = tile[residual] + block.row * fixed.residual_stride + channel;
      }
      const float* weights =
          tile[w] + block.batch * group_floats + (first_tap * depth + k) * kernel->nr();
      const Index part = std::min(piece, depth - k);
      kernel->multiply(
          {.rows = block.rows,
           .columns = block.columns,
           .depth = part,
           .a = a,
           .b = RightOperand::packed(weights + block.column * taps * depth, panel_bytes),
           .c = tile[y] + block.row * out_stride + channel,
           .c_stride = out_stride,
           .epilogue = epilogue_of_round(epilogue, tile.round, rounds),
           .upcoming = is_streamed ? grid.upcoming(block, weights, kernel->nr(), panel_bytes,
                                                   tap_count * part)
                                   : Upcoming{}});
    });
  };
  planner.add_step(found.is_matrix ? "pointwise f32" : "indirect f32", grid.work(rounds), body);
}

/// One output at a time. `weights` is [outputs, channels of a group, taps], dense, and the output
/// is channels-last without gaps. There is neither residual nor activation.
inline void add_conv_f64(Planner& planner, const Window& window, const Operand& input,
                         const Operand& weights, const Operand& biases, const Operand& output) {
  const Index outputs = output.shape()[1];
  const Index depth = weights.shape()[1];
  const Index group_outputs = depth == 0 ? outputs : outputs / (input.shape()[1] / depth);
  const Index taps = window.taps();
  const PixelTable table(window, input);
  const auto x = planner.read<double>(input);
  const auto w = planner.read<double>(weights);
  const auto bias = planner.read<double>(biases);
  const auto y = planner.write<double>(output);
  // A round is a piece of the sum over all taps and channels. Each tap has to find its pixel.
  const Index terms = taps * depth;
  const Work term{.scalars = 4 + 50 / std::max<Index>(depth, 1), .bytes = 16};
  const Index piece = even_piece(terms, count_in_item(term));
  const Work work{.items = output.elements(),
                  .rounds = std::max<Index>(ceil_div(terms, piece), 1),
                  .scalars = piece * term.scalars + 50,
                  .bytes = piece * term.bytes};
  planner.add_step("conv scalar", work, [=](const Tile& tile) {
    const Index first = tile.round * piece;
    const Index end = std::min(terms, first + piece);
    for (Index i = tile.begin; i < tile.end; ++i) {
      const Index channel = i % outputs;
      double sum = tile[bias] != nullptr ? tile[bias][channel] : 0;
      if (tile.round > 0) sum = tile[y][i];
      for (Index tap = first / std::max<Index>(depth, 1); tap * depth < end; ++tap) {
        const void* entry = nullptr;
        table.fill<double>(&entry, tile[x] + channel / group_outputs * depth, nullptr, tap, 1,
                           i / outputs, 1);
        const Index last = entry != nullptr ? std::min(depth, end - tap * depth) : 0;
        for (Index c = std::max<Index>(first - tap * depth, 0); c < last; ++c) {
          sum += static_cast<const double*>(entry)[c] * tile[w][(channel * depth + c) * taps + tap];
        }
      }
      tile[y][i] = sum;
    }
  });
}

}  // namespace weft::detail
