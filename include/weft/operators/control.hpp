// The operators that run graphs of their own.
#pragma once

#include "weft/lowering/control/branch.hpp"
#include "weft/lowering/control/loop.hpp"
#include "weft/lowering/control/scan.hpp"
#include "weft/plan/registry.hpp"

namespace weft {

/// Adds If, Loop and Scan.
inline void add_control_operators(OperatorRegistry& registry) {
  using namespace detail;
  // Each output has the type that the subgraph gives it, whatever those of the inputs are.
  const auto traits = [](Arity inputs, const char* attributes) {
    return OperatorTraits{.inputs = inputs,
                          .outputs = {1, Arity::any},
                          .half = HalfRule::convert,
                          .has_subgraphs = true,
                          .attributes = attributes};
  };
  OperatorTraits branch = traits({1}, "else_branch then_branch");
  branch.value_inputs = {0};
  registry.add<FunctionOp>("If", branch, if_op);
  let_take_sequences(registry, "If");
  registry.add<FunctionOp>("Loop", traits({0, Arity::any}, "body"), loop_op);
  OperatorTraits scan = traits({0, Arity::any},
                               "body directions num_scan_inputs scan_input_axes "
                               "scan_input_directions scan_output_axes scan_output_directions");
  scan.note = cat("In opset 8, for batches of at most ", Scan::largest_batch, ".");
  registry.add<Scan>("Scan", scan);
}

}  // namespace weft
