// Moves between narrow elements in memory and the 32-bit lanes of each vector type.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "weft/core/half.hpp"
#include "weft/kernels/simd.hpp"

namespace weft::detail::portable {

/// The low byte of each lane.
WEFT_INLINE void store_low_bytes(std::byte* to, IntVec v) {
  WEFT_UNROLL
  for (int i = 0; i < lanes; ++i) to[i] = static_cast<std::byte>(v[i]);
}

/// `lanes` values of Float16.
inline Vec load_f16_lanes(const std::byte* from) {
  std::array<Float16, lanes> halves{};
  std::memcpy(halves.data(), from, sizeof halves);
  return Vec{static_cast<float>(halves[0]), static_cast<float>(halves[1]),
             static_cast<float>(halves[2]), static_cast<float>(halves[3])};
}

inline void store_f16_lanes(std::byte* to, Vec v) {
  const std::array halves = {Float16(v[0]), Float16(v[1]), Float16(v[2]), Float16(v[3])};
  std::memcpy(to, halves.data(), sizeof halves);
}

/// `lanes` values of BFloat16.
WEFT_INLINE Vec load_bf16_lanes(const std::byte* from) {
  std::uint16_t halves __attribute__((vector_size(8)));
  std::memcpy(&halves, from, sizeof halves);
  return as_float(__builtin_convertvector(halves, IntVec) << 16);
}

}  // namespace weft::detail::portable

#if WEFT_X86
WEFT_BEGIN_AVX2
namespace weft::detail::avx2 {

WEFT_INLINE __m128i load_128(const std::byte* from) {
  return _mm_loadu_si128(static_cast<const __m128i_u*>(static_cast<const void*>(from)));
}

WEFT_INLINE __m256i load_256(const std::byte* from) {
  return _mm256_loadu_si256(static_cast<const __m256i_u*>(static_cast<const void*>(from)));
}

WEFT_INLINE void store_low_bytes(std::byte* to, IntVec v) {
  const __m256i quads =
      _mm256_shuffle_epi8(__builtin_bit_cast(__m256i, v), _mm256_set1_epi32(0x0c080400));
  _mm_storeu_si64(
      to, _mm_unpacklo_epi32(_mm256_castsi256_si128(quads), _mm256_extracti128_si256(quads, 1)));
}

WEFT_INLINE Vec load_f16_lanes(const std::byte* from) { return _mm256_cvtph_ps(load_128(from)); }

WEFT_INLINE void store_f16_lanes(std::byte* to, Vec v) {
  const __m128i halves = _mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT);
  std::memcpy(to, &halves, sizeof halves);
}

WEFT_INLINE Vec load_bf16_lanes(const std::byte* from) {
  // Each pair of bytes moves to the top of a lane; an index of 0x80 gives zero.
  const IntVec order = IntVec{0, 1, 2, 3, 4, 5, 6, 7} * 0x02020000 + 0x01008080;
  return _mm256_castsi256_ps(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load_128(from)),
                                                 __builtin_bit_cast(__m256i, order)));
}

}  // namespace weft::detail::avx2
WEFT_END_TARGET

WEFT_BEGIN_AVX512
namespace weft::detail::avx512 {

WEFT_INLINE void store_low_bytes(std::byte* to, IntVec v) {
  using Bytes = std::int8_t __attribute__((vector_size(16)));
  const Bytes bytes = __builtin_convertvector(v, Bytes);
  std::memcpy(to, &bytes, sizeof bytes);
}

/// `count` bytes, below 64, and zeros after them.
template <class V>
WEFT_INLINE V load_masked(const std::byte* from, Index count) {
  return __builtin_bit_cast(V, _mm512_maskz_loadu_epi8((std::uint64_t{1} << count) - 1, from));
}

/// Copies `count` of 16, 32 or 64 `Bytes`, which a compiler can keep in a register.
template <Index Bytes>
WEFT_INLINE void store_masked(std::byte* to, const std::byte* from, Index count) {
  const std::uint64_t mask = (std::uint64_t{1} << count) - 1;
  if constexpr (Bytes == 16) {
    _mm_mask_storeu_epi8(to, static_cast<__mmask16>(mask), avx2::load_128(from));
  } else if constexpr (Bytes == 32) {
    _mm256_mask_storeu_epi8(to, static_cast<__mmask32>(mask), avx2::load_256(from));
  } else {
    _mm512_mask_storeu_epi8(to, mask, _mm512_loadu_si512(from));
  }
}

WEFT_INLINE Vec load_f16_lanes(const std::byte* from) {
  return _mm512_maskz_cvtph_ps(all_lanes, avx2::load_256(from));
}

WEFT_INLINE void store_f16_lanes(std::byte* to, Vec v) {
  avx2::store_f16_lanes(to, low_half(v));
  avx2::store_f16_lanes(to + 16, high_half(v));
}

WEFT_INLINE Vec load_bf16_lanes(const std::byte* from) {
  const __m512i words = _mm512_maskz_cvtepu16_epi32(all_lanes, avx2::load_256(from));
  return as_float(__builtin_bit_cast(IntVec, words) << 16);
}

}  // namespace weft::detail::avx512
WEFT_END_TARGET
#endif

#if defined(__aarch64__)
WEFT_BEGIN_NEON
namespace weft::detail::neon {

WEFT_INLINE uint16x4_t load_64(const std::byte* from) {
  return vreinterpret_u16_u8(
      vld1_u8(static_cast<const std::uint8_t*>(static_cast<const void*>(from))));
}

WEFT_INLINE void store_low_bytes(std::byte* to, IntVec v) {
  const int16x4_t words = vmovn_s32(v);
  const std::int32_t bytes =
      vget_lane_s32(vreinterpret_s32_s8(vmovn_s16(vcombine_s16(words, words))), 0);
  std::memcpy(to, &bytes, sizeof bytes);
}

WEFT_INLINE Vec load_f16_lanes(const std::byte* from) {
  return vcvt_f32_f16(vreinterpret_f16_u16(load_64(from)));
}

WEFT_INLINE void store_f16_lanes(std::byte* to, Vec v) {
  const float16x4_t halves = vcvt_f16_f32(v);
  std::memcpy(to, &halves, sizeof halves);
}

WEFT_INLINE Vec load_bf16_lanes(const std::byte* from) {
  return vreinterpretq_f32_u32(vshll_n_u16(load_64(from), 16));
}

}  // namespace weft::detail::neon
WEFT_END_TARGET
#elif WEFT_NEON
namespace weft::detail::neon {
using portable::load_bf16_lanes;
using portable::load_f16_lanes;
using portable::store_f16_lanes;
using portable::store_low_bytes;
}  // namespace weft::detail::neon
#endif
