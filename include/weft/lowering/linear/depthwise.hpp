// The step of a float32 depthwise convolution.
#pragma once

#include <functional>

#include "weft/lowering/window_rows.hpp"

namespace weft::detail {

/// `weights` is [taps, channels], dense. `biases` is [channels], and must be present.
inline void add_depthwise(Planner& planner, const Window& window, const Operand& input,
                          const Operand& weights, const Operand& biases,
                          const Activation& activation, const Operand& output) {
  const WindowAxis& width = window[2];
  const bool slides =
      best_window_kernels().slides(width.kernel, width.stride, width.dilation, input.shape()[1]);
  const WindowRows rows(
      window, input, output,
      {.scalars_per_tap = slides ? 0 : 2, .flops_per_output = activation_flops(activation)});
  auto* const kernel = best_window_kernels().depthwise;
  auto* const finish = WEFT_FOR_ISA(best_isa(), activate);
  const auto x = planner.read<float>(input);
  const auto w = planner.read<float>(weights);
  const auto bias = planner.read<float>(biases);
  const auto y = planner.write<float>(output);
  planner.add_step("depthwise f32", rows.work(), [=](const Tile& tile) {
    rows.for_each(tile, tile[x], tile[w], tile[y], [&](WindowRowCall& call, const auto& place) {
      call.bias = tile[bias] + place.channel;
      if (rows.work().rounds == 1) call.activation = activation;
      WindowRows::run_round(tile, call, kernel, std::plus<float>());
      if (tile.round > 0 && rows.is_last_round(tile)) {
        finish(activation, call.out, call.out, call.channels, call.out_pixels, call.out_stride);
      }
    });
  });
}

}  // namespace weft::detail
