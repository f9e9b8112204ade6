// The geometry of a sliding window, which convolution and pooling share.
//
// A *tap* is one position of the kernel, and a *pixel* is one spatial position of an image, with
// all its channels. Images of one, two or three spatial axes are all treated as *volumes* of the
// shape [batch, channels, depth, height, width], with leading spatial axes of size 1, so that each
// loop is written once.
#pragma once

#include <algorithm>
#include <array>

#include "weft/core/shape.hpp"

namespace weft::detail {

/// The window along one spatial axis. Output position o reads the input at
/// `o * stride - pad + k * dilation`, for each tap k below `kernel`.
struct WindowAxis {
  Index input = 1;   ///< The size of the input, without padding.
  Index output = 1;  ///< The size of the output.
  Index kernel = 1;
  Index stride = 1;
  Index dilation = 1;
  Index pad = 0;      ///< Before the first input position.
  Index pad_end = 0;  ///< After the last. Only an average that counts padding needs it.

  struct Range {
    Index first;
    Index end;
  };

  /// The distance from the first tap to the last, both included.
  [[nodiscard]] Index extent() const noexcept { return (kernel - 1) * dilation + 1; }

  /// The input position that a tap reads. In the padding it is negative, or at least `input`.
  [[nodiscard]] Index position(Index out, Index tap) const noexcept {
    return out * stride - pad + tap * dilation;
  }

  /// The taps that fall inside the input at that output position.
  [[nodiscard]] Range taps_inside(Index out) const noexcept {
    const Index start = position(out, 0);
    const Index first = start >= 0 ? 0 : std::min(ceil_div(-start, dilation), kernel);
    if (start + extent() <= input) return {first, kernel};
    return {first, std::max(first, start < input ? ceil_div(input - start, dilation) : 0)};
  }

  /// Whether it has three adjacent taps and a stride of 1, as Winograd's method needs.
  [[nodiscard]] bool suits_winograd() const noexcept {
    return kernel == 3 && stride == 1 && dilation == 1;
  }

  /// Whether any tap of any output falls outside the input.
  [[nodiscard]] bool is_padded() const noexcept {
    return pad > 0 || position(output - 1, kernel - 1) >= input;
  }
};

/// The axes are depth, height and width.
struct Window : std::array<WindowAxis, 3> {
  [[nodiscard]] Index taps() const noexcept { return at(0).kernel * at(1).kernel * at(2).kernel; }
  [[nodiscard]] Index pixels() const noexcept { return at(0).output * at(1).output * at(2).output; }
  [[nodiscard]] bool is_padded() const noexcept {
    return at(0).is_padded() || at(1).is_padded() || at(2).is_padded();
  }
  [[nodiscard]] Shape output_shape(Index batch, Index channels) const {
    return {batch, channels, at(0).output, at(1).output, at(2).output};
  }
};

}  // namespace weft::detail
