// The operator that writes sums of products as an equation.
#pragma once

#include "weft/lowering/einsum.hpp"
#include "weft/plan/registry.hpp"

namespace weft {

/// Adds Einsum.
inline void add_einsum_operators(OperatorRegistry& registry) {
  registry.add<detail::EinsumOp>("Einsum",
                                 {.inputs = {1, Arity::any},
                                  .note = "No sums or products of 8-bit or 16-bit integers.",
                                  .attributes = "equation"});
}

}  // namespace weft
