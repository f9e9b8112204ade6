// Turns a dilated window of stride 1 into undilated ones.
//
// Outputs that lie `dilation` apart read only pixels that lie as far apart. So each such *phase* of
// a row is an undilated convolution over a row with a larger pixel stride.
#pragma once

#include <algorithm>

#include "weft/core/arithmetic.hpp"

namespace weft::detail {

/// Calls `run(phase, offset, first_output)` for each phase of a row kernel's call. `phase` is a
/// copy of the call that has no dilation. Its first input pixel is `offset` elements into each row,
/// and its first output is pixel `first_output` of the call's.
template <class Call, class Run>
[[gnu::always_inline]] inline void for_each_phase(const Call& call, const Run& run) noexcept {
  const Index dilation = call.dilation;
  if (dilation == 1) return run(call, 0, 0);
  Call phase = call;
  phase.dilation = 1;
  phase.pixel_stride *= dilation;
  phase.out_stride *= dilation;
  for (Index first_output = 0; first_output < std::min(dilation, call.out_pixels); ++first_output) {
    const Index position = call.origin + first_output;
    const Index first_pixel = (position % dilation + dilation) % dilation;
    phase.origin = (position - first_pixel) / dilation;
    phase.width = ceil_div(std::max<Index>(call.width - first_pixel, 0), dilation);
    phase.out_pixels = ceil_div(call.out_pixels - first_output, dilation);
    run(phase, phase.width > 0 ? first_pixel * call.pixel_stride : 0, first_output);
  }
}

}  // namespace weft::detail
