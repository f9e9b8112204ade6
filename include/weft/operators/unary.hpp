// The functions of one element, and conversion between element types.
#pragma once

#include "weft/lowering/elementwise/cast.hpp"
#include "weft/lowering/elementwise/rules.hpp"
#include "weft/passes/recognize_atan2.hpp"

namespace weft {

/// Adds Abs, Exp, Sqrt and the other functions of one element, Cast and CastLike, and the pass
/// "recognize_atan2".
inline void add_unary_operators(OperatorRegistry& registry) {
  detail::add_rules(registry, detail::formula::unary_rules);
  // `round_mode` and `saturate` concern only float8 results, which are refused by their type.
  OperatorTraits casts{.half = HalfRule::convert,
                       .note = "A float beyond an integer type's range saturates, and NaN gives 0.",
                       .attributes = "round_mode saturate to"};
  registry.add<detail::FunctionOp>("Cast", casts, detail::cast_op);
  casts.inputs = {2};
  casts.attributes = "round_mode saturate";
  registry.add<detail::FunctionOp>("CastLike", casts, detail::cast_like_op);
  registry.add_pass({"recognize_atan2", 10, detail::NodePass{detail::recognize_atan2}});
}

}  // namespace weft
