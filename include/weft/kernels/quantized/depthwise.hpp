// The kernel for depthwise convolution of 8-bit, channels-last images, with exact 32-bit sums.
//
// For one vector of channels at a time, it works in two phases:
//
// 1. It *stages* its patch of the input in the scratch. A staged vector holds pairs (see
//    simd/narrow.hpp) of two neighbouring taps, widened to 16 bits, with the zero point subtracted
//    and with the padding written out as zeros.
// 2. It multiplies. That loop has no edges and no conversions, and does two taps with each dot
//    product. A kernel of odd width gets one more tap, whose weight is 0.
//
// Staging pays because each staged vector is read by several taps and by several output rows.
#pragma once

#include <numeric>

#include "weft/kernels/quantized/coding.hpp"

namespace weft::detail {

/// The kernel does this many output pixels at once, as many as `SumFinisher` takes.
inline constexpr Index byte_depthwise_pixels = 4;

/// Output row y reads `kernel_rows` of `rows`, from `y * row_step`. In them, output pixel x reads
/// the pixels `origin + x * stride + k * dilation`, for k below `kernel`. Strides count elements.
struct ByteDepthwiseCall {
  const std::uint8_t* const* rows = nullptr;  ///< Null for a row of padding.
  Index kernel_rows = 1;
  Index row_step = 1;
  Index channels = 0;
  Index width = 0;
  Index pixel_stride = 0;
  Coding coding{};

  Index origin = 0;
  Index kernel = 1;
  Index stride = 1;
  Index dilation = 1;
  const std::int32_t* weights = nullptr;  ///< For each tap and channel, less their zero point.
  Index weight_stride = 0;

  void* out = nullptr;
  Index out_rows = 1;
  Index out_pixels = 0;
  Index out_row_stride = 0;
  Index out_stride = 0;
  SumEpilogue epilogue{};

  void* scratch = nullptr;  ///< `scratch_bytes`, on a cache line.

  /// Sums to start from, or null. They are laid out as `out` is, but lie apart from it.
  const std::int32_t* carried = nullptr;

  [[nodiscard]] Index row_count() const noexcept { return (out_rows - 1) * row_step + kernel_rows; }
  [[nodiscard]] Index pairs() const noexcept { return ceil_div(kernel, 2); }

  /// How many pixels apart the staged pairs begin.
  [[nodiscard]] Index spacing() const noexcept { return std::gcd(stride, 2 * dilation); }

  /// The staged vectors of one input row.
  [[nodiscard]] Index staged_width() const noexcept {
    return ((round_up(out_pixels, byte_depthwise_pixels) - 1) * stride +
            (pairs() - 1) * 2 * dilation) /
               spacing() +
           1;
  }

  /// The staged rows, and the weights and an offset for each pair of taps, at the widest vector
  /// size.
  [[nodiscard]] Index scratch_bytes() const noexcept {
    return 4 * most_lanes * (row_count() * staged_width() + 2 * kernel_rows * pairs());
  }
};

using ByteDepthwiseKernel = void (*)(const ByteDepthwiseCall&) noexcept;

}  // namespace weft::detail

#define WEFT_ISA_BODY "weft/kernels/quantized/depthwise.inl"
#include "weft/kernels/simd/for_each_isa.inl"
