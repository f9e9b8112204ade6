// Kernels that reduce lines of floats to one number each.
#pragma once

#include "weft/kernels/map.hpp"

namespace weft::detail {

/// `count` lines of `length` elements, at least one of each. One of the strides is 1: a line either
/// lies along memory, or beside its neighbours. The order of the operations on a line depends on
/// its length and on which of the two it is, and beside its neighbours also on its place in a call.
struct ReduceCall {
  const void* in;
  void* out;  ///< One element for each line, without gaps.
  Index count;
  Index length;
  Index line_stride;
  Index element_stride;
  float divisor = 1;  ///< Of each result. Only the vector kernels heed it.
};

using ReduceKernel = void (*)(const ReduceCall&) noexcept;

/// NaN anywhere in a line gives NaN.
struct ReduceKernels {
  ReduceKernel sum;
  ReduceKernel sum_abs;
  ReduceKernel sum_square;
  ReduceKernel max;
  ReduceKernel min;
};

}  // namespace weft::detail

#define WEFT_ISA_BODY "weft/kernels/reduce.inl"
#include "weft/kernels/simd/for_each_isa.inl"

namespace weft::detail {

inline const ReduceKernels& reduce_kernels(Isa isa = best_isa()) {
  return WEFT_FOR_ISA(isa, reducing::kernels);
}

}  // namespace weft::detail
