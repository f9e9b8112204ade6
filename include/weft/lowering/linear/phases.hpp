// A transposed convolution, as ordinary convolutions.
//
// Along an axis of stride s, the outputs fall into s phases. Each phase is reached by its own
// evenly spaced subset of the taps, and is a convolution of stride 1 with those taps reversed. So
// no multiplication by an inserted zero is ever made.
//
// Large strides have hundreds of phases, which would be slow to plan and to run one by one. Phases
// with equally many taps read the same input, so they are then bundled into one convolution, in
// which each phase has output channels of its own. There are at most two bundles along an axis.
#pragma once

#include <functional>
#include <numeric>
#include <vector>

#include "weft/lowering/window.hpp"

namespace weft::detail {

class Phases {
 public:
  /// The weights of one convolution, as a Convolver takes them.
  struct Part {
    Operand weights;
    Index phases;  ///< How many it bundles.
  };

  /// Convolves a volume with the weights of the Part with that number, which has that many phases.
  using Convolve =
      std::function<Operand(std::size_t part, Index phases, const Window&, const Operand& input)>;

  Phases(const Attributes& attributes, Index groups)
      : attributes_(attributes),
        groups_(groups),
        output_padding_(WindowAttributes::list(attributes, "output_padding", 0)),
        output_shape_(WindowAttributes::list(attributes, "output_shape", 0)) {}

  /// `weights` is [groups, inputs of a group, outputs of a group, depth, height, width].
  static std::vector<Part> split(Planner& planner, const Operand& weights, const Window& window) {
    const Operand grouped = weights.transposed({0, 2, 1, 3, 4, 5});
    std::vector<Part> parts;
    for (const Bundle& bundle : bundles_of(window)) {
      Operand taps = grouped;
      for (std::size_t i = 0; i < 3; ++i) {
        const Index step = tap_step(window[i]);
        const Index size = tap_count(window[i], bundle.first[i]);
        taps = taps.sliced(static_cast<Index>(3 + i), bundle.first[i] + (size - 1) * step, size,
                           -step);
      }
      Shape shape = taps.shape();
      shape[1] = checked_product(shape[1], bundle.phases());
      taps = with_phase_axes(taps, 1, bundle, grouped.strides().slice(3, 6));
      parts.push_back({reshape(planner, taps, shape), bundle.phases()});
    }
    return parts;
  }

  /// The whole result, as a volume of that type. `image` suits the shape of the `weights`.
  Operand join(Planner& planner, const Operand& image, const Shape& weights, DataType type,
               const Convolve& convolve) const {
    const Window whole = geometry(image.shape(), weights.slice(2, weights.rank()));
    const Operand input = with_unit_stride(planner, as_volume(image), 1);
    const Index strides = checked_product(whole[0].stride * whole[1].stride, whole[2].stride);
    const std::vector<Bundle> phases = bundles_of(whole);
    if (is_bundled(whole)) return join_bundles(planner, whole, input, weights[1], type, convolve);

    Operand output;
    if (strides > 1) {
      output = planner.allocate(type, whole.output_shape(input.shape()[0], weights[1] * groups_),
                                channels_last());
    }
    if (strides > std::ssize(phases)) {  // some outputs are reached by no tap
      copy(planner, convolve(0, 1, outside(whole), input), output);
    }
    for (std::size_t phase = 0; phase < phases.size(); ++phase) {
      Window window{};
      Operand target = output;
      for (std::size_t i = 0; i < 3; ++i) {
        const WindowAxis& axis = whole[i];
        const Index reach =
            phases[phase].first[i] * axis.dilation - axis.pad;  // of input position 0
        const Index first = (reach % axis.stride + axis.stride) % axis.stride;
        window[i] = {.input = axis.input,
                     .output = ceil_div(axis.output - first, axis.stride),
                     .kernel = tap_count(axis, phases[phase].first[i]),
                     .dilation = tap_step(axis) * axis.dilation / axis.stride};
        window[i].pad = window[i].extent() - 1 - (first - reach) / axis.stride;
        if (!target) continue;
        target = target.sliced(static_cast<Index>(2 + i), first, window[i].output, axis.stride);
      }
      Operand part = convolve(phase, 1, window, input);
      if (!target) return part;
      copy(planner, part, target);
    }
    return output;
  }

 private:
  /// Along each axis, the phases that begin with `count` adjacent taps from `first`.
  struct Bundle {
    std::array<Index, 3> first;
    std::array<Index, 3> count;

    [[nodiscard]] Index phases() const noexcept { return count[0] * count[1] * count[2]; }
  };

  /// The distance between the taps of one phase.
  static Index tap_step(const WindowAxis& axis) {
    return axis.stride / std::gcd(axis.stride, axis.dilation);
  }
  static Index phase_count(const WindowAxis& axis) { return std::min(axis.kernel, tap_step(axis)); }
  static Index tap_count(const WindowAxis& axis, Index first) {
    return ceil_div(axis.kernel - first, tap_step(axis));
  }

  static bool is_bundled(const Window& window) {
    constexpr Index most_apart = 8;  // Each takes several microseconds to plan.
    constexpr Index most = 1 << 16;
    const Index phases = phase_count(window[0]) * phase_count(window[1]) * phase_count(window[2]);
    if (phases > most) {
      fail(ErrorKind::limit, "the strides split the kernel into more than ", most, " phases");
    }
    return phases > most_apart;
  }

  static std::vector<Bundle> bundles_of(const Window& window) {
    const bool bundles = is_bundled(window);
    // The phases before `kernel % step` have one more tap than the others.
    const auto count = [&](std::size_t i, Index first) -> Index {
      const Index longer = window[i].kernel % tap_step(window[i]);
      return !bundles ? 1 : first < longer ? longer : phase_count(window[i]) - first;
    };
    std::vector<Bundle> all;
    for (Index z = 0; z < phase_count(window[0]); z += count(0, z)) {
      for (Index y = 0; y < phase_count(window[1]); y += count(1, y)) {
        for (Index x = 0; x < phase_count(window[2]); x += count(2, x)) {
          all.push_back({{z, y, x}, {count(0, z), count(1, y), count(2, x)}});
        }
      }
    }
    return all;
  }

  /// A view with three more axes from `axis` on, which go through a bundle's phases.
  static Operand with_phase_axes(const Operand& operand, Index axis, const Bundle& bundle,
                                 const Shape& steps) {
    Shape shape = operand.shape();
    Shape strides = operand.strides();
    for (Index i = 0; i < 3; ++i) {
      shape.insert(axis + i, bundle.count[to_size(i)]);
      strides.insert(axis + i, steps[i]);
    }
    return operand.restrided(shape, strides);
  }

  /// A window for the first Part with one output, which sees only padding.
  static Window outside(const Window& whole) {
    Window window{};
    for (std::size_t i = 0; i < 3; ++i)
      window[i] = {.input = whole[i].input, .kernel = tap_count(whole[i], 0)};
    window[2].pad = window[2].kernel;
    return window;
  }

  /// Computes the output as if it had no pads, where all phases of a bundle have the same length,
  /// and returns the part of it that is wanted. A group has `outputs` channels.
  Operand join_bundles(Planner& planner, const Window& whole, const Operand& input, Index outputs,
                       DataType type, const Convolve& convolve) const {
    const Index batch = input.shape()[0];
    Shape shape = {batch, outputs * groups_};
    bool is_covered = input.elements() > 0;
    for (const WindowAxis& axis : whole) {
      const Index reached = (axis.input - 1) * axis.stride + axis.extent();
      shape.push_back(std::max(reached, axis.pad + axis.output));
      is_covered =
          is_covered && shape.back() == reached && axis.dilation == 1 && axis.kernel >= axis.stride;
    }
    Operand output = planner.allocate(type, shape, channels_last());
    const Operand by_group =
        reshape(planner, output, {batch, groups_, outputs, shape[2], shape[3], shape[4]});
    const std::vector<Bundle> bundles = bundles_of(whole);
    if (!is_covered) {
      const Index phases = bundles.front().phases();
      const Operand blank = reshape(planner, convolve(0, phases, outside(whole), input),
                                    {batch, groups_, phases, outputs, 1, 1, 1});
      copy(planner, blank.selected(2, 0), by_group);
    }
    for (std::size_t part = 0; part < bundles.size() && input.elements() > 0; ++part) {
      const Bundle& bundle = bundles[part];
      Window window{};
      Operand target = by_group;
      Shape steps;
      for (std::size_t i = 0; i < 3; ++i) {
        const WindowAxis& axis = whole[i];
        window[i] = {.input = axis.input,
                     .kernel = tap_count(axis, bundle.first[i]),
                     .dilation = tap_step(axis) * axis.dilation / axis.stride};
        window[i].pad = window[i].extent() - 1;
        window[i].output = axis.input + window[i].pad;
        const auto at = static_cast<Index>(3 + i);
        target = target.sliced(at, bundle.first[i] * axis.dilation, window[i].output, axis.stride);
        steps.push_back(by_group.strides()[at] * axis.dilation);
      }
      target = with_phase_axes(target, 2, bundle, steps);
      const Operand result = convolve(part, bundle.phases(), window, input);
      copy(planner, reshape(planner, result, target.shape()), target);
    }
    for (Index axis = 2; const WindowAxis& side : whole) {
      output = output.sliced(axis++, side.pad, side.output);
    }
    return output;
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
