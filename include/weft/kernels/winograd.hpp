// The transforms of Winograd's method for convolution, on channels-last float32 images.
//
// The method computes a *patch* of m x m outputs from (m + 2) x (m + 2) inputs. It transforms both
// the inputs and the weights to (m + 2)^2 *positions*, multiplies them position by position, and
// transforms the products back. That takes (m + 2)^2 multiplications for each pair of channels in
// place of 9 m^2: 16 for 36 where m is 2, and 36 for 144 where m is 4. A 5x5 kernel has the same
// 36 positions for a patch of 2, in place of 100.
//
// A *line* is a kernel of one row, as in a convolution along time. Its patch is 4 outputs of a row,
// and 3, 5 or 7 taps take 6, 8 or 10 multiplications in place of 12, 20 or 28.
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
  bool is_line = false;
  Index lanes = 0;

  /// Transforms a run for each tap, of `count` floats, `from_stride` apart, to one run for each
  /// position. `count` is a multiple of `lanes`.
  void (*weights)(const float* from, Index from_stride, Index count, float* to,
                  Index to_stride) noexcept;

  /// Transforms a patch's pixels of at least 16 channels, zero outside the image, to one run of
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
  [[nodiscard]] constexpr Index positions() const noexcept { return height(side()) * side(); }
  [[nodiscard]] constexpr Index taps() const noexcept { return height(kernel) * kernel; }

  /// The rows of the kernel, the patch or its input, given the columns.
  [[nodiscard]] constexpr Index height(Index width) const noexcept { return is_line ? 1 : width; }
};

/// The constants of a transform that interpolates at 0, at infinity, and at a and -a for each of
/// `Pairs` numbers. Q(z) is the product of z - a^2 over those numbers, and Q_i leaves out the ith.
template <std::size_t Pairs>
struct WinogradPoints {
  /// With fused multiply-adds any points cost the same. These are the multiples of 1/8 that have
  /// about the least rounding error.
  static constexpr std::array<double, 4> points = Pairs == 2 ? std::array{0.625, 1.5, 0.0, 0.0}
                                                  : Pairs == 3
                                                      ? std::array{0.5, 1.0, 2.0, 0.0}
                                                      : std::array{0.375, 0.875, 1.25, 2.125};

  constexpr WinogradPoints() {
    for (std::size_t i = 0; i <= Pairs; ++i) {
      const double a = i < Pairs ? points[i] : 0;
      std::array<double, Pairs + 1> q{1};
      double value = i < Pairs ? 2 * a * a : 1;
      for (std::size_t j = 0; j < Pairs; ++j) {
        if (j == i) continue;
        const double root = points[j] * points[j];
        value *= a * a - root;
        for (std::size_t k = Pairs; k > 0; --k) q[k] = q[k - 1] - root * q[k];
        q[0] *= -root;
      }
      for (std::size_t k = 0; k <= Pairs; ++k) coefficients[i][k] = static_cast<float>(q[k]);
      scales[i] = static_cast<float>(1 / value);
      powers[i] = {1, static_cast<float>(a), static_cast<float>(a * a),
                   static_cast<float>(a * a * a)};
    }
  }

  /// Each has an entry for each pair, and a last one for 0.
  std::array<std::array<float, Pairs + 1>, Pairs + 1> coefficients{};  ///< Of Q_i, and then of Q.
  std::array<float, Pairs + 1> scales{};                 ///< Of the transformed weights.
  std::array<std::array<float, 4>, Pairs + 1> powers{};  ///< Of the point.
};

inline constexpr std::size_t winograd_variants = 6;

}  // namespace weft::detail

#define WEFT_ISA_BODY "weft/kernels/winograd.inl"
#include "weft/kernels/simd/for_each_isa.inl"

namespace weft::detail {

/// For 3x3 kernels with patches of 2 and of 4, for 5x5 kernels, and for lines of 3, 5 and 7 taps.
inline const std::array<WinogradKernels, winograd_variants>& best_winograd_kernels() {
  return WEFT_FOR_ISA(best_isa(), winograd_kernels);
}

}  // namespace weft::detail
