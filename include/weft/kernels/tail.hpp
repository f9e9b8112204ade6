// The *tail* of an epilogue: what follows the activation of a convolution or a product.
//
// Microkernels have no registers to spare for it. So it is a further pass over a block of results,
// while that is still in the cache. GEMM, depthwise convolution and Winograd's method all use this
// one.
#pragma once

#include "weft/kernels/quantized/look_up.hpp"
#include "weft/kernels/simd.hpp"

namespace weft::detail {

/// For floats it is prelu(x) * scale + shift + addend, and for bytes a table. Addresses are those
/// of row 0 and column 0, and may be null.
struct Tail {
  const float* slopes = nullptr;  ///< One for each column.
  float scale = 1;
  float shift = 0;
  const float* addend = nullptr;
  Index addend_stride = 0;
  const std::uint8_t* table = nullptr;  ///< 256 bytes.

  /// Null if there is nothing to do. A program that sets none does not compile the kernels.
  void (*kernel)(const Tail&, void* results, Index stride, Index rows,
                 Index columns) noexcept = nullptr;

  /// Changes a block in place. `results` is its corner, which is at that row and column.
  void apply(void* results, Index stride, Index row, Index rows, Index column,
             Index columns) const noexcept {
    if (kernel == nullptr) return;
    Tail part = *this;
    if (slopes != nullptr) part.slopes += column;
    if (addend != nullptr) part.addend += row * addend_stride + column;
    kernel(part, results, stride, rows, columns);
  }
};

}  // namespace weft::detail

#define WEFT_ISA_BODY "weft/kernels/tail.inl"
#include "weft/kernels/simd/for_each_isa.inl"
