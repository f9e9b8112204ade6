// The table of f32 microkernels.
//
// A panel of B is `depth` rows of nr floats, so a range of K starts `first * nr` floats into it.
// A panel of A is `depth` columns of mr floats.
#pragma once

#include <algorithm>
#include <array>

#include "weft/kernels/gemm/f32_strip.hpp"
#include "weft/kernels/gemm/in_order.hpp"
#include "weft/kernels/gemm/microkernel.hpp"
#include "weft/kernels/simd.hpp"

#define WEFT_ISA_BODY "weft/kernels/gemm/f32_pack.inl"
#include "weft/kernels/simd/for_each_isa.inl"
#define WEFT_ISA_BODY "weft/kernels/gemm/f32_tile.inl"
#include "weft/kernels/simd/for_each_isa.inl"
#define WEFT_ISA_BODY "weft/kernels/gemm/f32_dots.inl"
#include "weft/kernels/simd/for_each_isa.inl"
#define WEFT_ISA_BODY "weft/kernels/gemm/f32_row.inl"
#include "weft/kernels/simd/for_each_isa.inl"
#define WEFT_ISA_BODY "weft/kernels/gemm/f32_kernel.inl"
#include "weft/kernels/simd/for_each_isa.inl"

namespace weft::detail {

template <>
struct GemmKernels<float, float> {
  using Sum = float;
  static constexpr std::array all = {
#if WEFT_X86
      &gemm_kernel_of<avx512::GemmF32>,
      &gemm_kernel_of<avx2::GemmF32>,
#elif WEFT_NEON
      &gemm_kernel_of<neon::GemmF32>,
#endif
      &gemm_kernel_of<portable::GemmF32>,
  };
};

}  // namespace weft::detail
