// ConvTranspose, and "weft.ConvTranspose", which also applies an activation.
#pragma once

#include <optional>
#include <vector>

#include "weft/lowering/linear/phases.hpp"

namespace weft::detail {

class ConvTranspose {
 public:
  explicit ConvTranspose(Setup& setup)
      : phases_(setup.attributes()), activation_(get_activation(setup.attributes())) {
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
  struct Weights {
    Shape shape;
    std::vector<Convolver> convolvers;
  };

  Weights prepare(Planner& planner, const Operand& weights) const {
    Weights prepared{weights.shape(), {}};
    for (const Phases::Part& part : phases_.split(planner, weights))
      prepared.convolvers.emplace_back(planner, part.weights);
    return prepared;
  }

  Operand convolve(Planner& planner, const Operands& in, const Weights& weights) const {
    const Shape& shape = weights.shape;
    const DataType type = weights.convolvers.front().type();
    check_conv_operands(in, type, shape, shape[0], checked_product(shape[1], phases_.groups()));
    return phases_.join(
        planner, in[0], shape, type,
        [&](std::size_t part, Index phases, const Window& window, const Operand& input) {
          const FloatEpilogue epilogue{.bias = phases_.repeated(planner, in[2], phases),
                                       .activation = activation_};
          return weights.convolvers[part].convolve(planner, window, input, epilogue);
        });
  }

  Phases phases_;
  Activation activation_;
  std::optional<Weights> constant_;
};

}  // namespace weft::detail
