// A convolution's weights in the form that its kernel wants, and the choice of that kernel.
#pragma once

#include "weft/lowering/linear/depthwise.hpp"
#include "weft/lowering/linear/winograd.hpp"

namespace weft::detail {

/// A volume as the kernels read it, with each channel `repeats` times. If that takes real padding,
/// of the scalar `padding`, `window` loses its own.
inline Operand arranged_for_convolution(Planner& planner, Window& window, const Operand& input,
                                        Index groups, Index repeats, const Operand& padding) {
  if (repeats > 1) {
    Shape repeated = input.shape();
    repeated.insert(2, repeats);
    Shape shape = input.shape();
    shape[1] *= repeats;
    const Operand wide =
        dense(planner, input.unsqueezed(2).broadcast_to(repeated), {0, 3, 4, 5, 1, 2});
    return reshape(planner, wide, shape);
  }
  // With few channels, taps are too short unless a row of them is one, and padding forbids that.
  const bool wants_long_taps = groups == 1 && input.shape()[1] * size_of(input.type()) < 64 &&
                               window[2].kernel > 1 && window[2].dilation == 1;
  if (!wants_long_taps) return with_unit_stride(planner, input, 1);
  if (!window[2].is_padded()) return dense(planner, input, channels_last());
  return with_real_padding(planner, input, window, padding);
}

class Convolver {
 public:
  /// `weights` is [groups, outputs of a group, inputs of a group, depth, height, width]. Only
  /// constant ones may allow Winograd's method.
  Convolver(Planner& planner, const Operand& weights, bool allows_winograd = false)
      : groups_(weights.shape()[0]), outputs_(groups_ * weights.shape()[1]) {
    require(is_floating(weights.type()), "the weights must be floating-point, not ",
            weights.type());
    const Index inputs = weights.shape()[2];
    const Index taps = weights.shape().slice(3, 6).elements();
    is_depthwise_ = weights.type() == DataType::f32 && inputs == 1 && groups_ > 1;
    if (weights.type() == DataType::f64) {
      weights_ = dense(planner, reshape(planner, weights, {outputs_, inputs, taps}));
    } else if (is_depthwise_) {
      weights_ = dense(planner, reshape(planner, weights, {outputs_, taps}).transposed({1, 0}));
    } else {
      const Operand flat = reshape(planner, weights, {groups_, weights.shape()[1], inputs, taps});
      weights_ = pack_panels(planner, flat.transposed({0, 3, 2, 1}));
      if (allows_winograd && groups_ == 1 && taps == 9) winograd_ = std::make_unique<Winograd>();
    }
  }

  [[nodiscard]] DataType type() const noexcept { return weights_.type(); }

  /// Whether `convolve` takes a residual.
  [[nodiscard]] bool adds_residual() const noexcept {
    return type() == DataType::f32 && !is_depthwise_;
  }

  /// `input` and the residual are volumes in any layout. The result is channels-last.
  Operand convolve(Planner& planner, Window window, Operand input, ConvEpilogue tail) const {
    const Shape shape = window.output_shape(input.shape()[0], outputs_);
    if (shape.elements() == 0) return planner.allocate(type(), shape);
    const bool may_fold = input.is_constant();  // which Winograd's steps cannot
    tail.bias = dense(planner, tail.bias);
    if (tail.residual) tail.residual = dense(planner, tail.residual, channels_last());
    input = arranged_for_convolution(planner, window, input, groups_,
                                     is_depthwise_ ? outputs_ / groups_ : 1,
                                     Operand(Tensor(type(), {})));
    Operand output = planner.allocate(type(), shape, channels_last());
    if (type() == DataType::f64) {
      add_conv_f64(planner, window, input, weights_, tail.bias, output);
    } else if (is_depthwise_) {
      if (!tail.bias) tail.bias = zero_filled(planner, DataType::f32, {outputs_});
      add_depthwise(planner, window, input, weights_, tail.bias, tail.activation, output);
    } else if (!winograd_ || may_fold ||
               !winograd_->add_steps(planner, window, input, weights_, tail, output)) {
      add_indirect(planner, window, input, weights_, tail, output);
    }
    return output;
  }

 private:
  Index groups_;
  Index outputs_;
  bool is_depthwise_;
  Operand weights_;
  std::unique_ptr<Winograd> winograd_;
};

}  // namespace weft::detail
