// Conv and ConvTranspose in floating point. Passes make "weft.Conv" and "weft.ConvTranspose" of
// them, which also apply an activation, and the first of which adds a fourth input before that.
#pragma once

#include <optional>

#include "weft/compute/window/depthwise.hpp"
#include "weft/lowering/activation.hpp"
#include "weft/lowering/elementwise.hpp"
#include "weft/lowering/linear/conv_form.hpp"
#include "weft/lowering/linear/scalar_steps.hpp"
#include "weft/lowering/linear/winograd.hpp"
#include "weft/lowering/window_step.hpp"

namespace weft::detail {

/// A convolution's weights in the form that its kernel wants, and the choice of that kernel.
class Convolver {
 public:
  /// `weights` is [groups, outputs of a group, inputs of a group, depth, height, width]. Only
  /// constant ones may allow Winograd's method.
  Convolver(Planner& planner, const Operand& weights, bool allows_winograd)
      : type_(weights.type()), groups_(weights.shape()[0]), outputs_(groups_ * weights.shape()[1]) {
    require(is_floating(type_), "the weights must be floating-point, not ", type_);
    const Index inputs = weights.shape()[2];
    const Index taps = weights.shape().slice(3, 6).elements();
    if (type_ == DataType::f64) {
      weights_ = dense(planner, reshape(planner, weights, {outputs_, inputs, taps}));
    } else if (type_ == DataType::f32 && inputs == 1 && groups_ > 1) {
      weights_ = dense(planner, reshape(planner, weights, {outputs_, taps}).transposed({1, 0}));
    } else {
      packed_ = pack_convolution_weights(planner, f32_kernel(), weights);
      if (allows_winograd && groups_ == 1 && taps == 9) winograd_ = std::make_unique<Winograd>();
    }
  }

  /// Whether `convolve` takes a residual.
  [[nodiscard]] bool adds_residual() const noexcept { return packed_.has_value(); }

  /// `input` and the residual are volumes in any layout. The result is channels-last.
  Operand convolve(Planner& planner, Window window, Operand input, FloatEpilogue epilogue) const {
    const Shape shape = window.output_shape(input.shape()[0], outputs_);
    if (shape.elements() == 0) return planner.allocate(type_, shape);
    // A convolution of constants should fold, which the steps of Winograd's method cannot.
    const bool may_fold = input.is_constant();
    // Depthwise convolution and Winograd's method apply the epilogue with kernels of their own.
    // Naming all its members stops a new one from compiling until it is handled for them here.
    auto& [alpha, bias, residual, activation] = epilogue;
    WEFT_ASSERT(alpha == 1 && (!residual || adds_residual()));
    bias = dense(planner, bias);
    if (residual) residual = dense(planner, residual, channels_last());
    const bool is_depthwise = type_ == DataType::f32 && !packed_;
    input =
        arranged_for_convolution(planner, window, input, groups_,
                                 is_depthwise ? outputs_ / groups_ : 1, Operand(Tensor(type_, {})));
    Operand output = planner.allocate(type_, shape, channels_last());
    if (type_ == DataType::f64) {
      add_conv_f64(planner, window, input, weights_, bias, output);
    } else if (is_depthwise) {
      if (!bias) bias = zero_filled(planner, DataType::f32, {outputs_});
      const BandGrid grid =
          depthwise_bands(window_layout(WindowParts(window), input, output), activation);
      const auto loop = [kernels = &best_window_kernels(), w = planner.read<float>(weights_),
                         b = planner.read<float>(bias),
                         last = activation](const Tile& tile, const auto& call) {
        depthwise_band(*kernels, call, tile[w], tile[b], last);
      };
      add_band_step<float>(planner, "depthwise f32", grid, input, output, loop);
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
  Operand weights_;                    ///< For float64, or as [taps, channels] if depthwise.
  std::optional<RightMatrix> packed_;  ///< For all others.
  std::unique_ptr<Winograd> winograd_;
};

class Conv {
 public:
  Conv(Setup& setup, bool is_transposed)
      : Conv(setup, is_transposed, get_activation(setup.attributes())) {}

  Conv(Setup& setup, bool is_transposed, const Activation& activation)
      : form_(setup.attributes(), is_transposed), activation_(activation) {
    if (const Operand weights = setup.constant(1)) {
      constant_ = prepare(setup.planner(), weights, !is_transposed && setup.allows("winograd"));
      setup.release_input(1);
    }
  }

  Operand plan(Planner& planner, const Operands& in) const {
    const Weights changing = constant_ ? Weights{} : prepare(planner, in[1], false);
    const Weights& weights = constant_ ? *constant_ : changing;
    const DataType type = weights.type;
    const Index outputs = form_.outputs(weights.shape);
    const Operand& bias = in[2];
    const Operand& residual = in[3];
    form_.check_input(in[0], weights.shape);
    require(in[0].type() == type, "the weights are ", type, ", but the input is ", in[0].type());
    if (bias && (bias.type() != type || bias.shape() != Shape{outputs})) {
      fail_invalid("the bias must be ", type, " ", Shape{outputs}, ", but it is ", bias);
    }
    // A residual that broadcasts is added afterwards, and the activation then has to wait for it.
    bool fuses = true;
    const Operand result = form_.apply(
        planner, in[0], weights.shape, type,
        [&](std::size_t part, Index phases, const Window& window, const Operand& input) {
          FloatEpilogue epilogue{.bias = form_.repeated(planner, bias, phases)};
          fuses = !residual ||
                  (weights.parts[part].adds_residual() && residual.rank() == in[0].rank() &&
                   as_volume(residual).shape() == window.output_shape(input.shape()[0], outputs));
          if (fuses && residual) epilogue.residual = as_volume(residual);
          if (fuses) epilogue.activation = activation_;
          return weights.parts[part].convolve(planner, window, input, epilogue);
        });
    return fuses ? result : lower_binary(planner, Binary::add, result, residual, activation_);
  }

 private:
  using Weights = ConvWeights<Convolver>;

  Weights prepare(Planner& planner, const Operand& weights, bool allows_winograd) const {
    Weights prepared{weights.type(), weights.shape()};
    for (const Phases::Part& part : form_.split(planner, weights))
      prepared.parts.emplace_back(planner, part.weights, allows_winograd);
    return prepared;
  }

  ConvForm form_;
  Activation activation_;
  std::optional<Weights> constant_;
};

}  // namespace weft::detail
