// The 8-bit transposed convolution that a pass makes. Its inputs are those of QLinearConv.
#pragma once

#include "weft/lowering/linear/phases.hpp"
#include "weft/lowering/quantized/conv.hpp"

namespace weft::detail {

class IntegerConvTranspose {
 public:
  IntegerConvTranspose(Setup& setup, const ProductInputs& at)
      : at_(at), phases_(setup.attributes()), activation_(get_activation(setup.attributes())) {
    if (!at.has_constant_weights(setup)) return;
    constant_.emplace(prepare(setup.planner(), setup.constant(at.b), setup.constant(at.b_zero)));
    setup.release_input(at.b);
  }

  Lowered plan(Planner& planner, const Operands& in) const {
    const Weights weights = constant_ ? *constant_ : prepare(planner, in[at_.b], in[at_.b_zero]);
    const Shape& shape = weights.shape;
    std::vector<Operand> inputs(in.begin(), in.end());
    for (const Index position : {at_.b_scale, at_.b_zero}) {
      if (in[position]) inputs[to_size(position)] = for_each_group(planner, in[position], shape);
    }
    SumRecipe recipe =
        conv_recipe(planner, Operands(inputs), at_, weights.convolvers.front().type(), shape,
                    shape[0], shape[1] * phases_.groups());
    recipe.activation = activation_;
    return phases_.join(
        planner, in[0], shape, recipe.output,
        [&](std::size_t part, Index phases, const Window& window, const Operand& input) {
          SumRecipe own = recipe;
          for (Operand* values : {&own.b_scale, &own.b_zero, &own.bias}) {
            *values = phases_.repeated(planner, *values, phases);
          }
          return weights.convolvers[part].convolve(planner, window, input, own);
        });
  }

 private:
  struct Weights {
    Shape shape;
    std::vector<ByteConvolver> convolvers;
  };

  /// A scale or zero point along axis 1 of the weights serves the outputs of every group.
  Operand for_each_group(Planner& planner, const Operand& given, const Shape& weights) const {
    Operand parameter = simplest_parameter(per_output(given, weights[1]));
    if (!parameter || parameter.rank() == 0) return parameter;
    return reshape(planner, parameter.broadcast_to({phases_.groups(), weights[1]}),
                   {phases_.groups() * weights[1]});
  }

  Weights prepare(Planner& planner, const Operand& weights, const Operand& given_zero) const {
    const std::vector<Phases::Part> parts = phases_.split(planner, weights);
    const Shape& shape = weights.shape();
    const Operand zero = weight_zero(weights, for_each_group(planner, given_zero, shape),
                                     shape[1] * phases_.groups());
    Weights prepared{shape, {}};
    for (const auto& [taps, phases] : parts) {
      prepared.convolvers.emplace_back(planner, taps, phases_.repeated(planner, zero, phases),
                                       Window{}, false);
    }
    return prepared;
  }

  ProductInputs at_;
  Phases phases_;
  Activation activation_;
  std::optional<Weights> constant_;
};

}  // namespace weft::detail
