// The 8-bit convolutions: QLinearConv, ConvInteger, and those that passes make, transposed too.
#pragma once

#include "weft/lowering/linear/conv_form.hpp"
#include "weft/lowering/linear/links.hpp"
#include "weft/lowering/quantized/depthwise.hpp"
#include "weft/lowering/quantized/winograd.hpp"

namespace weft::detail {

/// A convolution's weights in the form that its kernel wants, and the choice of that kernel.
class ByteConvolver {
 public:
  /// `weights` is [groups, outputs of a group, inputs of a group, depth, height, width], and `zero`
  /// is absent, a scalar or [outputs]. `kernel` has the strides and dilations to come.
  ByteConvolver(Planner& planner, const Operand& weights, const Operand& zero, const Window& kernel,
                bool allows_winograd)
      : type_(weights.type()), groups_(weights.shape()[0]), outputs_(groups_ * weights.shape()[1]) {
    const Index inputs = weights.shape()[2];
    const Index taps = weights.shape().slice(3, 6).elements();
    if (inputs == 1 && groups_ > 1 && taps <= ByteDepthwiseCall::most_taps) {
      Shape shape = weights.shape().slice(2, 6);
      shape[0] = outputs_;
      depthwise_.emplace(planner, reshape(planner, weights, shape), zero);
      return;
    }
    packed_ = pack_convolution_weights(planner, byte_kernel(DataType::u8, type_), weights);
    if (allows_winograd && !zero && suits_winograd(weights, kernel)) {
      transformed_ =
          pack_byte_winograd(planner, reshape(planner, weights, {outputs_, inputs, taps}));
    }
  }

  /// `input` is a volume in any layout, and `recipe` is arranged. The result is channels-last.
  // NOLINTNEXTLINE(misc-no-recursion): the second call has no activation.
  Operand convolve(Planner& planner, Window window, Operand input, const SumRecipe& recipe,
                   ConvLinks& links) const {
    const Shape shape = window.output_shape(input.shape()[0], outputs_);
    if (shape.elements() == 0) return planner.allocate(recipe.final_type(), shape);
    const std::optional<BandGrid> fused =
        links.resolve(planner, window, packed_ ? &*packed_ : nullptr, input);

    const bool is_depthwise = !packed_;
    // Winograd multiplies whole groups of whole patches, and must save at least half.
    const Index patches = shape[0] * ceil_div(shape[3], 4) * ceil_div(shape[4], 4);
    const bool transforms =
        transformed_ && window[0].input == 1 && shape[2] == 1 && window[0].pad == 0 &&
        2 * 36 * round_up(patches, byte_winograd_group) <= 9 * shape[0] * window.pixels();
    if (recipe.activation.kind > ActivationKind::clamp && (is_depthwise || transforms)) {
      // Those two kernels only clamp. Any other activation is a step of its own, on floats.
      SumRecipe plain = recipe;
      plain.output = DataType::f32;
      plain.activation = {};
      plain.table = {};
      ConvLinks none;
      Operand reals =
          activate_reals(planner, convolve(planner, window, input, plain, none), recipe.activation);
      if (!is_byte(recipe.output)) return reals;
      const Operand bytes = planner.allocate(recipe.output, shape, channels_last());
      recode(planner, {reals}, {bytes, recipe.y.scale, recipe.y.zero});
      return recipe.table ? look_up(planner, bytes, recipe.table) : bytes;
    }
    if (transforms) {
      const Operand image = with_unit_stride(planner, input, 1);
      const Operand output = links.allocate(planner, recipe.output, shape, !recipe.table);
      add_byte_winograd(planner, window, image, transformed_, recipe, output);
      return recipe.table ? look_up(planner, output, recipe.table) : output;
    }

    if (!fused) {
      const Operand padding =
          recipe.a.zero ? recipe.a.zero.restrided({}, {}) : Operand(Tensor(input.type(), {}));
      input = arranged_for_convolution(planner, window, input, groups_,
                                       is_depthwise ? outputs_ / groups_ : 1, padding);
    }
    if (is_depthwise) return links.add(planner, depthwise_->step(window, input, recipe));

    Operand output = links.allocate(planner, recipe.final_type(), shape);
    const GemmKernel& kernel = byte_kernel(input.type(), type_);
    const QuantizedOutput to(planner, recipe, as_pixel_matrix(output));
    if (fused) {
      links.pending->add_fused(planner, "separable int8", *fused, kernel, *packed_, to);
    } else {
      add_convolution(planner, {"pointwise int8", "indirect int8"}, kernel, window, input, *packed_,
                      to);
    }
    return output;
  }

 private:
  /// Winograd's method multiplies 16-bit numbers, so it loses on a CPU with dot products of bytes.
  /// Its weights take eight times the memory, and must be few enough to stay in a cache. Its sums
  /// must also stay exact, whatever the input.
  [[nodiscard]] bool suits_winograd(const Operand& weights, const Window& kernel) const {
    const Isa isa = byte_kernel(DataType::u8, type_).isa;
    const Index panel = best_byte_winograd().panel;
    const Index inputs = weights.shape()[2];
    if ((isa != Isa::portable && isa != Isa::avx2 && isa != Isa::avx512 && isa != Isa::neon) ||
        kernel[0].kernel != 1 || !kernel[1].suits_winograd() || !kernel[2].suits_winograd() ||
        groups_ != 1 || type_ != DataType::s8 || !weights.is_constant() || inputs < panel ||
        inputs % 2 != 0 || outputs_ < panel / 2 || inputs * round_up(outputs_, panel) > 128 * 128) {
      return false;
    }
    const Tensor values = weights.value();
    const auto* next = static_cast<const std::int8_t*>(values.data());
    for (Index output = 0; output < outputs_; ++output) {
      Index largest_sum = 0;
      for (Index i = 0; i < 9 * inputs; ++i) largest_sum += 255 * std::abs(*next++);
      if (largest_sum >= byte_winograd_limit) return false;
    }
    return true;
  }

  DataType type_;
  Index groups_;
  Index outputs_;
  std::optional<ByteDepthwise> depthwise_;
  std::optional<RightMatrix> packed_;  ///< Unless it is depthwise.
  Operand transformed_;                ///< For Winograd, or absent.
};

class IntegerConv {
 public:
  // Of the forms that passes make.
  static constexpr Index weights_input = 3;
  static constexpr Index most_inputs = 10;

  IntegerConv(Setup& setup, const ProductInputs& at, bool is_transposed = false)
      : at_(at),
        form_(setup.attributes(), is_transposed),
        activation_(get_activation(setup.attributes())) {
    if (!setup.constant(at.b) || (setup.has_input(at.b_zero) && !setup.constant(at.b_zero))) return;
    constant_ = prepare(setup.planner(), setup.constant(at.b), setup.constant(at.b_zero),
                        !is_transposed && setup.allows("winograd"));
    setup.release_input(at.b);
  }

  Operand plan(Planner& planner, const Operands& in) const {
    ConvLinks none;
    return plan_linked(planner, in, none);
  }

  Operand plan_linked(Planner& planner, const Operands& in, ConvLinks& links) const {
    const Weights weights =
        constant_ ? *constant_ : prepare(planner, in[at_.b], in[at_.b_zero], false);
    const Shape outputs{form_.outputs(weights.shape)};
    const Quantized x{in[0], in[at_.a_scale], in[at_.a_zero]};
    x.check_per_tensor("x");
    form_.check_input(in[0], weights.shape);
    SumRecipe recipe(x, weights.type, in, at_);
    recipe.b.scale = per_output(planner, recipe.b.scale, weights.shape);
    recipe.b.zero = simplest_zero(per_output(planner, in[at_.b_zero], weights.shape));
    recipe.activation = activation_;
    if (recipe.bias && recipe.bias.shape() != outputs) {
      fail_invalid("the bias must be ", outputs, ", but it is ", recipe.bias.shape());
    }
    recipe.arrange(planner, outputs[0]);
    return form_.apply(
        planner, in[0], weights.shape, recipe.final_type(),
        [&](std::size_t part, Index phases, const Window& window, const Operand& input) {
          SumRecipe own = recipe;
          for (Operand* values : {&own.b.scale, &own.b.zero, &own.bias}) {
            *values = form_.repeated(planner, *values, phases);
          }
          return weights.parts[part].convolve(planner, window, input, own, links);
        });
  }

 private:
  using Weights = ConvWeights<ByteConvolver>;

  /// A scale or zero point of the weights, as a scalar or one for each output channel. That of a
  /// transposed convolution is given along axis 1 of the weights, and so serves every group.
  Operand per_output(Planner& planner, const Operand& given, const Shape& weights) const {
    if (!given || given.elements() == 1) return given ? given.restrided({}, {}) : given;
    const Shape expected{weights[form_.is_transposed() ? 1 : 0]};
    require(given.shape() == expected, "the scale and zero point of the weights are scalars or ",
            expected, ", not ", given.shape());
    if (!form_.is_transposed()) return given;
    Operand simplest = simplest_parameter(given);
    if (simplest.rank() == 0) return simplest;
    return reshape(planner, given.broadcast_to({form_.groups(), weights[1]}),
                   {form_.outputs(weights)});
  }

  Weights prepare(Planner& planner, const Operand& weights, const Operand& given_zero,
                  bool allows_winograd) const {
    const std::vector<Phases::Part> parts = form_.split(planner, weights);
    const Window kernel = form_.kernel(weights.shape());
    Quantized{weights, {}, given_zero}.check_bytes("w");
    const Operand zero = simplest_zero(per_output(planner, given_zero, weights.shape()));
    Weights prepared{weights.type(), weights.shape()};
    for (const auto& [taps, phases] : parts) {
      prepared.parts.emplace_back(planner, taps, form_.repeated(planner, zero, phases), kernel,
                                  allows_winograd);
    }
    return prepared;
  }

  ProductInputs at_;
  ConvForm form_;
  Activation activation_;
  std::optional<Weights> constant_;
};

}  // namespace weft::detail
