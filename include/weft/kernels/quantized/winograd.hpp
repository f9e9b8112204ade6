// Winograd's F(4x4, 3x3) in integers: a 3x3 convolution of bytes with a quarter of the
// multiplications, and with exactly the same sums.
//
// kernels/winograd.hpp explains the method. Here one call does all of it for some patches: it
// transforms their input, multiplies at each of the 36 positions, and transforms the sums back. The
// weights were transformed before, into *panels* of two vectors of output channels.
//
// The transformed input fits 16 bits (at most 100 * 255), and so do the transformed weights once
// their fractions are multiplied out (at most 144 * 128). The result is then 576 = 9 * 64 times the
// true sum, modulo 2^32. Nine has an inverse modulo 2^32, which leaves the sum modulo 2^26.
#pragma once

#include "weft/kernels/quantized/coding.hpp"

namespace weft::detail {

/// The transform is exact for sums whose magnitude is below this.
inline constexpr Index byte_winograd_limit = Index{1} << 25;

/// The kernel multiplies a *group* of this many patches at once. By two vectors of outputs, their
/// sums take 12 of the 16 registers of AVX2.
inline constexpr Index byte_winograd_group = 6;

/// 6x6 input pixels, and the 4x4 output pixels that they give.
struct BytePatch {
  const std::uint8_t* image;
  Index y;  ///< Of the first input pixel, which may lie in the padding.
  Index x;
  Index out;  ///< The number of the first output element.
  Index out_rows;
  Index out_pixels;
};

/// Images are channels-last, and strides count elements.
struct ByteWinogradCall {
  const BytePatch* patches = nullptr;
  Index patch_count = 0;
  Index inputs = 0;         ///< Channels: even, and at least a panel.
  Index outputs = 0;        ///< The output channels of this call, which may cover only some panels.
  Index packed_panels = 0;  ///< The panels of all output channels, which sets the weights' stride.
  Index height = 0;
  Index width = 0;
  Index row_stride = 0;
  Index pixel_stride = 0;
  Coding coding{};
  const std::int16_t* weights = nullptr;  ///< As `pack` left them, from the call's first panel.
  void* out = nullptr;
  Index out_row_stride = 0;
  Index out_stride = 0;
  SumEpilogue epilogue{};
  /// On a cache line. With the patches rounded up to whole groups and the outputs to whole panels,
  /// it has `patches * 36 * (4 * outputs + 2 * inputs) + inputs` bytes.
  void* scratch = nullptr;
};

struct ByteWinogradKernel {
  Index panel;  ///< The outputs in a panel of weights, and the fewest inputs.
  /// Transforms one panel of `weights`, which is [outputs, inputs, 3, 3]. `packed` has 36 * inputs
  /// numbers for each output of whole panels, and lies on a cache line.
  void (*pack)(const std::int8_t* weights, Index outputs, Index inputs, Index panel_number,
               std::int16_t* packed) noexcept;
  void (*convolve)(const ByteWinogradCall&) noexcept;
};

/// Transforms one row or column of weights. To clear the fractions, the results are 24 times the
/// true ones. The last is only 6 times, which keeps it within 16 bits, and the output transform
/// multiplies that position by 4.
constexpr std::array<std::int32_t, 6> transform_weights(std::int32_t a, std::int32_t b,
                                                        std::int32_t c) noexcept {
  return {6 * a, -4 * (a + b + c), -4 * (a - b + c), a + 2 * b + 4 * c, a - 2 * b + 4 * c, 6 * c};
}

}  // namespace weft::detail

#define WEFT_ISA_BODY "weft/kernels/quantized/winograd.inl"
#include "weft/kernels/simd/for_each_isa.inl"

namespace weft::detail {

inline const ByteWinogradKernel& best_byte_winograd() {
  return WEFT_FOR_ISA(best_isa(), byte_winograd);
}

}  // namespace weft::detail
