// Kernels that normalize lines of floats: softmax, and layer and RMS normalization. reduce.hpp
// explains the terms.
//
// Each makes several passes over a line: one or two for its statistics, and one to scale it. They
// do all of them before they move on, so only the first pass reads from beyond the L1 or L2 cache.
#pragma once

#include <algorithm>

#include "weft/kernels/reduce.hpp"

namespace weft::detail {

/// `count` lines of `length` elements, laid out alike in `in` and `out`. With a stride of 1 the
/// lines follow each other; otherwise they lie side by side, their elements `stride` apart.
struct SoftmaxCall {
  const float* in;
  float* out;
  Index count;
  Index length;
  Index stride = 1;
  bool logarithmic = false;
};

/// (x - mean) / sqrt(variance + epsilon) * scale + bias, on lines that follow each other.
struct StandardizeCall {
  const float* in;
  float* out;
  Index count;
  Index length;
  const float* scale;  ///< One for each place in a line, as is `bias`.
  const float* bias;
  float epsilon;
  bool centered;          ///< If not, the mean counts as 0.
  bool per_line = false;  ///< Scale and bias have one element for each line instead.
};

struct NormalizeKernels {
  void (*softmax)(const SoftmaxCall&) noexcept;
  void (*standardize)(const StandardizeCall&) noexcept;
};

}  // namespace weft::detail

#define WEFT_ISA_BODY "weft/kernels/normalize.inl"
#include "weft/kernels/simd/for_each_isa.inl"
