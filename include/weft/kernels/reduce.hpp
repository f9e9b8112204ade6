// Kernels that reduce *lines* of floats to one number each. A line is the elements that go into one
// result.
//
// There are two loops. Where a line is contiguous, the kernel goes *along* it, and combines the
// lanes at its end. Where neighbouring lines are adjacent in memory instead, as for a mean over the
// pixels of a channels-last image, it goes *across* them, with one line in each lane.
#pragma once

#include "weft/kernels/map.hpp"

namespace weft::detail {

/// `count` lines of `length` elements, at least one of each. One of the two strides is 1. The order
/// of the operations on a line depends on its length and on which stride that is. Across lines it
/// also depends on the line's place in the call, so callers cut their calls by the shape alone.
struct ReduceCall {
  const void* in;
  void* out;  ///< One element for each line, without gaps.
  Index count;
  Index length;
  Index line_stride;
  Index element_stride;
  float divisor = 1;  ///< Of each result. The scalar kernels for 64-bit types ignore it.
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
