// The steps that compute an 8-bit convolution as a product. Images are volumes with contiguous
// channels, and the output is channels-last without gaps.
#pragma once

#include "weft/kernels/quantized/winograd.hpp"
#include "weft/lowering/linear/conv_steps.hpp"
#include "weft/lowering/quantized/product.hpp"

namespace weft::detail {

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
                              const Operand& panels, const DepthBlocks& blocks,
                              DataType weight_type, const SumRecipe& recipe,
                              const Operand& output) {
  const GemmKernel* kernel = &byte_kernel(input.type(), weight_type);
  const Index groups = panels.shape()[0];
  const Index group_bytes = panels.shape()[1];
  const Index group_inputs = input.shape()[1] / groups;
  const Index outputs = output.shape()[1];
  const Index group_outputs = outputs / groups;

  const Taps found = find_taps(window, input, groups);
  const Index tap_depth = std::max<Index>(found.depth, 1);
  const Index most_taps = std::max<Index>(blocks.largest_depth() / tap_depth, 1);
  const PixelTable table(window, input);
  const Index most_rows =
      found.is_matrix
          ? INT32_MAX
          : std::max(kernel->mr(), std::min(PixelTable::most_pixels, 16384 / most_taps));
  const Index table_entries = found.is_matrix ? 0 : most_rows * most_taps;
  // The microkernel is slow to collect taps that are shorter than a vector.
  const bool joins = !found.is_matrix && tap_depth >= 4 && tap_depth <= 16;
  ProductExtras extras = convolution_extras(found, most_taps, input, groups, recipe.activation);
  extras.flops_per_output += byte_finish_flops;
  extras.scalars_per_row += 4;  // for the sum of its bytes
  const ProductGrid grid(*kernel, groups, output.elements() / outputs, group_outputs,
                         blocks.largest_depth(), extras);

  const SumRefs sums(planner, recipe);
  const auto x = planner.read<std::byte>(input);
  const auto w = planner.read<std::byte>(panels);
  const ByteProduct product(planner, *kernel, blocks, group_outputs, output);
  const auto body = [=](const Tile& tile) {
    // A round is several whole taps, or a piece of one.
    const DepthBlocks::Range k = blocks[tile.round];
    const Index depth = std::min(tap_depth, k.depth);
    const Index taps = std::max<Index>(k.depth / tap_depth, 1);
    const void** entries = tile.scratch<const void*>();
    auto* const padding = static_cast<std::byte*>(static_cast<void*>(entries + table_entries));
    if (!found.is_matrix) std::memset(padding, sums.left_coding(tile).zero, to_size(depth));
    grid.for_each_block(tile, most_rows, [&](const ProductGrid::Block& block) {
      const std::byte* source = tile[x] + block.batch * group_inputs + k.first % tap_depth;
      LeftOperand a =
          LeftOperand::in_place(source + block.row * found.row_stride, found.row_stride);
      if (!found.is_matrix) {
        table.fill(entries, source, padding, k.first / tap_depth, taps, block.row, block.rows);
        a = LeftOperand::indirect(entries, 1, taps, block.rows);
      }
      if (joins) {
        (depth < 8 ? join_taps<std::uint32_t> : join_taps<std::uint64_t>)(entries, taps, block.rows,
                                                                          depth, padding + depth);
        a = LeftOperand::in_place(padding + depth, k.depth);
      }
      const Index channel = block.batch * group_outputs;
      product.multiply(tile, block, joins ? k.depth : depth, a, tile[w] + block.batch * group_bytes,
                       block.row * outputs + channel, outputs, sums(tile, channel + block.column));
    });
  };
  planner.add_step(found.is_matrix ? "pointwise int8" : "indirect int8", grid.work(blocks.count()),
                   body);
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
                               .packed_panels = weights.shape()[1],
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
  // An item is one panel of outputs for one group of patches. A tile that has only some of a
  // group's panels transforms the input all the same, so whole groups are the grain.
  const Index outputs = output.shape()[1];
  const Index panels = fixed.packed_panels;
  const Index width = best_byte_winograd().panel;
  const Work work{
      .items = ceil_div(total, group) * panels,
      .flops = group * 36 * (2 * fixed.inputs * width + 16 * (width + fixed.inputs / panels)),
      .bytes = group * 16 * (fixed.inputs / panels + width),
      .grain = panels};

  auto* const kernel = best_byte_winograd().convolve;
  const Index out_size = size_of(output.type());
  const SumRefs sums(planner, recipe);
  const auto x = planner.read<void>(input);
  const auto w = planner.read<std::int16_t>(weights);
  const auto y = planner.write<std::byte>(output);
  planner.add_step("winograd int8", work, [=](const Tile& tile) {
    std::array<BytePatch, 2 * group> patches{};
    ByteWinogradCall call = fixed;
    call.patches = patches.data();
    call.coding = sums.left_coding(tile);
    call.scratch = tile.scratch<std::byte>();
    for (Index item = tile.begin; item < tile.end;) {
      const Index channel = item % panels * width;
      const Index count = std::min(panels - item % panels, tile.end - item);
      const Index groups = count == panels && tile.end - item >= 2 * panels ? 2 : 1;
      call.outputs = std::min(count * width, outputs - channel);
      call.weights = tile[w] + channel * fixed.inputs;
      call.out = tile[y] + channel * out_size;
      call.epilogue = sums(tile, channel);
      call.patch_count = 0;
      const Index first = item / panels * group;
      item += groups * count;
      for (Index next = first; next < std::min(first + groups * group, total); ++next) {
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
