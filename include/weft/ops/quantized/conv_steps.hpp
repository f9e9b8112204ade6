// The steps that compute an 8-bit convolution. Images are volumes with contiguous channels, and the
// output is channels-last without gaps.
#pragma once

#include "weft/kernels/quantized/depthwise.hpp"
#include "weft/kernels/quantized/winograd.hpp"
#include "weft/ops/linear/conv_steps.hpp"
#include "weft/ops/quantized/product.hpp"

namespace weft::detail {

inline void check_fits_scratch(Index bytes) {
  if (bytes <= Scratch::capacity) return;
  fail(ErrorKind::limit, "the kernel is too large: a tile would need ", bytes, " bytes, but has ",
       Scratch::capacity);
}

/// Copies the taps of each pixel of a PixelTable into one row. A tap is one or two Pieces long.
template <class Piece>
void join_taps(const void* const* entries, Index taps, Index pixels, Index depth,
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

/// A product for each group. `panels` is [groups, bytes], packed from [taps, channels of a group].
inline void add_byte_indirect(Planner& planner, Window window, const Operand& input,
                              const Operand& panels, DataType weight_type, const SumRecipe& recipe,
                              const Operand& output) {
  const GemmKernel* kernel = &byte_kernel(input.type(), weight_type);
  const Index groups = panels.shape()[0];
  const Index group_bytes = panels.shape()[1];
  const Index group_inputs = input.shape()[1] / groups;
  const Index outputs = output.shape()[1];
  const Index group_outputs = outputs / groups;
  const Index out_size = size_of(output.type());

  const auto [depth, is_matrix, in_stride] = find_taps(window, input, groups);
  const Index taps = window.taps();
  const PixelTable table(window, input);
  const Index most_rows =
      is_matrix ? INT32_MAX
                : std::max(kernel->mr(), std::min(PixelTable::most_pixels, 16384 / taps));
  const Index table_entries = is_matrix ? 0 : most_rows * taps;
  // The microkernel is slow to collect taps that are shorter than a vector.
  const bool joins = !is_matrix && depth >= 4 && depth <= 16;
  check_fits_scratch(table_entries * (Index{sizeof(void*)} + (joins ? depth : 0)) +
                     (is_matrix ? 0 : depth));
  const ProductGrid grid(*kernel, groups, output.elements() / outputs, group_outputs, taps * depth);

  const SumRefs sums(planner, recipe);
  const auto x = planner.read<std::byte>(input);
  const auto w = planner.read<std::byte>(panels);
  const auto y = planner.write<std::byte>(output);
  const auto body = [=](const Tile& tile) {
    const void** entries = tile.scratch<const void*>();
    auto* const padding = static_cast<std::byte*>(static_cast<void*>(entries + table_entries));
    if (!is_matrix) std::memset(padding, sums.left_coding(tile).zero, to_size(depth));
    grid.for_each_block(tile, most_rows, [&](const ProductGrid::Block& block) {
      const std::byte* source = tile[x] + block.batch * group_inputs;
      LeftOperand a = LeftOperand::in_place(source + block.row * in_stride, in_stride);
      if (!is_matrix) {
        table.fill(entries, source, padding, 0, taps, block.row, block.rows);
        a = LeftOperand::indirect(entries, 1, taps, block.rows);
      }
      if (joins) {
        (depth < 8 ? join_taps<std::uint32_t> : join_taps<std::uint64_t>)(entries, taps, block.rows,
                                                                          depth, padding + depth);
        a = LeftOperand::in_place(padding + depth, taps * depth);
      }
      const Index channel = block.batch * group_outputs;
      multiply_bytes(*kernel, block, joins ? taps * depth : depth, a,
                     tile[w] + block.batch * group_bytes,
                     tile[y] + (block.row * outputs + channel) * out_size, outputs,
                     sums(tile, channel + block.column));
    });
  };
  planner.add_step(is_matrix ? "pointwise int8" : "indirect int8", grid.work(), body);
}

/// Fills the rows of a depthwise call whose first output row is `y` of the plane `z`.
inline void find_input_rows(const Window& window, const Shape& strides, const std::uint8_t* image,
                            Index z, Index y, Index count, const std::uint8_t** rows) noexcept {
  const WindowAxis& depth = window[0];
  const WindowAxis& height = window[1];
  for (Index tap_z = 0; tap_z < depth.kernel; ++tap_z) {
    const Index plane = depth.position(z, tap_z);
    for (Index tap_y = 0; tap_y < count / depth.kernel; ++tap_y) {
      const Index row = height.position(y, tap_y);
      const bool inside = plane >= 0 && plane < depth.input && row >= 0 && row < height.input;
      *rows++ = inside ? image + plane * strides[2] + row * strides[3] : nullptr;
    }
  }
}

/// `weights` is int32 [taps, channels], dense. The activation is none or a clamp.
inline void add_byte_depthwise(Planner& planner, const Window& window, const Operand& input,
                               const Operand& weights, const SumRecipe& recipe,
                               const Operand& output) {
  const WindowAxis& height = window[1];
  const WindowAxis& width = window[2];
  const Shape in = input.strides();
  const Shape out = output.strides();
  const Index channels = input.shape()[1];
  ByteDepthwiseCall most{.kernel_rows = window[0].kernel * height.kernel,
                         .row_step = height.stride,
                         .width = width.input,
                         .pixel_stride = in[4],
                         .kernel = width.kernel,
                         .stride = width.stride,
                         .dilation = width.dilation,
                         .weight_stride = channels,
                         .out_row_stride = out[3],
                         .out_stride = out[4]};

  // An item is a patch whose staged pairs stay in the L1 cache. Its output rows share input rows.
  constexpr Index staged_pairs = 768;
  const Index results = 400'000 / (window.taps() + 4);
  most.out_pixels = even_piece(
      width.output, std::min(results / 16, std::max(128 / width.stride, width.extent())), 4);
  if (window[0].kernel == 1 && height.dilation == 1) {
    const Index fitting = (staged_pairs / most.staged_width() - height.kernel) / height.stride + 1;
    most.out_rows = even_piece(height.output, std::min(fitting, results / most.out_pixels /
                                                                    std::min<Index>(channels, 64)));
  }
  most.channels = even_piece(channels, results / most.out_pixels / most.out_rows, 16);
  const Index list_bytes = round_up(most.row_count() * Index{sizeof(void*)}, cache_line);
  check_fits_scratch(list_bytes + most.scratch_bytes());
  const Index slices = ceil_div(channels, most.channels);
  const Index pieces = ceil_div(width.output, most.out_pixels);
  const Index bands = ceil_div(height.output, most.out_rows);
  const Index size = most.out_rows * most.out_pixels * std::min(channels, most.channels);
  const Work work{.items = output.shape()[0] * window[0].output * bands * pieces * slices,
                  .flops = 2 * size * window.taps(),
                  .bytes = size * (4 + height.stride * width.stride)};

  const ByteDepthwiseKernel kernel = best_byte_depthwise();
  const Index out_size = size_of(output.type());
  const SumRefs sums(planner, recipe);
  const auto x = planner.read<void>(input);
  const auto w = planner.read<std::int32_t>(weights);
  const auto result = planner.write<std::byte>(output);
  planner.add_step("depthwise int8", work, [=](const Tile& tile) {
    auto** const rows = tile.scratch<const std::uint8_t*>();
    ByteDepthwiseCall call = most;
    call.rows = rows;
    call.scratch = tile.scratch<std::byte>() + list_bytes;
    call.coding = sums.left_coding(tile);
    for (Index item = tile.begin; item < tile.end; ++item) {
      const Index channel = item % slices * most.channels;
      const Index first = item / slices % pieces * most.out_pixels;
      const Index y = item / slices / pieces % bands * most.out_rows;
      const Index z = item / slices / pieces / bands % window[0].output;
      const Index batch = item / slices / pieces / bands / window[0].output;
      call.channels = std::min(most.channels, channels - channel);
      call.out_pixels = std::min(most.out_pixels, window[2].output - first);
      call.out_rows = std::min(most.out_rows, window[1].output - y);
      call.origin = window[2].position(first, 0);
      call.weights = tile[w] + channel;
      call.out = tile[result] +
                 (batch * out[0] + channel + z * out[2] + y * out[3] + first * out[4]) * out_size;
      call.epilogue = sums(tile, channel);
      const auto* image = static_cast<const std::uint8_t*>(tile[x]) + batch * in[0] + channel;
      find_input_rows(window, in, image, z, y, call.row_count(), rows);
      kernel(call);
    }
  });
}

/// From int8 [outputs, inputs, 9] to what `add_byte_winograd` takes.
inline Operand pack_byte_winograd(Planner& planner, const Operand& given) {
  const ByteWinogradKernel* kernel = &best_byte_winograd();
  const Operand weights = dense(planner, given);
  const Index outputs = weights.shape()[0];
  const Index inputs = weights.shape()[1];
  const Index panels = ceil_div(outputs, kernel->panel);
  Operand result = planner.allocate(DataType::s16, {36, panels, inputs, kernel->panel});
  const auto from = planner.read<std::int8_t>(weights);
  const auto to = planner.write<std::int16_t>(result);
  planner.add_step("pack int8", {.items = panels, .scalars = 100 * inputs * kernel->panel},
                   [=](const Tile& tile) {
                     for (Index panel = tile.begin; panel < tile.end; ++panel)
                       kernel->pack(tile[from], outputs, inputs, panel, tile[to]);
                   });
  return result;
}

/// For an undilated 3x3 kernel of stride 1 on a flat image. The activation is none or a clamp.
inline void add_byte_winograd(Planner& planner, const Window& window, const Operand& input,
                              const Operand& weights, const SumRecipe& recipe,
                              const Operand& output) {
  const Shape in = input.strides();
  const Shape out = output.strides();
  const ByteWinogradCall fixed{.inputs = input.shape()[1],
                               .outputs = output.shape()[1],
                               .height = window[1].input,
                               .width = window[2].input,
                               .row_stride = in[3],
                               .pixel_stride = in[4],
                               .out_row_stride = out[3],
                               .out_stride = out[4]};
  const Index across = ceil_div(window[2].output, 4);
  const Index down = ceil_div(window[1].output, 4);
  const Index total = output.shape()[0] * down * across;
  constexpr Index group = byte_winograd_group;
  const Work work{.items = ceil_div(total, group),
                  .flops = group * weights.elements(),
                  .bytes = group * 36 * 4 * (fixed.inputs + fixed.outputs)};

  auto* const kernel = best_byte_winograd().convolve;
  const SumRefs sums(planner, recipe);
  const auto x = planner.read<void>(input);
  const auto w = planner.read<std::int16_t>(weights);
  const auto y = planner.write<void>(output);
  planner.add_step("winograd int8", work, [=](const Tile& tile) {
    std::array<BytePatch, 2 * group> patches{};
    ByteWinogradCall call = fixed;
    call.patches = patches.data();
    call.coding = sums.left_coding(tile);
    call.weights = tile[w];
    call.out = tile[y];
    call.epilogue = sums(tile, 0);
    call.scratch = tile.scratch<std::byte>();
    const Index end = std::min(tile.end * group, total);
    for (Index next = tile.begin * group; next < end;) {
      for (call.patch_count = 0; call.patch_count < std::ssize(patches) && next < end; ++next) {
        const Index left = next % across * 4;
        const Index top = next / across % down * 4;
        const Index batch = next / across / down;
        patches[to_size(call.patch_count++)] = {
            static_cast<const std::uint8_t*>(tile[x]) + batch * in[0],
            top - window[1].pad,
            left - window[2].pad,
            batch * out[0] + top * out[3] + left * out[4],
            std::min<Index>(4, window[1].output - top),
            window[2].output - left};
      }
      kernel(call);
    }
  });
}

}  // namespace weft::detail
