// The operators whose weights are quantized in blocks of 4-bit or 8-bit values.
#pragma once

#include "weft/plan/registry.hpp"

namespace weft {

/// Adds this family's operators.
inline void add_block_quantized_operators(OperatorRegistry& /*registry*/) {}

}  // namespace weft
