// A convolution's weights in the form that its kernel wants, and the choice of that kernel.
#pragma once

#include "weft/lowering/linear/depthwise.hpp"
#include "weft/lowering/linear/scalar_steps.hpp"
#include "weft/lowering/linear/winograd.hpp"

namespace weft::detail {

class Convolver {
 public:
  /// `weights` is [groups, outputs of a group, inputs of a group, depth, height, width]. Only
  /// constant ones may allow Winograd's method.
  Convolver(Planner& planner, const Operand& weights, bool allows_winograd)
      : type_(weights.type()), groups_(weights.shape()[0]), outputs_(groups_ * weights.shape()[1]) {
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
      packed_ = pack_convolution_weights(planner, f32_kernel(), weights);
      if (allows_winograd && groups_ == 1 && taps == 9) winograd_ = std::make_unique<Winograd>();
    }
  }

  [[nodiscard]] DataType type() const noexcept { return type_; }

  /// Whether `convolve` takes a residual.
  [[nodiscard]] bool adds_residual() const noexcept {
    return type() == DataType::f32 && !is_depthwise_;
  }

  /// `input` and the residual are volumes in any layout. The result is channels-last.
  Operand convolve(Planner& planner, Window window, Operand input, FloatEpilogue epilogue) const {
    const Shape shape = window.output_shape(input.shape()[0], outputs_);
    if (shape.elements() == 0) return planner.allocate(type(), shape);
    // A convolution of constants should fold, which the steps of Winograd's method cannot.
    const bool may_fold = input.is_constant();
    // Depthwise convolution and Winograd's method apply the epilogue with kernels of their own.
    // Naming all its members stops a new one from compiling until it is handled for them here.
    auto& [alpha, bias, residual, activation] = epilogue;
    WEFT_ASSERT(alpha == 1 && (!residual || adds_residual()));
    bias = dense(planner, bias);
    if (residual) residual = dense(planner, residual, channels_last());
    input = arranged_for_convolution(planner, window, input, groups_,
                                     is_depthwise_ ? outputs_ / groups_ : 1,
                                     Operand(Tensor(type(), {})));
    Operand output = planner.allocate(type(), shape, channels_last());
    if (type() == DataType::f64) {
      add_conv_f64(planner, window, input, weights_, bias, output);
    } else if (is_depthwise_) {
      if (!bias) bias = zero_filled(planner, DataType::f32, {outputs_});
      add_depthwise(planner, window, input, weights_, bias, activation, output);
    } else if (!winograd_ || may_fold ||
               !winograd_->add_steps(planner, window, input, *packed_, epilogue, output)) {
      residual = as_pixel_matrix(residual);
      add_convolution(planner, {"pointwise f32", "indirect f32"}, f32_kernel(), window, input,
                      *packed_, FloatOutput(planner, epilogue, as_pixel_matrix(output)));
    }
    return output;
  }

 private:
  DataType type_;
  Index groups_;
  Index outputs_;
  bool is_depthwise_;
  Operand weights_;                    ///< For float64 and depthwise convolutions.
  std::optional<RightMatrix> packed_;  ///< For all others.
  std::unique_ptr<Winograd> winograd_;
};

}  // namespace weft::detail
