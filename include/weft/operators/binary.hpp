// Arithmetic, comparisons, logic and Where, with broadcasting.
#pragma once

#include "weft/lowering/elementwise/chain.hpp"
#include "weft/passes/chain_elementwise.hpp"

namespace weft {

/// Also adds the pass "chain_elementwise", which runs neighbouring element-wise nodes as one step.
inline void add_binary_operators(OperatorRegistry& registry) {
  detail::add_rules(registry, detail::formula::binary_rules);
  registry.add<detail::FunctionOp>(
      "weft.Elementwise", {.inputs = {1, Arity::any}, .has_subgraphs = true, .typed_like = {0}},
      detail::elementwise_chain_op);
  registry.add_pass({"chain_elementwise", 40, detail::chain_elementwise});
}

}  // namespace weft
