// Conv, and "weft.Conv", which passes make of it: that adds a fourth input to the result and then
// applies an activation.
#pragma once

#include <optional>

#include "weft/lowering/linear/convolver.hpp"
#include "weft/lowering/linear/fused_tail.hpp"
#include "weft/plan/operator.hpp"

namespace weft::detail {

inline Index group_count(const Attributes& attributes) {
  const auto groups = attributes.get<Index>("group", 1);
  require(groups > 0, "group is ", groups, ", but must be positive");
  return groups;
}

/// A view of weights [a, b, kernel...] as [groups, a / groups, b, depth, height, width].
inline Operand grouped_weights(Planner& planner, const Operand& weights, Index groups) {
  require(weights.rank() >= 3 && weights.shape()[0] % groups == 0, "weights ", weights.shape(),
          " do not divide into ", groups, " groups of kernels");
  const Operand volume = as_volume(weights);
  Shape shape = volume.shape();
  shape[0] /= groups;
  shape.insert(0, groups);
  return reshape(planner, volume, shape);
}

inline void check_conv_input(const Operand& x, const Shape& weights, Index inputs) {
  require(x.rank() == weights.rank() && x.shape()[1] == inputs, "weights ", weights, " expect ",
          inputs, " input channels and rank ", weights.rank(), ", but the input is ", x.shape());
}

inline void check_conv_operands(const Operands& in, DataType type, const Shape& weights,
                                Index inputs, Index outputs) {
  check_conv_input(in[0], weights, inputs);
  require(in[0].type() == type, "the weights are ", type, ", but the input is ", in[0].type());
  if (!in[2]) return;
  require(in[2].type() == type && in[2].shape() == Shape{outputs}, "the bias must be ", type, " ",
          Shape{outputs}, ", but it is ", in[2]);
}

class Conv {
 public:
  explicit Conv(Setup& setup)
      : attributes_(setup.attributes()),
        groups_(group_count(setup.attributes())),
        activation_(get_activation(setup.attributes())) {
    if (const Operand weights = setup.constant(1)) {
      constant_.emplace(prepare(setup.planner(), weights, setup.allows("winograd")));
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
    Convolver convolver;
  };

  Weights prepare(Planner& planner, const Operand& weights, bool allows_winograd) const {
    return {weights.shape(),
            Convolver(planner, grouped_weights(planner, weights, groups_), allows_winograd)};
  }

  Operand convolve(Planner& planner, const Operands& in, const Weights& weights) const {
    const auto& [shape, convolver] = weights;
    check_conv_operands(in, convolver.type(), shape, checked_product(shape[1], groups_), shape[0]);
    const Window window = attributes_.over(in[0].shape(), shape.slice(2, shape.rank()));
    const Operand& residual = in[3];
    const bool takes_all =
        !residual ||
        (convolver.adds_residual() && residual.rank() == shape.rank() &&
         as_volume(residual).shape() == window.output_shape(in[0].shape()[0], shape[0]));
    FloatEpilogue epilogue{.bias = in[2]};
    if (takes_all) epilogue = {1, in[2], residual ? as_volume(residual) : residual, activation_};
    const Operand result =
        with_rank(convolver.convolve(planner, window, as_volume(in[0]), epilogue), shape.rank());
    return takes_all ? result : finish_separately(planner, result, {residual}, activation_);
  }

  WindowAttributes attributes_;
  Index groups_;
  Activation activation_;
  std::optional<Weights> constant_;
};

}  // namespace weft::detail
