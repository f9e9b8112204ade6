// The step of an 8-bit depthwise convolution. compute/window/byte_depthwise.hpp has its loop.
#pragma once

#include "weft/compute/window/byte_depthwise.hpp"
#include "weft/lowering/quantized/product.hpp"
#include "weft/lowering/window_step.hpp"

namespace weft::detail {

/// The input is a volume with contiguous channels, and the output is channels-last without gaps.
/// `weights` is int32 [taps, channels], dense. The activation is none or a clamp.
inline void add_byte_depthwise(Planner& planner, const Window& window, const Operand& input,
                               const Operand& weights, const SumRecipe& recipe,
                               const Operand& output) {
  const BandGrid grid =
      byte_depthwise_bands(window_layout(byte_depthwise_parts(window), input, output));
  if (grid.scratch_bytes() > Scratch::capacity) {
    fail(ErrorKind::limit, "the kernel is too large: a tile would need ", grid.scratch_bytes(),
         " bytes, but has ", Scratch::capacity);
  }
  const ByteDepthwiseKernel kernel = WEFT_FOR_ISA(best_isa(), byte_depthwise);
  const SumRefs sums(planner, recipe);
  const auto w = planner.read<std::int32_t>(weights);
  std::array<Ref<std::int32_t>, 2> carried{};
  const auto carried_count = to_size(std::min<Index>(grid.work().rounds - 1, 2));
  for (std::size_t i = 0; i < carried_count; ++i) {
    carried[i] = planner.write<std::int32_t>(planner.allocate(DataType::s32, {output.elements()}));
  }
  const auto loop = [=](const Tile& tile, const auto& call) {
    ByteDepthwiseOperands operands{sums.left_coding(tile), tile[w], sums(tile, 0)};
    for (std::size_t i = 0; i < carried_count; ++i) {
      operands.sums[i] = tile[carried[i]] + call.band.offset(call.layout.output);
    }
    byte_depthwise_band(kernel, call, operands);
  };
  add_band_step<std::uint8_t, std::byte>(planner, "depthwise int8", grid, input, output, loop);
}

}  // namespace weft::detail
