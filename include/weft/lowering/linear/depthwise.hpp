// The step of a float32 depthwise convolution. compute/window/depthwise.hpp has its loop.
#pragma once

#include "weft/compute/window/depthwise.hpp"
#include "weft/lowering/window_step.hpp"

namespace weft::detail {

/// The input and the output are volumes with contiguous channels. `weights` is [taps, channels] and
/// `biases` [channels]. Both are dense, and neither may be absent.
inline void add_depthwise(Planner& planner, const Window& window, const Operand& input,
                          const Operand& weights, const Operand& biases,
                          const Activation& activation, const Operand& output) {
  const BandGrid grid =
      depthwise_bands(window_layout(WindowParts(window), input, output), activation);
  const WindowKernels* kernels = &best_window_kernels();
  const auto w = planner.read<float>(weights);
  const auto bias = planner.read<float>(biases);
  const auto loop = [=](const Tile& tile, const auto& call) {
    depthwise_band(*kernels, call, tile[w], tile[bias], activation);
  };
  add_band_step<float>(planner, "depthwise f32", grid, input, output, loop);
}

}  // namespace weft::detail
