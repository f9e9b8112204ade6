// The operator Hardmax, which marks the first greatest element of each line with a 1.
#pragma once

#include "weft/lowering/normalization/softmax.hpp"
#include "weft/lowering/reduction/arg_extreme.hpp"

namespace weft::detail {

inline Lowering hardmax_op(const Setup& setup) {
  const SoftmaxAxes given_axes(setup.attributes(), setup.opset());
  return [=](Planner& planner, const Operands& in) -> Lowered {
    require_floats(in[0].type());
    const AxisSet axes = given_axes.of(in[0]);
    if (in[0].elements() == 0) return in[0];
    const Term places = places_in_line(planner, axes.line(in[0].shape()));
    const Term found = place_of_extreme(Reduction::max, {planner, in[0]}, axes, places, false);
    return cast(equal(places, found), in[0].type()).operand();
  };
}

}  // namespace weft::detail
