// The 8-bit convolutions: QLinearConv, ConvInteger, and what passes make.
#pragma once

#include "weft/lowering/linear/conv.hpp"
#include "weft/lowering/quantized/convolver.hpp"

namespace weft::detail {

/// A scale or zero point of weights, as a scalar or [outputs].
inline Operand per_output(const Operand& parameter, Index outputs) {
  if (!parameter) return parameter;
  if (parameter.elements() == 1) return parameter.restrided({}, {});
  require(parameter.shape() == Shape{outputs},
          "the scale and zero point of the weights are scalars or ", Shape{outputs}, ", not ",
          parameter.shape());
  return parameter;
}

/// Checks the inputs of a convolution with weights of that type and shape, and arranges them.
inline SumRecipe conv_recipe(Planner& planner, const Operands& in, const ProductInputs& at,
                             DataType type, const Shape& weights, Index inputs, Index outputs) {
  const Quantized x{in[0], in[at.a_scale], in[at.a_zero]};
  x.check_per_tensor("x");
  check_conv_input(in[0], weights, inputs);
  per_output(in[at.b_zero], outputs);
  SumRecipe recipe(x, type, in, at);
  recipe.b_scale = per_output(recipe.b_scale, outputs);
  if (recipe.bias && recipe.bias.shape() != Shape{outputs}) {
    fail_invalid("the bias must be ", Shape{outputs}, ", but it is ", recipe.bias.shape());
  }
  recipe.arrange(planner, outputs);
  return recipe;
}

/// Checks the weights, and returns their zero point as a ByteConvolver takes it.
inline Operand weight_zero(const Operand& weights, const Operand& zero, Index outputs) {
  Quantized{weights, {}, zero}.check_bytes("w");
  return simplest_zero(per_output(zero, outputs));
}

class IntegerConv {
 public:
  IntegerConv(Setup& setup, const ProductInputs& at)
      : at_(at),
        attributes_(setup.attributes()),
        groups_(group_count(setup.attributes())),
        activation_(get_activation(setup.attributes())) {
    if (!at.has_constant_weights(setup)) return;
    constant_.emplace(prepare(setup.planner(), setup.constant(at.b), setup.constant(at.b_zero),
                              setup.allows("winograd")));
    setup.release_input(at.b);
  }

  Lowered plan(Planner& planner, const Operands& in) const {
    const auto [shape, convolver] =
        constant_ ? *constant_ : prepare(planner, in[at_.b], in[at_.b_zero], false);
    SumRecipe recipe = conv_recipe(planner, in, at_, convolver.type(), shape,
                                   checked_product(shape[1], groups_), shape[0]);
    recipe.activation = activation_;
    const Window window = attributes_.over(in[0].shape(), shape.slice(2, shape.rank()));
    return with_rank(convolver.convolve(planner, window, as_volume(in[0]), recipe), shape.rank());
  }

 private:
  struct Weights {
    Shape shape;
    ByteConvolver convolver;
  };

  Weights prepare(Planner& planner, const Operand& weights, const Operand& zero,
                  bool allows_winograd) const {
    const Operand grouped = grouped_weights(planner, weights, groups_);
    const Window kernel = attributes_.of_kernel(weights.shape().slice(2, weights.rank()));
    return {weights.shape(),
            ByteConvolver(planner, grouped, weight_zero(weights, zero, weights.shape()[0]), kernel,
                          allows_winograd)};
  }

  ProductInputs at_;
  WindowAttributes attributes_;
  Index groups_;
  Activation activation_;
  std::optional<Weights> constant_;
};

}  // namespace weft::detail
