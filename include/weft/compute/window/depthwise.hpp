// The loop of a float32 depthwise convolution. band.hpp explains how to call it.
#pragma once

#include <functional>

#include "weft/compute/window/rows.hpp"

namespace weft::detail {

/// Computes activation(convolution + bias). `weights` is [taps, channels] and `bias` [channels],
/// both dense and for all the layout's channels. The scratch has `row_scratch_bytes`.
///
/// The order of a sum depends on the band only through whether it has a whole vector of channels.
inline void depthwise_band(const WindowKernels& kernels, const BandCall<float>& call,
                           const float* weights, const float* bias,
                           const Activation& activation) noexcept {
  const Index parts = call.layout.parts.count();
  for_each_row(call, weights, [&](WindowRowCall& row, Index /*y*/) {
    row.bias = bias + call.band.channel;
    if (parts == 1) row.activation = activation;
    run_part(call, row, kernels.depthwise, std::plus<float>());
    if (parts > 1 && call.part + 1 == parts) {
      kernels.activate(activation, row.out, row.out, row.channels, row.out_pixels, row.out_stride);
    }
  });
}

inline BandGrid depthwise_bands(const WindowLayout& layout, const Activation& activation) {
  const WindowAxis& width = layout.window()[2];
  const bool slides =
      best_window_kernels().slides(width.kernel, width.stride, width.dilation, layout.channels);
  return row_bands(layout, {.scalars_per_tap = slides ? 0 : 2,
                            .flops_per_output = activation_flops(activation)});
}

}  // namespace weft::detail
