// The 8-bit convolutions: QLinearConv, ConvInteger, and those that passes make, transposed too.
#pragma once

#include "weft/lowering/linear/conv_form.hpp"
#include "weft/lowering/quantized/convolver.hpp"

namespace weft::detail {

class IntegerConv {
 public:
  IntegerConv(Setup& setup, const ProductInputs& at, bool is_transposed = false)
      : at_(at),
        form_(setup.attributes(), is_transposed),
        activation_(get_activation(setup.attributes())) {
    if (!at.has_constant_weights(setup)) return;
    constant_ = prepare(setup.planner(), setup.constant(at.b), setup.constant(at.b_zero),
                        !is_transposed && setup.allows("winograd"));
    setup.release_input(at.b);
  }

  Lowered plan(Planner& planner, const Operands& in) const {
    const Weights weights =
        constant_ ? *constant_ : prepare(planner, in[at_.b], in[at_.b_zero], false);
    const Shape outputs{form_.outputs(weights.shape)};
    const Quantized x{in[0], in[at_.a_scale], in[at_.a_zero]};
    x.check_per_tensor("x");
    form_.check_input(in[0], weights.shape);
    SumRecipe recipe(x, weights.parts.front().type(), in, at_);
    recipe.b_scale = per_output(planner, recipe.b_scale, weights.shape);
    recipe.b_zero = simplest_zero(per_output(planner, in[at_.b_zero], weights.shape));
    recipe.activation = activation_;
    if (recipe.bias && recipe.bias.shape() != outputs) {
      fail_invalid("the bias must be ", outputs, ", but it is ", recipe.bias.shape());
    }
    recipe.arrange(planner, outputs[0]);
    return form_.apply(
        planner, in[0], weights.shape, recipe.output,
        [&](std::size_t part, Index phases, const Window& window, const Operand& input) {
          SumRecipe own = recipe;
          for (Operand* values : {&own.b_scale, &own.b_zero, &own.bias}) {
            *values = form_.repeated(planner, *values, phases);
          }
          return weights.parts[part].convolve(planner, window, input, own);
        });
  }

 private:
  struct Weights {
    Shape shape;
    std::vector<ByteConvolver> parts;
  };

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
    Weights prepared{weights.shape(), {}};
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
