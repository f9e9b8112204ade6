// Where Resize looks in its input for each position of its output, along one axis, and with what
// weights.
#pragma once

#include <algorithm>
#include <cmath>

#include "weft/core/arithmetic.hpp"

namespace weft::detail {

/// The cubic convolution filter of Keys, whose slope at a distance of 1 is `a`.
inline double cubic_weight(double distance, double a) noexcept {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

/// The enumerators are in the order in which ResizeOp lists their ONNX names.
struct ResizeMethod {
  enum class Filter : std::uint8_t { nearest, linear, cubic };
  enum class Mapping : std::uint8_t {
    half_pixel,
    half_pixel_symmetric,
    pytorch_half_pixel,
    align_corners,
    asymmetric,
    tf_half_pixel_for_nn,
    tf_crop_and_resize,
  };
  enum class Rounding : std::uint8_t {
    half_down,
    half_up,
    down,
    up,
    by_direction,  ///< Before opset 11: up when shrinking, and otherwise down.
  };

  Filter filter = Filter::nearest;
  Mapping mapping = Mapping::asymmetric;
  Rounding rounding = Rounding::by_direction;
  double cubic_a = 0;
  bool excludes_outside = false;
  bool antialiases = false;
};

/// The method, applied to an axis whose size goes from `from` to `to`.
struct AxisSampling : ResizeMethod {
  Index from = 1;
  Index to = 1;
  double length = 1;  ///< `from` times the scale, of which `to` is the rounded form.
  double roi_start = 0;
  double roi_end = 1;

  [[nodiscard]] double scale() const noexcept { return length / static_cast<double>(from); }

  [[nodiscard]] bool is_identity() const noexcept {
    return to == from && length == static_cast<double>(from) && roi_start == 0 && roi_end == 1;
  }

  /// Maps a position of the output to a coordinate in the input. Each formula divides last, so that
  /// a coordinate which should be an integer is exactly that, and rounds the right way.
  [[nodiscard]] double coordinate(Index position) const noexcept {
    const auto x = static_cast<double>(position);
    const auto size = static_cast<double>(from);
    const auto steps = static_cast<double>(to - 1);
    const double centred = (x + 0.5) * size / length - 0.5;
    switch (mapping) {
      case Mapping::half_pixel: return centred;
      case Mapping::half_pixel_symmetric:
        return centred + size / 2 * (1 - static_cast<double>(to) / length);
      case Mapping::pytorch_half_pixel: return to > 1 ? centred : 0;
      case Mapping::align_corners: return to > 1 ? x * (size - 1) / steps : 0;
      case Mapping::asymmetric: return x * size / length;
      case Mapping::tf_half_pixel_for_nn: return centred + 0.5;
      case Mapping::tf_crop_and_resize: break;
    }
    if (to == 1) return (roi_start + roi_end) * (size - 1) / 2;
    // The region is float32, and its edge must not land a rounding error outside the input.
    return static_cast<float>(roi_start * (size - 1) +
                              x * (roi_end - roi_start) * (size - 1) / steps);
  }

  [[nodiscard]] Index clamped(double whole) const noexcept {
    return static_cast<Index>(std::clamp(whole, 0.0, static_cast<double>(from - 1)));
  }

  [[nodiscard]] Index nearest(Index position) const noexcept {
    double x = coordinate(position);
    // A float32 scale such as 0.6 only approximates what was meant. Rounding the coordinate to
    // float32 keeps that error from deciding between two neighbours.
    if (length != std::floor(length)) x = static_cast<float>(x);
    switch (rounding) {
      case Rounding::half_down: return clamped(std::ceil(x - 0.5));
      case Rounding::half_up: return clamped(std::floor(x + 0.5));
      case Rounding::down: return clamped(std::floor(x));
      case Rounding::up: return clamped(std::ceil(x));
      case Rounding::by_direction: break;
    }
    return clamped(scale() < 1 ? std::ceil(x) : std::floor(x));
  }

  /// How many inputs make one output.
  [[nodiscard]] Index taps() const noexcept {
    const double radius = filter == Filter::cubic ? 2 : 1;
    return 2 * static_cast<Index>(std::ceil(radius / sharpness()));
  }

  /// Of the `taps()` inputs of one output, writes those from `begin` up to `end`: their positions
  /// times `stride`, and their weights. Returns the sum of these weights.
  template <class T>
  double find_taps(Index position, Index begin, Index end, Index stride, Index* offsets,
                   T* weights) const noexcept {
    const double x = coordinate(position);
    const double first = std::floor(x) + 1 - static_cast<double>(taps()) / 2;
    double sum = 0;
    for (Index tap = begin; tap < end; ++tap) {
      const double at = first + static_cast<double>(tap);
      const bool is_excluded = excludes_outside && static_cast<double>(clamped(at)) != at;
      const double share = is_excluded ? 0 : weight(std::abs(at - x) * sharpness());
      offsets[tap] = clamped(at) * stride;
      weights[tap] = static_cast<T>(share);
      sum += share;
    }
    return sum;
  }

  /// Whether the weights of an output have to be divided by their sum.
  [[nodiscard]] bool normalizes() const noexcept { return excludes_outside || antialiases; }

 private:
  /// Antialiasing widens the filter by the factor by which the axis shrinks. This is the inverse.
  [[nodiscard]] double sharpness() const noexcept {
    return antialiases ? std::min(scale(), 1.0) : 1;
  }

  [[nodiscard]] double weight(double distance) const noexcept {
    return filter == Filter::linear ? std::max(0.0, 1 - distance) : cubic_weight(distance, cubic_a);
  }
};

}  // namespace weft::detail
