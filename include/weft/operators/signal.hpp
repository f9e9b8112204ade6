// Fourier transforms and their windows.
#pragma once

#include "weft/plan/registry.hpp"

namespace weft {

/// Adds this family's operators.
inline void add_signal_operators(OperatorRegistry& /*registry*/) {}

}  // namespace weft
