// The vector type for AVX2. portable.hpp states the contract.
#pragma once

#include "weft/kernels/simd/portable.hpp"

#if WEFT_X86
#include <immintrin.h>

WEFT_BEGIN_AVX2
namespace weft::detail::avx2 {

inline constexpr Isa vector_isa = Isa::avx2;
inline constexpr Index lanes = 8;
inline constexpr Index vector_registers = 16;

using Vec = float __attribute__((vector_size(32)));
using IntVec = std::int32_t __attribute__((vector_size(32)));

WEFT_INLINE Vec broadcast(float x) { return _mm256_set1_ps(x); }

WEFT_INLINE Vec load_partial(const float* from, Index count) {
  const IntVec mask = IntVec{0, 1, 2, 3, 4, 5, 6, 7} < static_cast<std::int32_t>(count);
  return _mm256_maskload_ps(from, __builtin_bit_cast(__m256i, mask));
}

// This stores 4, 2 and 1 lanes in turn, because a masked store takes some twenty cycles on AMD
// cores.
WEFT_INLINE void store_partial(float* to, Vec v, Index count) {
  if (count == lanes) return _mm256_storeu_ps(to, v);
  __m128 rest = _mm256_castps256_ps128(v);
  if ((count & 4) != 0) {
    _mm_storeu_ps(to, rest);
    rest = _mm256_extractf128_ps(v, 1);
    to += 4;
  }
  if ((count & 2) != 0) {
    _mm_storeu_si64(to, _mm_castps_si128(rest));
    rest = _mm_movehl_ps(rest, rest);
    to += 2;
  }
  if ((count & 1) != 0) _mm_store_ss(to, rest);
}

WEFT_INLINE Vec fma(Vec a, Vec b, Vec c) { return _mm256_fmadd_ps(a, b, c); }
WEFT_INLINE Vec min(Vec a, Vec b) { return _mm256_min_ps(a, b); }
WEFT_INLINE Vec max(Vec a, Vec b) { return _mm256_max_ps(a, b); }
WEFT_INLINE Vec sqrt(Vec v) { return _mm256_sqrt_ps(v); }
WEFT_INLINE Vec round(Vec v) {
  return _mm256_round_ps(v, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

WEFT_INLINE float reduce_sum(Vec v) {
  return portable::reduce_sum(_mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1));
}

WEFT_INLINE float reduce_max(Vec v) {
  return portable::reduce_max(_mm_max_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1)));
}

WEFT_INLINE void transpose(std::array<Vec, lanes>& rows) {
  // First each 4x4 quarter is transposed in its place, and then two of the quarters are swapped.
  std::array<Vec, lanes> quads;
  WEFT_UNROLL
  for (std::size_t i = 0; i < 8; i += 4) {
    const Vec low01 = _mm256_unpacklo_ps(rows[i], rows[i + 1]);
    const Vec low23 = _mm256_unpacklo_ps(rows[i + 2], rows[i + 3]);
    const Vec high01 = _mm256_unpackhi_ps(rows[i], rows[i + 1]);
    const Vec high23 = _mm256_unpackhi_ps(rows[i + 2], rows[i + 3]);
    quads[i] = _mm256_shuffle_ps(low01, low23, 0x44);
    quads[i + 1] = _mm256_shuffle_ps(low01, low23, 0xee);
    quads[i + 2] = _mm256_shuffle_ps(high01, high23, 0x44);
    quads[i + 3] = _mm256_shuffle_ps(high01, high23, 0xee);
  }
  WEFT_UNROLL
  for (std::size_t i = 0; i < 4; ++i) {
    rows[i] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x20);
    rows[i + 4] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x31);
  }
}

}  // namespace weft::detail::avx2
WEFT_END_TARGET
#endif
