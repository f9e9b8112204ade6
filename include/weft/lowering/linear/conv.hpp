// Conv and ConvTranspose in floating point. Passes make "weft.Conv" and "weft.ConvTranspose" of
// them, which also apply an epilogue. See passes/fuse_epilogues.hpp for their inputs.
#pragma once

#include <optional>

#include "weft/compute/window/depthwise.hpp"
#include "weft/kernels/gemm/f32_thin.hpp"
#include "weft/lowering/activation.hpp"
#include "weft/lowering/elementwise.hpp"
#include "weft/lowering/linear/conv_form.hpp"
#include "weft/lowering/linear/links.hpp"
#include "weft/lowering/linear/scalar_steps.hpp"
#include "weft/lowering/linear/winograd.hpp"
#include "weft/lowering/product/halves.hpp"
#include "weft/lowering/window_step.hpp"

namespace weft::detail {

/// What only a convolution with constant weights may use.
struct ConvChoices {
  bool allows_winograd = false;
  Arithmetic arithmetic = Arithmetic::f32;
};

/// A convolution's weights in the form that its kernel wants, and the choice of that kernel.
class Convolver {
 public:
  /// `weights` is [groups, outputs of a group, inputs of a group, depth, height, width].
  Convolver(Planner& planner, const Operand& weights, const ConvChoices& choices)
      : type_(weights.type()), groups_(weights.shape()[0]), outputs_(groups_ * weights.shape()[1]) {
    require(is_floating(type_), "the weights must be floating-point, not ", type_);
    const Index columns = weights.shape()[1];
    const Index inputs = weights.shape()[2];
    const Index taps = weights.shape().slice(3, 6).elements();
    if (type_ == DataType::f64) {
      weights_ = dense(planner, reshape(planner, weights, {outputs_, inputs, taps}));
    } else if (type_ == DataType::f32 && inputs == 1 && groups_ > 1) {
      weights_ = dense(planner, reshape(planner, weights, {outputs_, taps}).transposed({1, 0}));
    } else if (suits_thin_kernel(columns, inputs, taps)) {
      packed_ = pack_convolution_weights(planner, thin_f32_kernel(), weights);
    } else {
      const Index height = weights.shape()[4];
      const bool may_transform = choices.allows_winograd && groups_ == 1 &&
                                 weights.shape()[3] == 1 &&
                                 Winograd::takes(height, weights.shape()[5]);
      // Winograd's method saves more than 16-bit arithmetic does, except for a kernel of one row.
      if (!may_transform || height == 1) half_ = HalfProduct(choices.arithmetic, inputs, columns);
      if (may_transform && !half_) winograd_ = std::make_unique<Winograd>();
      packed_ = half_ ? pack_convolution_weights(planner, half_.kernel(),
                                                 half_.narrowed(planner, weights, natural_order(6)))
                      : pack_convolution_weights(planner, f32_kernel(), weights);
    }
  }

  /// Whether `convolve` takes a residual, and whether it takes a tail.
  [[nodiscard]] bool adds_residual() const noexcept { return packed_.has_value(); }
  [[nodiscard]] bool applies_tail() const noexcept { return type_ == DataType::f32; }

  /// `input`, the residual and the addend are volumes in any layout. The result is channels-last.
  Operand convolve(Planner& planner, Window window, Operand input, FloatEpilogue epilogue,
                   ConvLinks& links) const {
    const Shape shape = window.output_shape(input.shape()[0], outputs_);
    if (shape.elements() == 0) return planner.allocate(type_, shape);
    const std::optional<BandGrid> fused =
        links.resolve(planner, window, packed_ && !half_ ? &*packed_ : nullptr, input);
    // A convolution of constants should fold, which the steps of Winograd's method cannot.
    const bool may_fold = input.is_constant();

    // Depthwise convolution and Winograd's method apply the epilogue with kernels of their own.
    // Naming all its members stops a new one from compiling until it is handled for them here.
    auto& [alpha, bias, residual, activation, tail, has_half_operands] = epilogue;
    WEFT_ASSERT(alpha == 1 && (!residual || adds_residual()));
    bias = dense(planner, bias);
    tail.slopes = dense(planner, tail.slopes);
    if (tail.addend) tail.addend = dense(planner, tail.addend, channels_last());
    if (residual && (winograd_ || !is_pixel_matrix(residual)))
      residual = dense(planner, residual, channels_last());

    const bool is_depthwise = type_ == DataType::f32 && !packed_;
    has_half_operands = static_cast<bool>(half_);
    if (half_) input = half_.narrowed(planner, input, channels_last());
    if (!fused) {
      input = arranged_for_convolution(planner, window, input, groups_,
                                       is_depthwise ? outputs_ / groups_ : 1,
                                       Operand(Tensor(input.type(), {})));
    }
    if (is_depthwise) return links.add(planner, depthwise(planner, window, input, epilogue));

    // Winograd's method finds a residual by the offsets of the output.
    const bool allows_gaps = packed_ && !(winograd_ && (residual || tail.addend));
    Operand output = links.allocate(planner, type_, shape, allows_gaps);
    if (type_ == DataType::f64) {
      add_conv_f64(planner, window, input, weights_, bias, output);
    } else if (!winograd_ || may_fold ||
               !winograd_->add_steps(planner, window, input, *packed_, epilogue, output)) {
      residual = as_pixel_matrix(residual);
      const GemmKernel& kernel = packed_->packed->kernel();
      const FloatOutput to(planner, epilogue, as_pixel_matrix(output));
      if (fused) {
        links.pending->add_fused(planner, "separable f32", *fused, kernel, *packed_, to);
      } else {
        add_convolution(planner,
                        half_ ? std::array{"pointwise 16-bit", "indirect 16-bit"}
                              : std::array{"pointwise f32", "indirect f32"},
                        kernel, window, input, *packed_, to);
      }
    }
    return output;
  }

 private:
  DepthwiseStep depthwise(Planner& planner, const Window& window, const Operand& input,
                          const FloatEpilogue& epilogue) const {
    const Operand bias =
        epilogue.bias ? epilogue.bias : zero_filled(planner, DataType::f32, {outputs_});
    const Activation activation = epilogue.activation;
    const auto bind = [=, weights = weights_](Planner& next) -> DepthwiseStep::Loop {
      return [kernels = &best_window_kernels(), x = next.read<float>(input),
              w = next.read<float>(weights), b = next.read<float>(bias),
              activation](const Tile& tile, const WindowLayout& layout, const OutputBand& band,
                          void* out, void* scratch) {
        depthwise_band(*kernels,
                       {layout, band, tile[x], static_cast<float*>(out), scratch, tile.round},
                       tile[w], tile[b], activation);
      };
    };
    const auto bands = [=](const WindowLayout& layout) {
      return depthwise_bands(layout, activation);
    };
    return {"depthwise f32", window, input, type_, epilogue.tail, bands, row_scratch_bytes, bind};
  }

  DataType type_;
  Index groups_;
  Index outputs_;
  Operand weights_;                    ///< For float64, or as [taps, channels] if depthwise.
  std::optional<RightMatrix> packed_;  ///< For all others.
  HalfProduct half_;
  std::unique_ptr<Winograd> winograd_;
};

class Conv {
 public:
  static constexpr Index weights_input = 1;
  static constexpr Index most_inputs = 6;

  Conv(Setup& setup, bool is_transposed)
      : Conv(setup, is_transposed, get_activation(setup.attributes())) {}

  Conv(Setup& setup, bool is_transposed, const Activation& activation)
      : form_(setup.attributes(), is_transposed),
        activation_(activation),
        scale_(setup.attributes().get<float>("weft.scale", 1)),
        shift_(setup.attributes().get<float>("weft.shift", 0)) {
    if (const Operand weights = setup.constant(1)) {
      constant_ = prepare(setup.planner(), weights,
                          {!is_transposed && setup.allows("winograd"), setup.arithmetic()});
      setup.release_input(1);
    }
  }

  Operand plan(Planner& planner, const Operands& in) const {
    ConvLinks none;
    return plan_linked(planner, in, none);
  }

  Operand plan_linked(Planner& planner, const Operands& in, ConvLinks& links) const {
    const Weights changing = constant_ ? Weights{} : prepare(planner, in[1], {});
    const Weights& weights = constant_ ? *constant_ : changing;
    const DataType type = weights.type;
    const Index outputs = form_.outputs(weights.shape);
    const Operand& bias = in[2];
    const Operand& residual = in[3];
    const TailRecipe tail{in[4], scale_, shift_, in[5]};

    form_.check_input(in[0], weights.shape);
    require(in[0].type() == type, "the weights are ", type, ", but the input is ", in[0].type());
    for (const Operand* values : {&bias, &tail.slopes}) {
      if (!*values || (values->type() == type && values->shape() == Shape{outputs})) continue;
      fail_invalid(values == &bias ? "the bias" : "the slopes", " must be ", type, " ",
                   Shape{outputs}, ", but it is ", *values);
    }

    // What the kernel cannot add, because it broadcasts, say, is added afterwards. All that follows
    // it in the epilogue then has to wait too.
    bool fuses = true;
    Operand result = form_.apply(
        planner, in[0], weights.shape, type,
        [&](std::size_t part, Index phases, const Window& window, Operand input) {
          const Convolver& convolver = weights.parts[part];
          const auto fits = [&](const Operand& x) {
            return !x || (x.type() == type && x.rank() == in[0].rank() &&
                          as_volume(x).shape() == window.output_shape(input.shape()[0], outputs));
          };
          const bool ends_with_residual =
              activation_.kind == ActivationKind::none && !tail.changes_floats();
          const bool moves_residual = residual && !convolver.adds_residual();
          fuses = fits(residual) && fits(tail.addend) && (!moves_residual || ends_with_residual) &&
                  (convolver.applies_tail() || !(moves_residual || tail.changes_floats()));

          FloatEpilogue epilogue{.bias = form_.repeated(planner, bias, phases)};
          if (!fuses) {
            links.resolve(planner, window, nullptr, input);
            ConvLinks none;
            return convolver.convolve(planner, window, input, epilogue, none);
          }
          epilogue.activation = activation_;
          epilogue.tail = tail;
          if (tail.addend) epilogue.tail.addend = as_volume(tail.addend);
          if (residual)
            (moves_residual ? epilogue.tail.addend : epilogue.residual) = as_volume(residual);
          return convolver.convolve(planner, window, input, epilogue, links);
        });
    return fuses ? result : finished(planner, result, residual, tail);
  }

 private:
  using Weights = ConvWeights<Convolver>;

  Weights prepare(Planner& planner, const Operand& weights, const ConvChoices& choices) const {
    Weights prepared{weights.type(), weights.shape()};
    for (const Phases::Part& part : form_.split(planner, weights))
      prepared.parts.emplace_back(planner, part.weights, choices);
    return prepared;
  }

  /// All of the epilogue after the bias, as an element-wise step.
  Operand finished(Planner& planner, const Operand& sums, const Operand& residual,
                   const TailRecipe& tail) const {
    Term x(planner, sums);
    if (residual) x = x + Term(planner, residual);
    x = activate(x, activation_);
    if (Operand slopes = tail.slopes) {
      while (slopes.rank() + 1 < sums.rank()) slopes = slopes.unsqueezed(1);
      x = prelu(x, Term(planner, slopes));
    }
    if (tail.scale != 1) x = x * tail.scale;
    if (tail.shift != 0) x = x + tail.shift;
    return (tail.addend ? x + Term(planner, tail.addend) : x).operand();
  }

  ConvForm form_;
  Activation activation_;
  float scale_;
  float shift_;
  std::optional<Weights> constant_;
};

}  // namespace weft::detail
