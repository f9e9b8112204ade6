// The kernel behind linear and cubic Resize: each output row is a weighted sum of a few input rows.
#pragma once

#include "weft/kernels/simd.hpp"

namespace weft::detail {

/// to[i] is the sum over all taps of weights[tap] from[offsets[tap] + i], for i below `count`.
/// There are at least two taps.
template <class T>
using BlendKernel = void (*)(T* to, const T* from, const Index* offsets, const T* weights,
                             Index taps, Index count) noexcept;

}  // namespace weft::detail

#define WEFT_ISA_BODY "weft/kernels/blend.inl"
#include "weft/kernels/simd/for_each_isa.inl"
