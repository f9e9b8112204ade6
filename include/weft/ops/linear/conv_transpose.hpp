// ConvTranspose, as ordinary convolutions.
//
// Along an axis of stride s, the outputs fall into s phases. Each phase is reached by its own
// evenly spaced subset of the taps, and is a convolution of stride 1 with those taps reversed. So
// no multiplication by an inserted zero is ever made.
#pragma once

#include <numeric>
#include <optional>
#include <vector>

#include "weft/ops/linear/conv.hpp"

namespace weft::detail {

class ConvTranspose {
 public:
  explicit ConvTranspose(Setup& setup)
      : attributes_(setup.attributes()),
        groups_(group_count(setup.attributes())),
        output_padding_(WindowAttributes::list(setup.attributes(), "output_padding", 0)),
        output_shape_(WindowAttributes::list(setup.attributes(), "output_shape", 0)),
        activation_(get_activation(setup.attributes())) {
    if (const Operand weights = setup.constant(1)) {
      constant_.emplace(prepare(setup.planner(), weights));
      setup.release_input(1);
    }
  }

  Lowered plan(Planner& planner, const Operands& in) const {
    return constant_ ? convolve(planner, in, *constant_)
                     : convolve(planner, in, prepare(planner, in[1]));
  }

 private:
  struct Phase {
    std::array<Index, 3> first_tap;
    Convolver convolver;
  };

  struct Weights {
    Shape shape;
    std::vector<Phase> phases;
  };

  /// The distance between the taps of one phase.
  static Index tap_step(const WindowAxis& axis) {
    return axis.stride / std::gcd(axis.stride, axis.dilation);
  }
  static Index phase_count(const WindowAxis& axis) { return std::min(axis.kernel, tap_step(axis)); }
  static Index tap_count(const WindowAxis& axis, Index first) {
    return ceil_div(axis.kernel - first, tap_step(axis));
  }

  Weights prepare(Planner& planner, const Operand& weights) const {
    const Operand grouped =
        grouped_weights(planner, weights, groups_).transposed({0, 2, 1, 3, 4, 5});
    const Window window = attributes_.of_kernel(weights.shape().slice(2, weights.rank()));
    Weights prepared{weights.shape(), {}};
    const Index count = phase_count(window[0]) * phase_count(window[1]) * phase_count(window[2]);
    for (Index phase = 0; phase < count; ++phase) {
      std::array<Index, 3> first{};
      Operand taps = grouped;
      for (Index i = 0, rest = phase; i < 3; ++i) {
        const WindowAxis& axis = window[to_size(i)];
        const Index tap = first[to_size(i)] = rest % phase_count(axis);
        const Index size = tap_count(axis, tap);
        taps = taps.sliced(3 + i, tap + (size - 1) * tap_step(axis), size, -tap_step(axis));
        rest /= phase_count(axis);
      }
      prepared.phases.push_back({first, Convolver(planner, taps)});
    }
    return prepared;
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

  Operand convolve(Planner& planner, const Operands& in, const Weights& weights) const {
    const Shape& shape = weights.shape;
    const DataType type = weights.phases.front().convolver.type();
    const Index channels = checked_product(shape[1], groups_);
    check_conv_operands(in, type, shape, shape[0], channels);
    const Window whole = geometry(in[0].shape(), shape.slice(2, shape.rank()));
    const Operand input = with_unit_stride(planner, as_volume(in[0]), 1);
    const Index strides = checked_product(whole[0].stride * whole[1].stride, whole[2].stride);

    Operand output;
    if (strides > 1)
      output =
          planner.allocate(type, whole.output_shape(input.shape()[0], channels), channels_last());
    if (strides > std::ssize(weights.phases)) {  // some outputs are reached by no tap
      const Operand bias = in[2] ? in[2] : Operand(Tensor(type, {channels}));
      copy(planner,
           reshape(planner, finish_separately(planner, bias, {}, activation_), {channels, 1, 1, 1}),
           output);
    }
    for (const auto& [first_tap, convolver] : weights.phases) {
      Window window{};
      Operand target = output;
      for (std::size_t i = 0; i < 3; ++i) {
        const WindowAxis& axis = whole[i];
        const Index reach = first_tap[i] * axis.dilation - axis.pad;  // of input position 0
        const Index first = (reach % axis.stride + axis.stride) % axis.stride;
        window[i] = {.input = axis.input,
                     .output = ceil_div(axis.output - first, axis.stride),
                     .kernel = tap_count(axis, first_tap[i]),
                     .dilation = tap_step(axis) * axis.dilation / axis.stride};
        window[i].pad = window[i].extent() - 1 - (first - reach) / axis.stride;
        if (target)
          target = target.sliced(static_cast<Index>(2 + i), first, window[i].output, axis.stride);
      }
      const Operand part =
          convolver.convolve(planner, window, input, {.bias = in[2], .activation = activation_});
      if (!target) return with_rank(part, shape.rank());
      copy(planner, part, target);
    }
    return with_rank(output, shape.rank());
  }

  WindowAttributes attributes_;
  Index groups_;
  Ints output_padding_;
  Ints output_shape_;
  Activation activation_;
  std::optional<Weights> constant_;
};

}  // namespace weft::detail
