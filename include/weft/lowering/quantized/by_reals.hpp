// The 8-bit operators that are computed on the real numbers: QLinearSoftmax and QLinearWhere.
#pragma once

#include "weft/lowering/normalization/softmax.hpp"
#include "weft/lowering/quantized/element_steps.hpp"

namespace weft::detail {

/// The result has the zero point's type, or else `type`.
inline Operand codes_of(Planner& planner, const Operand& reals, DataType type, const Operand& scale,
                        const Operand& zero) {
  const Quantized y = quantized_output(planner, type, reals.shape(), reals.order(), scale, zero);
  recode(planner, {reals}, y);
  return y.values;
}

/// Its attribute "opset" is that of the Softmax which it replaces.
inline Lowering quantized_softmax_op(const Setup& setup) {
  Attributes attributes = setup.attributes();
  attributes.set("axis", attributes.get<Index>("axis", -1));
  const SoftmaxAxes axes(attributes, attributes.get<Index>("opset"));
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Operand x = reals_of(planner, quantized_input(in, 0, "X"));
    return codes_of(planner, softmax(planner, x, axes.of(x)), in[0].type(), in[3], in[4]);
  };
}

inline Lowered quantized_where_op(Planner& planner, const Operands& in) {
  const Term x(planner, reals_of(planner, quantized_input(in, 1, "X")));
  const Term y(planner, reals_of(planner, quantized_input(in, 4, "Y")));
  return codes_of(planner, where({planner, in[0]}, x, y).operand(), in[1].type(), in[7], in[8]);
}

}  // namespace weft::detail
