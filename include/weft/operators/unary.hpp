// The functions of one element, and conversion between element types.
#pragma once

#include "weft/lowering/elementwise/cast.hpp"
#include "weft/lowering/elementwise/rules.hpp"

namespace weft {

/// Adds Abs, Exp, Sqrt and the other functions of one element, and Cast and CastLike.
inline void add_unary_operators(OperatorRegistry& registry) {
  detail::add_rules(registry, detail::formula::unary_rules);
  const std::string note = "A float beyond an integer type's range saturates, and NaN gives 0.";
  registry.add<detail::FunctionOp>("Cast", {.half = HalfRule::convert, .note = note},
                                   detail::cast_op);
  registry.add<detail::FunctionOp>(
      "CastLike", {.inputs = {2}, .half = HalfRule::convert, .note = note}, detail::cast_like_op);
}

}  // namespace weft
