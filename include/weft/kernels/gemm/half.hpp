// The tables of microkernels for f16 and bf16. Sums, bias and residual are f32.
//
// The tables are templates, so that a program compiles only the kernels that it uses.
#pragma once

#include <array>
#include <concepts>

#include "weft/core/half.hpp"
#include "weft/kernels/gemm/narrow/half_neon.hpp"
#include "weft/kernels/gemm/narrow/half_x86.hpp"

namespace weft::detail {

/// A tag that takes the place of B's type, to ask for f16 operands with f16 sums where the CPU can.
struct Float16Sums;

template <class T, class Dot>
inline constexpr const GemmKernel* half_kernel = &gemm_kernel_of<HalfKernel<T, Dot>>;

/// Lists the `Native` kernels first, and then those that widen to f32, which any CPU can run.
template <class T, class... Native>
struct HalfKernels {
  using Sum = float;
  static constexpr std::array all = {
      half_kernel<T, Native>...,
#if WEFT_X86
      half_kernel<T, avx512::widening::Tiled<avx512::widening::Dot<T>>>,
      half_kernel<T, avx2::widening::Tiled<avx2::widening::Dot<T>>>,
#elif defined(__aarch64__)
      half_kernel<T, neon::by_lane::Tiled<neon::by_lane::Dot<T>>>,
#endif
      half_kernel<T, portable::widening::Tiled<portable::widening::Dot<T>>>,
  };
};

template <std::same_as<Float16> T>
struct GemmKernels<T, Float16> : HalfKernels<T> {};

#if defined(__aarch64__)
template <std::same_as<Float16> T>
struct GemmKernels<T, Float16Sums> : HalfKernels<T, neon::fp16::Tiled<neon::fp16::Dot>> {};
#else
template <std::same_as<Float16> T>
struct GemmKernels<T, Float16Sums> : HalfKernels<T> {};
#endif

#if WEFT_X86
template <std::same_as<BFloat16> T>
struct GemmKernels<T, BFloat16> : HalfKernels<T, avx512::bf16::Tiled<avx512::bf16::Dot>> {};
#elif defined(__aarch64__)
template <std::same_as<BFloat16> T>
struct GemmKernels<T, BFloat16> : HalfKernels<T, neon::bf16::Tiled<neon::bf16::Dot>> {};
#else
template <std::same_as<BFloat16> T>
struct GemmKernels<T, BFloat16> : HalfKernels<T> {};
#endif

}  // namespace weft::detail
