// The activation functions: Relu, Sigmoid, Gelu, Clip and their kin.
#pragma once

#include "weft/lowering/elementwise/rules.hpp"
#include "weft/passes/recognize_activations.hpp"

namespace weft {

/// Also adds the pass "recognize_activations", for GELU, SiLU and hard-swish that are spelled out.
inline void add_activation_operators(OperatorRegistry& registry) {
  detail::add_rules(registry, detail::formula::activation_rules);
  registry.add_pass({"recognize_activations", 10, detail::NodePass{detail::recognize_activations}});
}

}  // namespace weft
