// The vector layer: write a kernel once, over a small vector type, and choose its instruction set
// at run time.
//
// Weft is header-only and its users pass no -march flag, so it cannot compile one file for each
// instruction set. It compiles the same text several times in one file instead:
//
// - A *vector type* is a namespace (`portable`, `avx2`, `avx512` or `neon`) that defines `Vec`, the
//   number of its `lanes`, and the operations on it.
// - A *target region* is a stretch of source in which the compiler may use an instruction set.
// - A *body* is an .inl file, which for_each_isa.inl includes once for each vector type, inside
//   that type's namespace and target region.
// - A *table* is a constant struct of function pointers that a body exports. No vector appears in
//   its signatures, so code outside the regions can call through it.
//
// A body has no includes, no guard and no namespace:
//
//   inline void twice(float* x, Index n) {
//     for (; n >= lanes; n -= lanes, x += lanes) store(x, load(x) * 2.0F);
//     store_partial(x, load_partial(x, n) * 2.0F, n);
//   }
//   inline constexpr TwiceKernels twice_kernels = {.twice = twice};
//
// Its header declares the table's type, with no vector in it, and then:
//
//   #define WEFT_ISA_BODY "weft/kernels/twice.inl"
//   #include "weft/kernels/simd/for_each_isa.inl"
//   ...
//   const TwiceKernels& kernels = WEFT_FOR_ISA(best_isa(), twice_kernels);
//
// In simd/, portable.hpp states the primitives that every vector type offers, and common.inl,
// math.inl and activate.inl build on them. narrow.hpp adds bytes and 16-bit numbers.
//
// A function that takes or returns a vector must itself be defined in a body. One from outside the
// region passes vectors by another calling convention, which gives wrong results with g++. So never
// hand a vector to std::min, std::bit_cast or the like, and give a capture to any lambda that takes
// or returns one.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <limits>
#include <utility>

#include "weft/core/activation.hpp"
#include "weft/kernels/simd/avx2.hpp"
#include "weft/kernels/simd/avx512.hpp"
#include "weft/kernels/simd/neon.hpp"
#include "weft/kernels/simd/portable.hpp"
#include "weft/platform/isa.hpp"

#define WEFT_ISA_BODY "weft/kernels/simd/common.inl"
#include "weft/kernels/simd/for_each_isa.inl"
#define WEFT_ISA_BODY "weft/kernels/simd/math.inl"
#include "weft/kernels/simd/for_each_isa.inl"
#define WEFT_ISA_BODY "weft/kernels/simd/activate.inl"
#include "weft/kernels/simd/for_each_isa.inl"

/// The object or function `name` of a body, for the widest vector type that `isa` includes.
#if WEFT_X86
#define WEFT_FOR_ISA(isa, ...)                                        \
  ((isa) >= ::weft::Isa::avx512 ? ::weft::detail::avx512::__VA_ARGS__ \
   : (isa) >= ::weft::Isa::avx2 ? ::weft::detail::avx2::__VA_ARGS__   \
                                : ::weft::detail::portable::__VA_ARGS__)
#elif WEFT_NEON
#define WEFT_FOR_ISA(isa, ...)                                    \
  ((isa) >= ::weft::Isa::neon ? ::weft::detail::neon::__VA_ARGS__ \
                              : ::weft::detail::portable::__VA_ARGS__)
#else
#define WEFT_FOR_ISA(isa, ...) (static_cast<void>(isa), ::weft::detail::portable::__VA_ARGS__)
#endif
