// The operators whose weights are quantized in blocks of 2-bit, 4-bit or 8-bit values.
#pragma once

#include "weft/lowering/block_quantized/gather.hpp"
#include "weft/lowering/block_quantized/matmul.hpp"
#include "weft/plan/registry.hpp"

namespace weft {

/// Adds MatMulNBits and GatherBlockQuantized of the domain com.microsoft.
inline void add_block_quantized_operators(OperatorRegistry& registry) {
  registry.add<detail::MatMulNBits>(
      "com.microsoft.MatMulNBits",
      {.inputs = {3, 6},
       .note = "2, 4 or 8 bits. No g_idx that reorders rows. At accuracy_level 4, A is quantized "
               "to int8 in blocks of 32.",
       .attributes = "K N accuracy_level bits block_size weight_prepacked",
       .typed_like = {0}});
  registry.add<detail::GatherBlockQuantized>(
      "com.microsoft.GatherBlockQuantized",
      {.inputs = {3, 4},
       .note = "No float8 or float4 data. An index that is out of range gives zeros.",
       .attributes = "bits block_size gather_axis quantize_axis",
       .typed_like = {2}});
}

}  // namespace weft
