// Makes a microkernel for f16 or bf16 out of one multiplying instruction.
#pragma once

#include <type_traits>

#include "weft/kernels/gemm/narrow/common.hpp"

#define WEFT_ISA_BODY "weft/kernels/gemm/narrow/half_finish.inl"
#include "weft/kernels/simd/for_each_isa.inl"

namespace weft::detail {

/// Besides what tile.inl needs, `Dot` has `run`, which is the `multiply_halves` of its vector type.
template <class T, class Dot>
struct HalfKernel : NarrowKernel<Dot, PanelFormat{Dot::nr, sizeof(T), Dot::group}> {
  static void pack_b(const Strided& b, Index depth, Index columns, void* out) noexcept {
    NarrowPacker<HalfKernel::traits.b, Dot::group>::pack(b, depth, columns, 0, out);
  }

  static void multiply(const GemmCall& call) noexcept { Dot::run(scheme_of<Dot, sizeof(T)>, call); }
};

}  // namespace weft::detail
