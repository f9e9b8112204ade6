// The transforms of Winograd's method for 3x3 and 5x5 convolution, on channels-last float32 images.
//
// The method computes a *patch* of m x m outputs from (m + 2) x (m + 2) inputs. It transforms both
// the inputs and the weights to (m + 2)^2 *positions*, multiplies them position by position, and
// transforms the products back. That takes (m + 2)^2 multiplications for each pair of channels in
// place of 9 m^2: 16 for 36 where m is 2, and 36 for 144 where m is 4. A 5x5 kernel has the same
// 36 positions for a patch of 2, in place of 100.
//
// Over all channels, each position is an ordinary matrix product. So the order of calls is
// `weights` once for a model, and then for some patches `input`, one GEMM for each position, and
// `output`. A *run* is the contiguous channels of one position.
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
  // The part of it that lies inside the image. For `output`, it starts at row 0 and column 0.
  Index first_row = 0;
  Index end_row = 0;
  Index first_column = 0;
  Index end_column = 0;
};

struct WinogradKernels {
  Index patch = 0;  ///< m.
  Index kernel = 3;
  Index lanes = 0;

  /// Transforms a run for each tap, of `count` floats, `from_stride` apart, to one run for each
  /// position. `count` is a multiple of `lanes`.
  void (*weights)(const float* from, Index from_stride, Index count, float* to,
                  Index to_stride) noexcept;

  /// Transforms (m + 2)^2 pixels of at least 16 channels, zero outside the image, to one run of
  /// channels for each position.
  void (*input)(const float* image, const PatchArea& area, Index channels, float* to,
                Index to_stride) noexcept;

  /// Transforms one run for each position, padded to whole vectors, back to pixels, and stores
  /// activation(pixels + bias + residual). The bias and the residual may be null, and the residual
  /// is laid out as the image is.
  void (*output)(const float* from, Index from_stride, Index channels, const float* bias,
                 const float* residual, const Activation& activation, float* image,
                 const PatchArea& area) noexcept;

  [[nodiscard]] constexpr Index side() const noexcept { return patch + kernel - 1; }
  [[nodiscard]] constexpr Index positions() const noexcept { return side() * side(); }
};

}  // namespace weft::detail

#define WEFT_ISA_BODY "weft/kernels/winograd.inl"
#include "weft/kernels/simd/for_each_isa.inl"

namespace weft::detail {

/// For 3x3 kernels with patches of 2 and of 4, and for 5x5 kernels.
inline const std::array<WinogradKernels, 3>& best_winograd_kernels() {
  return WEFT_FOR_ISA(best_isa(), winograd_kernels);
}

}  // namespace weft::detail
