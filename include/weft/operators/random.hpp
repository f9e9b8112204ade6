// The operators that draw random numbers.
#pragma once

#include "weft/plan/registry.hpp"

namespace weft {

/// Adds this family's operators.
inline void add_random_operators(OperatorRegistry& /*registry*/) {}

}  // namespace weft
