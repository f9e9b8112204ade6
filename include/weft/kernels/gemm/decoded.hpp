// How a weight format that is smaller than float32 multiplies many rows of A: it decodes one panel
// at a time into the L1 cache, and hands that to the float32 microkernel.
#pragma once

#include "weft/core/detail/checks.hpp"
#include "weft/kernels/gemm/f32.hpp"

namespace weft::detail {

/// A panel is decoded once for this many rows, which every float32 register tile divides.
inline constexpr Index rows_per_decoding = 48;

}  // namespace weft::detail

#define WEFT_ISA_BODY "weft/kernels/gemm/decoded.inl"
#include "weft/kernels/simd/for_each_isa.inl"
