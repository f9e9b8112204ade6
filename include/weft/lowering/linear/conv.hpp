// Conv and ConvTranspose in floating point. Passes make "weft.Conv" and "weft.ConvTranspose" of
// them, which also apply an activation, and the first of which adds a fourth input before that.
#pragma once

#include <optional>

#include "weft/lowering/linear/conv_form.hpp"
#include "weft/lowering/linear/convolver.hpp"
#include "weft/lowering/linear/fused_tail.hpp"
#include "weft/plan/operator.hpp"

namespace weft::detail {

class Conv {
 public:
  Conv(Setup& setup, bool is_transposed)
      : form_(setup.attributes(), is_transposed), activation_(get_activation(setup.attributes())) {
    if (const Operand weights = setup.constant(1)) {
      constant_ = prepare(setup.planner(), weights, !is_transposed && setup.allows("winograd"));
      setup.release_input(1);
    }
  }

  Lowered plan(Planner& planner, const Operands& in) const {
    return constant_ ? convolve(planner, in, *constant_)
                     : convolve(planner, in, prepare(planner, in[1], false));
  }

 private:
  struct Weights {
    Shape shape;
    std::vector<Convolver> parts;
  };

  Weights prepare(Planner& planner, const Operand& weights, bool allows_winograd) const {
    Weights prepared{weights.shape(), {}};
    for (const Phases::Part& part : form_.split(planner, weights))
      prepared.parts.emplace_back(planner, part.weights, allows_winograd);
    return prepared;
  }

  Operand convolve(Planner& planner, const Operands& in, const Weights& weights) const {
    const DataType type = weights.parts.front().type();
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
    return fuses ? result : finish_separately(planner, result, {residual}, activation_);
  }

  ConvForm form_;
  Activation activation_;
  std::optional<Weights> constant_;
};

}  // namespace weft::detail
