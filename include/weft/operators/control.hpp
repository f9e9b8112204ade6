// The operators that run graphs of their own.
#pragma once

#include "weft/lowering/control/branch.hpp"
#include "weft/lowering/control/loop.hpp"
#include "weft/plan/registry.hpp"

namespace weft {

/// Adds If and Loop.
inline void add_control_operators(OperatorRegistry& registry) {
  registry.add<detail::FunctionOp>("If",
                                   {.outputs = {1, Arity::any},
                                    .value_inputs = {0},
                                    .half = HalfRule::convert,
                                    .has_subgraphs = true},
                                   detail::if_op);
  registry.add<detail::LoopOp>(
      "Loop", {.inputs = {0, Arity::any}, .outputs = {1, Arity::any}, .has_subgraphs = true});
}

}  // namespace weft
