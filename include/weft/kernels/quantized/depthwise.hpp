// Depthwise convolution of 8-bit, channels-last images, with exact 32-bit sums.
//
// For one vector of channels at a time, the kernel stages its patch of the input as 16-bit pairs of
// neighbouring taps, with the zero point taken off and the padding written out. The loop that
// follows then has no edges, and does two taps in each multiplication.
#pragma once

#include <numeric>

#include "weft/kernels/quantized/coding.hpp"

namespace weft::detail {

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

  [[nodiscard]] Index staged_width() const noexcept {
    return ((round_up(out_pixels, 4) - 1) * stride + (pairs() - 1) * 2 * dilation) / spacing() + 1;
  }

  [[nodiscard]] Index scratch_bytes() const noexcept {
    return 64 * (row_count() * staged_width() + 2 * kernel_rows * pairs());
  }
};

using ByteDepthwiseKernel = void (*)(const ByteDepthwiseCall&) noexcept;

}  // namespace weft::detail

#define WEFT_ISA_BODY "weft/kernels/quantized/depthwise.inl"
#include "weft/kernels/simd/for_each_isa.inl"

namespace weft::detail {

inline ByteDepthwiseKernel best_byte_depthwise() {
  return WEFT_FOR_ISA(best_isa(), byte_depthwise);
}

}  // namespace weft::detail
