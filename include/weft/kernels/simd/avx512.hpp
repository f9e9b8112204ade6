// The vector type for AVX-512. portable.hpp states the contract.
#pragma once

#include "weft/kernels/simd/avx2.hpp"

#if WEFT_X86
WEFT_BEGIN_AVX512
namespace weft::detail::avx512 {

inline constexpr Isa vector_isa = Isa::avx512;
inline constexpr Index lanes = 16;
inline constexpr Index vector_registers = 32;

using Vec = float __attribute__((vector_size(64)));
using IntVec = std::int32_t __attribute__((vector_size(64)));

/// The unmasked forms of many intrinsics make g++ 12 warn of an uninitialized value in its own
/// headers, so the code uses the masked forms with this mask.
inline constexpr __mmask16 all_lanes = 0xffff;

WEFT_INLINE __mmask16 first_lanes(Index count) { return static_cast<__mmask16>((1U << count) - 1); }

WEFT_INLINE Vec broadcast(float x) { return _mm512_set1_ps(x); }

WEFT_INLINE Vec load_partial(const float* from, Index count) {
  return _mm512_maskz_loadu_ps(first_lanes(count), from);
}

WEFT_INLINE void store_partial(float* to, Vec v, Index count) {
  _mm512_mask_storeu_ps(to, first_lanes(count), v);
}

WEFT_INLINE Vec fma(Vec a, Vec b, Vec c) { return _mm512_fmadd_ps(a, b, c); }
WEFT_INLINE Vec min(Vec a, Vec b) { return _mm512_maskz_min_ps(all_lanes, a, b); }
WEFT_INLINE Vec max(Vec a, Vec b) { return _mm512_maskz_max_ps(all_lanes, a, b); }
WEFT_INLINE Vec sqrt(Vec v) { return _mm512_maskz_sqrt_ps(all_lanes, v); }

WEFT_INLINE avx2::Vec low_half(Vec v) {
  return __builtin_shufflevector(v, v, 0, 1, 2, 3, 4, 5, 6, 7);
}

WEFT_INLINE avx2::Vec high_half(Vec v) {
  return __builtin_shufflevector(v, v, 8, 9, 10, 11, 12, 13, 14, 15);
}

// Without optimization this intrinsic is a macro, in which g++ finds a conversion to warn of.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-conversion"
WEFT_INLINE Vec round(Vec v) {
  return _mm512_maskz_roundscale_ps(all_lanes, v, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}
#pragma GCC diagnostic pop

WEFT_INLINE float reduce_sum(Vec v) { return avx2::reduce_sum(low_half(v) + high_half(v)); }
WEFT_INLINE float reduce_max(Vec v) {
  return avx2::reduce_max(avx2::max(low_half(v), high_half(v)));
}

/// Four perfect shuffles: each moves one bit from the row number into the lane number.
WEFT_INLINE void transpose(std::array<Vec, lanes>& rows) {
  WEFT_UNROLL
  for (int pass = 0; pass < 4; ++pass) {
    std::array<Vec, lanes> mixed;
    WEFT_UNROLL
    for (std::size_t i = 0; i < 8; ++i) {
      mixed[2 * i] = __builtin_shufflevector(rows[i], rows[i + 8], 0, 16, 1, 17, 2, 18, 3, 19, 4,
                                             20, 5, 21, 6, 22, 7, 23);
      mixed[2 * i + 1] = __builtin_shufflevector(rows[i], rows[i + 8], 8, 24, 9, 25, 10, 26, 11, 27,
                                                 12, 28, 13, 29, 14, 30, 15, 31);
    }
    WEFT_UNROLL
    for (std::size_t i = 0; i < 16; ++i) rows[i] = mixed[i];
  }
}

}  // namespace weft::detail::avx512
WEFT_END_TARGET
#endif
