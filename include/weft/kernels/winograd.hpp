// The transforms of Winograd's 3x3 convolution, on channels-last images.
//
// A patch of m x m outputs takes (m + 2)^2 multiplications for each pair of channels, in place of
// 9 m^2: 16 for 36 where m is 2, and 36 for 144 where m is 4. Each of those "positions" is an
// ordinary matrix product over the channels.
#pragma once

#include <algorithm>
#include <array>

#include "weft/kernels/simd.hpp"

namespace weft::detail {

/// A rectangle of pixels in an image. Strides count floats.
struct PatchArea {
  Index offset = 0;  ///< Of its corner, which may lie outside the image.
  Index row_stride = 0;
  Index pixel_stride = 0;
  // The part that lies inside.
  Index first_row = 0;
  Index end_row = 0;
  Index first_column = 0;
  Index end_column = 0;
};

struct WinogradKernels {
  Index patch = 0;  ///< m.
  Index lanes = 0;

  /// From 9 runs of `count` floats, `from_stride` apart, to one run for each position. `count` is a
  /// multiple of `lanes`.
  void (*weights)(const float* from, Index from_stride, Index count, float* to,
                  Index to_stride) noexcept;

  /// From (m + 2)^2 pixels of at least 16 channels, zero outside the image, to one run of channels
  /// for each position.
  void (*input)(const float* image, const PatchArea& area, Index channels, float* to,
                Index to_stride) noexcept;

  /// From one run for each position, padded to whole vectors, to activation(pixels + bias +
  /// residual). Either may be null, and the residual is laid out as the image is.
  void (*output)(const float* from, Index from_stride, Index channels, const float* bias,
                 const float* residual, const Activation& activation, float* image,
                 const PatchArea& area) noexcept;

  [[nodiscard]] constexpr Index positions() const noexcept { return (patch + 2) * (patch + 2); }
};

}  // namespace weft::detail

#define WEFT_ISA_BODY "weft/kernels/winograd.inl"
#include "weft/kernels/simd/for_each_isa.inl"

namespace weft::detail {

/// For patches of 2 and of 4.
inline const std::array<WinogradKernels, 2>& best_winograd_kernels() {
  return WEFT_FOR_ISA(best_isa(), winograd_kernels);
}

}  // namespace weft::detail
