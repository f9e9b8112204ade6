// What a pass has fused behind a convolution or a product, for when the kernel cannot take it.
#pragma once

#include <vector>

#include "weft/lowering/activation.hpp"
#include "weft/lowering/elementwise.hpp"

namespace weft::detail {

/// Adds those of `addends` that are present, which broadcast, and then applies `activation`.
inline Operand finish_separately(Planner& planner, Operand result,
                                 const std::vector<Operand>& addends,
                                 const Activation& activation) {
  for (const Operand& addend : addends) {
    if (addend) result = lower_binary(planner, Binary::add, result, addend);
  }
  return activation.kind == ActivationKind::none ? result
                                                 : lower_activation(planner, result, activation);
}

}  // namespace weft::detail
