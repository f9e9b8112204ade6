// Element-wise steps for other operators. Longer formulas are Terms: see elementwise/term.hpp.
#pragma once

#include "weft/lowering/elementwise/unary.hpp"

namespace weft::detail {

/// `activation(a op b)` in one step, with broadcasting, in the layout of the larger operand.
inline Operand lower_binary(Planner& planner, Binary op, const Operand& a, const Operand& b,
                            const Activation& activation = {}) {
  return activate(combine(op, Term(planner, a), Term(planner, b)), activation).operand();
}

/// `x` itself if the activation is of the kind `none`.
inline Operand lower_activation(Planner& planner, const Operand& x, const Activation& activation) {
  return activate(Term(planner, x), activation).operand();
}

}  // namespace weft::detail
