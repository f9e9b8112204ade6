// The loops of max pooling and average pooling, on float32 and on bytes. band.hpp explains how to
// call them. The scratch of each has `row_scratch_bytes`, and `row_bands` makes their grid.
//
// A maximum ignores the padding. An average adds nothing for it, and `counts_padding` says whether
// it still counts towards the divisor, as ONNX's `count_include_pad` does.
#pragma once

#include <cmath>
#include <functional>

#include "weft/compute/window/rows.hpp"
#include "weft/kernels/quantized/pool.hpp"

namespace weft::detail {

/// The factor that one axis contributes to the divisor of an average. Taps beyond the declared
/// padding, which `ceil_mode` can cause, never count.
inline Index counted_taps(WindowAxis axis, Index out, bool counts_padding) noexcept {
  if (counts_padding) axis.input += std::exchange(axis.pad, 0) + axis.pad_end;
  const auto [first, end] = axis.taps_inside(out);
  return end - first;
}

/// Writes the divisor of each of the band's pixels in an output row to the spare memory.
template <class T>
const float* find_divisors(const BandCall<T>& call, Index row, bool counts_padding) noexcept {
  const Window& window = call.layout.window();
  const Index rows = counted_taps(window[0], call.band.plane, counts_padding) *
                     counted_taps(window[1], row, counts_padding);
  float* const divisors = spare_memory<float>(call.scratch);
  for (Index p = 0; p < call.band.pixels; ++p) {
    divisors[p] =
        static_cast<float>(rows * counted_taps(window[2], call.band.pixel + p, counts_padding));
  }
  return divisors;
}

/// A NaN under the window gives NaN.
inline void max_pool_band(const WindowKernels& kernels, const BandCall<float>& call) noexcept {
  const auto larger = [](float a, float b) { return b > a || std::isnan(b) ? b : a; };
  for_each_row(call, nullptr, [&](const WindowRowCall& row, Index /*y*/) {
    run_part(call, row, kernels.maximum, larger);
  });
}

inline void max_pool_band(const BytePoolKernels& kernels, const BandCall<std::uint8_t>& call,
                          bool is_signed) noexcept {
  const auto kernel = [&](const BytePoolCall& row) { kernels.maximum(row, is_signed); };
  const auto larger = [flip = is_signed ? 128 : 0](std::uint8_t a, std::uint8_t b) {
    return (b ^ flip) > (a ^ flip) ? b : a;
  };
  for_each_row(call, nullptr,
               [&](const BytePoolCall& row, Index /*y*/) { run_part(call, row, kernel, larger); });
}

inline void sum_pool_band(const WindowKernels& kernels, const BandCall<float>& call) noexcept {
  for_each_row(call, nullptr, [&](const WindowRowCall& row, Index /*y*/) {
    run_part(call, row, kernels.sum, std::plus<float>());
  });
}

inline void average_pool_band(const WindowKernels& kernels, const BandCall<float>& call,
                              bool counts_padding) noexcept {
  for_each_row(call, nullptr, [&](const WindowRowCall& row, Index y) {
    run_part(call, row, kernels.sum, std::plus<float>());
    if (call.part + 1 < call.layout.parts.count()) return;
    const float* const divisors = find_divisors(call, y, counts_padding);
    for (Index p = 0; p < row.out_pixels; ++p) {
      kernels.divide(row.out + p * row.out_stride, row.channels, divisors[p]);
    }
  });
}

/// The window must have a single part, because bytes cannot hold the sums between two parts.
inline void average_pool_band(const BytePoolKernels& kernels, const BandCall<std::uint8_t>& call,
                              bool counts_padding, const Coding& from, const Coding& to) noexcept {
  WEFT_ASSERT(call.layout.parts.count() == 1);
  for_each_row(call, nullptr, [&](const BytePoolCall& row, Index y) {
    kernels.average(row, from, to, find_divisors(call, y, counts_padding));
  });
}

}  // namespace weft::detail
