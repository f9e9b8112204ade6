// Kernels that treat each element of an 8-bit tensor by itself: conversions to and from float32,
// arithmetic, and table look-up. coding.hpp explains the terms.
//
// They decode bytes to floats, compute in float32, and encode once, so a result is rounded only
// once. compute/elementwise/byte_loop.hpp runs them over tensors of any rank.
#pragma once

#include "weft/kernels/quantized/coding.hpp"
#include "weft/kernels/quantized/look_up.hpp"

namespace weft::detail {

/// Rows of bytes, or of floats where a kernel says so.
struct ElementSource {
  const void* data = nullptr;
  Index row_stride = 0;
  bool repeats = false;  ///< For arithmetic: a row is one element, repeated.
  Coding coding{};
};

/// A block of rows. The output overlaps no source, because a kernel may compute an element twice.
struct ElementCall {
  Index rows = 1;
  Index columns = 0;
  ElementSource a{};
  ElementSource b{};
  void* out = nullptr;
  Index out_stride = 0;
  Coding coding{};          ///< Of the output.
  std::int32_t low = -128;  ///< Bounds for the results of arithmetic.
  std::int32_t high = 255;
};

/// One row of a bilinear resize. Output pixel x blends the pixels at `offsets[2 x]` and
/// `offsets[2 x + 1]` of both rows, with the `weights` at the same places.
struct BlendCall {
  std::array<const std::uint8_t*, 2> rows;
  std::array<float, 2> row_weights;
  const Index* offsets;
  const float* weights;
  Index pixels;
  Index channels;
  Coding from;
  Coding to;
  std::uint8_t* out;  ///< It has no gaps.
};

struct ValueRange {
  float low = 0;
  float high = 0;
};

struct ElementKernels {
  using Kernel = void (*)(const ElementCall&) noexcept;

  Kernel quantize;    ///< From floats.
  Kernel dequantize;  ///< To floats.
  Kernel requantize;
  Kernel add;
  Kernel subtract;
  Kernel multiply;
  Kernel look_up;      ///< Uses each byte as an index into the 256 bytes at `b.data`.
  Kernel sum_columns;  ///< Adds the sum of each column, of at most 2^23 rows, to a row of floats.
  void (*blend)(const BlendCall&) noexcept;

  /// The smallest range that holds 0 and all the values. It ignores NaN.
  ValueRange (*range)(const float* values, Index count) noexcept;
};

}  // namespace weft::detail

#define WEFT_ISA_BODY "weft/kernels/quantized/elements.inl"
#include "weft/kernels/simd/for_each_isa.inl"

namespace weft::detail {

inline const ElementKernels& best_element_kernels() {
  return WEFT_FOR_ISA(best_isa(), element_kernels);
}

}  // namespace weft::detail
