// The float32 microkernel for a B of very few columns, such as that of a network's last
// convolution.
//
// The usual kernel has the columns in the lanes of a vector, and would leave most of them empty.
// This one has the depth there. It computes dot products of `lanes` rows with one column at a time,
// and adds up the lanes at the end. A panel of B is one column.
#pragma once

#include "weft/kernels/copy/matrix.hpp"
#include "weft/kernels/gemm/f32.hpp"

#define WEFT_ISA_BODY "weft/kernels/gemm/f32_thin.inl"
#include "weft/kernels/simd/for_each_isa.inl"

namespace weft::detail {

inline const GemmKernel& thin_f32_kernel(Isa isa = best_isa()) {
  return WEFT_FOR_ISA(isa, thin_kernel);
}

/// Whether it is the faster one, for so many columns and for taps of so many channels.
inline bool suits_thin_kernel(Index columns, Index channels, Index taps) {
  const Index lanes = thin_f32_kernel().mr();
  return 2 * columns <= lanes && channels >= lanes && channels * taps >= 2 * lanes * columns;
}

}  // namespace weft::detail
