// A transposed convolution, as ordinary convolutions.
//
// Along an axis of stride s, the outputs fall into s phases. Each phase is reached by its own
// evenly spaced subset of the taps, and is a convolution of stride 1 with those taps reversed. So
// no multiplication by an inserted zero is ever made.
#pragma once

#include <functional>
#include <numeric>
#include <vector>

#include "weft/ops/linear/conv.hpp"

namespace weft::detail {

class Phases {
 public:
  /// Convolves a volume with the weights of a phase.
  using Convolve = std::function<Operand(std::size_t phase, const Window&, const Operand& input)>;

  explicit Phases(const Attributes& attributes)
      : attributes_(attributes),
        groups_(group_count(attributes)),
        output_padding_(WindowAttributes::list(attributes, "output_padding", 0)),
        output_shape_(WindowAttributes::list(attributes, "output_shape", 0)) {}

  [[nodiscard]] Index groups() const noexcept { return groups_; }

  /// The weights of each phase, as a Convolver takes them.
  std::vector<Operand> split(Planner& planner, const Operand& weights) const {
    const Operand grouped =
        grouped_weights(planner, weights, groups_).transposed({0, 2, 1, 3, 4, 5});
    const Window window = attributes_.of_kernel(weights.shape().slice(2, weights.rank()));
    std::vector<Operand> parts;
    for (const FirstTaps& first : first_taps(window)) {
      Operand& taps = parts.emplace_back(grouped);
      for (std::size_t i = 0; i < 3; ++i) {
        const Index step = tap_step(window[i]);
        const Index size = tap_count(window[i], first[i]);
        taps = taps.sliced(static_cast<Index>(3 + i), first[i] + (size - 1) * step, size, -step);
      }
    }
    return parts;
  }

  /// The whole result, of that type. `image` has been checked against the shape of the `weights`.
  Operand join(Planner& planner, const Operand& image, const Shape& weights, DataType type,
               const Convolve& convolve) const {
    const Window whole = geometry(image.shape(), weights.slice(2, weights.rank()));
    const Operand input = with_unit_stride(planner, as_volume(image), 1);
    const Index strides = checked_product(whole[0].stride * whole[1].stride, whole[2].stride);
    const std::vector<FirstTaps> phases = first_taps(whole);

    Operand output;
    if (strides > 1) {
      output = planner.allocate(type, whole.output_shape(input.shape()[0], weights[1] * groups_),
                                channels_last());
    }
    if (strides > std::ssize(phases)) {  // some outputs are reached by no tap, and see only padding
      Window outside{};
      for (std::size_t i = 0; i < 3; ++i)
        outside[i] = {.input = whole[i].input, .kernel = tap_count(whole[i], 0)};
      outside[2].pad = outside[2].kernel;
      copy(planner, convolve(0, outside, input), output);
    }
    for (std::size_t phase = 0; phase < phases.size(); ++phase) {
      Window window{};
      Operand target = output;
      for (std::size_t i = 0; i < 3; ++i) {
        const WindowAxis& axis = whole[i];
        const Index reach = phases[phase][i] * axis.dilation - axis.pad;  // of input position 0
        const Index first = (reach % axis.stride + axis.stride) % axis.stride;
        window[i] = {.input = axis.input,
                     .output = ceil_div(axis.output - first, axis.stride),
                     .kernel = tap_count(axis, phases[phase][i]),
                     .dilation = tap_step(axis) * axis.dilation / axis.stride};
        window[i].pad = window[i].extent() - 1 - (first - reach) / axis.stride;
        if (!target) continue;
        target = target.sliced(static_cast<Index>(2 + i), first, window[i].output, axis.stride);
      }
      const Operand part = convolve(phase, window, input);
      if (!target) return with_rank(part, weights.rank());
      copy(planner, part, target);
    }
    return with_rank(output, weights.rank());
  }

 private:
  using FirstTaps = std::array<Index, 3>;

  /// The distance between the taps of one phase.
  static Index tap_step(const WindowAxis& axis) {
    return axis.stride / std::gcd(axis.stride, axis.dilation);
  }
  static Index phase_count(const WindowAxis& axis) { return std::min(axis.kernel, tap_step(axis)); }
  static Index tap_count(const WindowAxis& axis, Index first) {
    return ceil_div(axis.kernel - first, tap_step(axis));
  }

  static std::vector<FirstTaps> first_taps(const Window& window) {
    constexpr Index most = 1 << 16;
    if (phase_count(window[0]) * phase_count(window[1]) * phase_count(window[2]) > most) {
      fail(ErrorKind::limit, "the strides split the kernel into more than ", most, " phases");
    }
    std::vector<FirstTaps> phases;
    for (Index z = 0; z < phase_count(window[0]); ++z) {
      for (Index y = 0; y < phase_count(window[1]); ++y) {
        for (Index x = 0; x < phase_count(window[2]); ++x) phases.push_back({z, y, x});
      }
    }
    return phases;
  }

  /// Here input position i reaches the output at `i * stride - pad + k * dilation`.
  [[nodiscard]] Window geometry(const Shape& image, const Shape& kernel) const {
    const auto rank = to_size(kernel.rank());
    require(output_padding_.empty() || output_padding_.size() == rank, "output_padding needs ",
            rank, " entries");
    require(
        output_shape_.empty() || output_shape_.size() == rank || output_shape_.size() == rank + 2,
        "output_shape needs ", rank, " entries");
    Window window = attributes_.of_kernel(kernel);
    for (std::size_t i = 0; i < rank; ++i) {
      WindowAxis& axis = window[3 - rank + i];
      axis.input = image[static_cast<Index>(2 + i)];
      const Index full =
          checked_sum(checked_product(axis.input - 1, axis.stride),
                      axis.extent() + (output_padding_.empty() ? 0 : output_padding_[i]));
      axis.output = full - axis.pad - axis.pad_end;
      if (!output_shape_.empty() || attributes_.padding != WindowAttributes::Padding::given) {
        axis.output = output_shape_.empty() ? checked_product(axis.input, axis.stride)
                                            : output_shape_[output_shape_.size() - rank + i];
        attributes_.split_padding(axis, std::max<Index>(full - axis.output, 0));
      }
      require(axis.output >= 0, "the pads leave no output for the input ", image);
    }
    return window;
  }

  WindowAttributes attributes_;
  Index groups_;
  Ints output_padding_;
  Ints output_shape_;
};

}  // namespace weft::detail
