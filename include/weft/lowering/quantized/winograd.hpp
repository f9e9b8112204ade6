// The steps of Winograd's method for 8-bit convolutions. Its kernel multiplies 16-bit numbers in a
// layout of its own, as kernels/quantized/winograd.hpp explains, and so is no GEMM microkernel.
#pragma once

#include "weft/kernels/quantized/winograd.hpp"
#include "weft/lowering/quantized/product.hpp"

namespace weft::detail {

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

  // A call takes up to two groups. ByteWinogradCall says what it needs for each patch.
  const Index scratch_bytes =
      2 * group * 36 * (4 * panels * width + 2 * fixed.inputs) + fixed.inputs;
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
    call.scratch = tile.scratch<std::byte>(scratch_bytes);
    for (Index item = tile.begin; item < tile.end;) {
      const Index channel = item % panels * width;
      const Index count = std::min(panels - item % panels, tile.end - item);
      const Index groups = count == panels && tile.end - item >= 2 * panels ? 2 : 1;
      call.outputs = std::min(count * width, outputs - channel);
      call.weights = tile[w] + channel * fixed.inputs;
      call.out = tile[y] + channel * out_size;
      call.epilogue = sums(tile).from_channel(channel);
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
