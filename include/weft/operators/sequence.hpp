// The operators on sequences of tensors.
#pragma once

#include "weft/plan/registry.hpp"

namespace weft {

/// Adds this family's operators.
inline void add_sequence_operators(OperatorRegistry& /*registry*/) {}

}  // namespace weft
