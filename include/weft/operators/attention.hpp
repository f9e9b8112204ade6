// The attention operators of transformers.
#pragma once

#include "weft/plan/registry.hpp"

namespace weft {

/// Adds this family's operators.
inline void add_attention_operators(OperatorRegistry& /*registry*/) {}

}  // namespace weft
