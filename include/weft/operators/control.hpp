// The operators that run graphs of their own.
#pragma once

#include "weft/lowering/control/branch.hpp"
#include "weft/lowering/control/loop.hpp"
#include "weft/plan/registry.hpp"

namespace weft {

/// Adds If and Loop.
inline void add_control_operators(OperatorRegistry& registry) {
  using namespace detail;
  constexpr Arity several{1, Arity::any};
  registry.add<FunctionOp>(
      "If",
      {.outputs = several, .value_inputs = {0}, .half = HalfRule::convert, .has_subgraphs = true},
      if_op);
  registry.add<FunctionOp>(
      "Loop", {.inputs = {0, Arity::any}, .outputs = several, .has_subgraphs = true}, loop_op);
}

}  // namespace weft
