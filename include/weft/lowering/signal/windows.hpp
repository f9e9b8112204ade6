// The operators that make the tables for a spectrogram: the cosine windows and MelWeightMatrix.
#pragma once

#include <cmath>

#include "weft/lowering/signal/fourier.hpp"

namespace weft::detail {

enum class WindowKind : std::uint8_t { hann, hamming, blackman };

/// The window is `mean - first cos(x) + second cos(2 x)`, over one turn of x.
struct CosineSum {
  double mean;
  double first;
  double second = 0;
};

inline CosineSum cosine_sum_of(const Setup& setup, WindowKind kind) {
  if (kind == WindowKind::hann) return {0.5, 0.5};
  if (kind == WindowKind::blackman) return {0.42, 0.5, 0.08};
  const Attributes& attributes = setup.attributes();
  if (setup.opset() >= 29) {
    return {attributes.get<float>("alpha", 0.54F), attributes.get<float>("beta", 0.46F)};
  }
  require(!attributes.contains("alpha") && !attributes.contains("beta"),
          R"(it has no attributes "alpha" and "beta" before opset 29)");
  return {25.0 / 46, 21.0 / 46};
}

inline DataType output_datatype(const Setup& setup) {
  const DataType type = from_onnx_type_number(
      setup.attributes().get<Index>("output_datatype", onnx_type_number(DataType::f32)));
  require_numbers(type);
  return type;
}

inline Lowering cosine_window_op(const Setup& setup, WindowKind kind) {
  const CosineSum sum = cosine_sum_of(setup, kind);
  const DataType type = output_datatype(setup);
  const bool is_periodic = setup.attributes().flag("periodic", true);
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Index size = single_integer(in[0], "size");
    require(size >= 0, "size is ", size, ", but must not be negative");
    const Index period = is_periodic ? size : size - 1;
    return tabulated(planner, type, {size}, 160, [=](Index i) {
      // The formula divides 0 by 0 for a symmetric window of one sample.
      if (period == 0) return std::nan("");
      return sum.mean + sum.second * cosine_of_turn(2 * i, period) -
             sum.first * cosine_of_turn(i, period);
    });
  };
}

/// The weight of a bin in a triangular filter. Its three corners are bins too, and may coincide.
inline double triangle_weight(double bin, const double* corners) noexcept {
  const double low = corners[0];
  const double peak = corners[1];
  const double high = corners[2];
  if (bin == peak) return 1;
  if (bin <= low || bin >= high) return 0;
  return bin < peak ? (bin - low) / (peak - low) : (high - bin) / (high - peak);
}

/// The corners of `bands` filters, evenly spaced on the mel scale. Neighbours share two of theirs.
inline Operand mel_corners(Planner& planner, const Operands& in, Index bands, Index length) {
  const Index rate = single_integer(in[2], "sample_rate");
  const double lower = single_element(in[3], "lower_edge_hertz").doubles()[0];
  const double upper = single_element(in[4], "upper_edge_hertz").doubles()[0];
  require(rate > 0, "sample_rate is ", rate, ", but must be positive");
  require(lower >= 0 && lower <= upper && std::isfinite(upper), "the edges are ", lower, " and ",
          upper, " Hz, but must be finite, in order and not negative");
  // A pitch in mels is log(1 + f / 700 Hz) times a constant, which cancels here.
  constexpr double knee = 700;
  const double first = std::log1p(lower / knee);
  const double step = (std::log1p(upper / knee) - first) / static_cast<double>(bands + 2);
  return tabulated(planner, DataType::f64, {bands + 2}, 80, [=](Index i) {
    const double hertz = i == 0 ? lower : knee * std::expm1(first + static_cast<double>(i) * step);
    return std::floor(static_cast<double>(length + 1) * hertz / static_cast<double>(rate));
  });
}

inline Lowering mel_weight_matrix_op(const Setup& setup) {
  const DataType type = output_datatype(setup);
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Index bands = single_integer(in[0], "num_mel_bins");
    const Index length = single_integer(in[1], "dft_length");
    require(bands >= 0, "num_mel_bins is ", bands, ", but must not be negative");
    check_transform_length(length, "dft_length");
    const Operand matrix = planner.allocate(DataType::f64, {length / 2 + 1, bands});
    const auto corners = planner.read<double>(mel_corners(planner, in, bands, length));
    const auto to = planner.write<double>(matrix);
    const Work work{.items = matrix.elements(), .scalars = 20, .bytes = 8};
    planner.add_step("mel filters", work, [=](const Tile& tile) {
      for (Index i = tile.begin; i < tile.end; ++i) {
        const Index bin = i / bands;
        tile[to][i] = triangle_weight(static_cast<double>(bin), tile[corners] + i % bands);
      }
    });
    return cast(planner, matrix, type);
  };
}

}  // namespace weft::detail
