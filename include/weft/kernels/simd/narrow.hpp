// The vector operations on narrow elements: bytes, 16-bit integers, float16 and bfloat16.
//
// Narrow elements are mostly a storage format. A load widens them into the lanes of an IntVec, a
// ShortVec or a Vec, and a store narrows them again. The one arithmetic operation here is the dot
// product of *pairs*: a ShortVec then holds two 16-bit numbers for each lane of an IntVec, so one
// instruction does two multiplications for each 32-bit sum. Where the two numbers lie is up to the
// instruction set (side by side on x86, and in the two halves of the vector elsewhere), so a kernel
// gets its pairs only from `make_pairs` and `load_u8_pairs`.
//
// The namespace `portable` states the contract that the other instruction sets keep, and narrow.inl
// builds the partial loads and stores on it. Pointers need no alignment. simd.hpp does not include
// this file, so that float32 kernels need not compile it.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>

#include "weft/core/half.hpp"
#include "weft/kernels/simd.hpp"

namespace weft::detail {

/// Sixteen bytes, as a vector that every CPU has.
using Bytes16 = std::uint8_t __attribute__((vector_size(16)));

namespace portable {

/// Loads `lanes` unsigned bytes, each into a lane of its own.
WEFT_INLINE IntVec load_u8(const void* from) {
  const auto* bytes = static_cast<const std::uint8_t*>(from);
  return IntVec{bytes[0], bytes[1], bytes[2], bytes[3]};
}

/// Stores the low byte of each lane.
WEFT_INLINE void store_u8(void* to, IntVec v) {
  WEFT_UNROLL
  for (int i = 0; i < lanes; ++i) static_cast<std::byte*>(to)[i] = static_cast<std::byte>(v[i]);
}

/// Pairs each lane of `a` with the same lane of `b`. The values must fit 16 bits.
WEFT_INLINE ShortVec make_pairs(IntVec a, IntVec b) {
  return __builtin_convertvector(__builtin_shufflevector(a, b, 0, 1, 2, 3, 4, 5, 6, 7), ShortVec);
}

/// The same as `make_pairs(load_u8(a), load_u8(b))`, in fewer instructions.
WEFT_INLINE ShortVec load_u8_pairs(const std::uint8_t* a, const std::uint8_t* b) {
  return ShortVec{a[0], a[1], a[2], a[3], b[0], b[1], b[2], b[3]};
}

/// Loads `2 * lanes` unsigned bytes into 16-bit lanes, in their order.
WEFT_INLINE ShortVec load_u8_shorts(const void* from) {
  const auto* bytes = static_cast<const std::uint8_t*>(from);
  return load_u8_pairs(bytes, bytes + lanes);
}

/// Adds the dot product of each lane's pairs to `sum`, modulo 2^32.
WEFT_INLINE IntVec dot_pairs(IntVec sum, ShortVec a, ShortVec b) {
  WEFT_UNROLL
  for (int i = 0; i < lanes; ++i) {
    const auto product = static_cast<std::uint32_t>(a[i] * b[i] + a[i + 4] * b[i + 4]);
    sum[i] = static_cast<std::int32_t>(static_cast<std::uint32_t>(sum[i]) + product);
  }
  return sum;
}

/// The same, with the one pair `a[0]`, `a[1]` in every lane.
WEFT_INLINE IntVec dot_pairs(IntVec sum, const std::int16_t* a, ShortVec b) {
  return dot_pairs(sum, ShortVec{a[0], a[0], a[0], a[0], a[1], a[1], a[1], a[1]}, b);
}

/// Loads `lanes` values of Float16.
inline Vec load_f16(const void* from) {
  std::array<Float16, lanes> halves{};
  std::memcpy(halves.data(), from, sizeof halves);
  return Vec{static_cast<float>(halves[0]), static_cast<float>(halves[1]),
             static_cast<float>(halves[2]), static_cast<float>(halves[3])};
}

/// Stores `lanes` values of Float16, rounded to the nearest, ties to even.
inline void store_f16(void* to, Vec v) {
  store_as(to, std::array{Float16(v[0]), Float16(v[1]), Float16(v[2]), Float16(v[3])});
}

/// Loads `lanes` values of BFloat16, each of which is the upper half of a float.
WEFT_INLINE Vec load_bf16(const void* from) {
  using Halves = std::uint16_t __attribute__((vector_size(8)));
  return as_float(__builtin_convertvector(load_as<Halves>(from), IntVec) << 16);
}

}  // namespace portable
}  // namespace weft::detail

#if WEFT_X86
WEFT_BEGIN_AVX2
namespace weft::detail::avx2 {

WEFT_INLINE IntVec load_u8(const void* from) {
  return IntVec(_mm256_cvtepu8_epi32(_mm_loadu_si64(from)));
}

WEFT_INLINE void store_u8(void* to, IntVec v) {
  const __m256i quads = _mm256_shuffle_epi8(__m256i(v), _mm256_set1_epi32(0x0c080400));
  _mm_storeu_si64(
      to, _mm_unpacklo_epi32(_mm256_castsi256_si128(quads), _mm256_extracti128_si256(quads, 1)));
}

WEFT_INLINE ShortVec make_pairs(IntVec a, IntVec b) { return ShortVec((a & 0xffff) | (b << 16)); }

WEFT_INLINE ShortVec load_u8_pairs(const std::uint8_t* a, const std::uint8_t* b) {
  return ShortVec(_mm256_cvtepu8_epi16(_mm_unpacklo_epi8(_mm_loadu_si64(a), _mm_loadu_si64(b))));
}

WEFT_INLINE ShortVec load_u8_shorts(const void* from) {
  return ShortVec(_mm256_cvtepu8_epi16(load_as<__m128i>(from)));
}

/// The dot products alone. Only x86 has this, and its GEMM kernels call it to avoid the barrier
/// below, for which g++ 12 would add register moves to their inner loops.
WEFT_INLINE WordVec multiply_pairs(ShortVec a, ShortVec b) {
  return WordVec(_mm256_madd_epi16(__m256i(a), __m256i(b)));
}

WEFT_INLINE IntVec dot_pairs(IntVec sum, ShortVec a, ShortVec b) {
  auto result = __m256i(WordVec(sum) + multiply_pairs(a, b));
  // Without this barrier, g++ does all the products of an unrolled loop first, and spills them.
  asm("" : "+x"(result));
  return IntVec(result);
}

WEFT_INLINE IntVec dot_pairs(IntVec sum, const std::int16_t* a, ShortVec b) {
  return dot_pairs(sum, ShortVec(_mm256_set1_epi32(load_as<std::int32_t>(a))), b);
}

WEFT_INLINE Vec load_f16(const void* from) { return _mm256_cvtph_ps(load_as<__m128i>(from)); }

WEFT_INLINE void store_f16(void* to, Vec v) {
  store_as(to, _mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT));
}

WEFT_INLINE Vec load_bf16(const void* from) {
  // The shuffle moves each two bytes to the top of a lane. An index of 0x80 gives a zero byte.
  const IntVec order = IntVec{0, 1, 2, 3, 4, 5, 6, 7} * 0x02020000 + 0x01008080;
  return Vec(
      _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load_as<__m128i>(from)), __m256i(order)));
}

}  // namespace weft::detail::avx2
WEFT_END_TARGET

WEFT_BEGIN_AVX512
namespace weft::detail::avx512 {

WEFT_INLINE IntVec load_u8(const void* from) {
  return IntVec(_mm512_maskz_cvtepu8_epi32(all_lanes, load_as<__m128i>(from)));
}

WEFT_INLINE void store_u8(void* to, IntVec v) { store_as(to, __builtin_convertvector(v, Bytes16)); }

WEFT_INLINE ShortVec make_pairs(IntVec a, IntVec b) { return ShortVec((a & 0xffff) | (b << 16)); }

WEFT_INLINE ShortVec load_u8_pairs(const std::uint8_t* a, const std::uint8_t* b) {
  return ShortVec(load_u8(a) | (load_u8(b) << 16));
}

WEFT_INLINE ShortVec load_u8_shorts(const void* from) {
  return ShortVec(_mm512_cvtepu8_epi16(load_as<__m256i>(from)));
}

WEFT_INLINE WordVec multiply_pairs(ShortVec a, ShortVec b) {
  return WordVec(_mm512_madd_epi16(__m512i(a), __m512i(b)));
}

WEFT_INLINE IntVec dot_pairs(IntVec sum, ShortVec a, ShortVec b) {
  return IntVec(WordVec(sum) + multiply_pairs(a, b));
}

WEFT_INLINE IntVec dot_pairs(IntVec sum, const std::int16_t* a, ShortVec b) {
  return dot_pairs(sum, ShortVec(_mm512_set1_epi32(load_as<std::int32_t>(a))), b);
}

WEFT_INLINE Vec load_f16(const void* from) {
  return _mm512_maskz_cvtph_ps(all_lanes, load_as<__m256i>(from));
}

WEFT_INLINE void store_f16(void* to, Vec v) {
  avx2::store_f16(to, low_half(v));
  avx2::store_f16(static_cast<std::byte*>(to) + 16, high_half(v));
}

WEFT_INLINE Vec load_bf16(const void* from) {
  return as_float(IntVec(_mm512_maskz_cvtepu16_epi32(all_lanes, load_as<__m256i>(from))) << 16);
}

// Only AVX-512 can mask single bytes. Bodies call these two under `if constexpr`.

/// Loads `count` bytes, fewer than 64, and fills the rest of the vector with zeros.
template <class V>
WEFT_INLINE V load_masked(const void* from, Index count) {
  return V(_mm512_maskz_loadu_epi8((std::uint64_t{1} << count) - 1, from));
}

/// Copies the first `count` of the `Bytes` bytes at `from`. `Bytes` is 16, 32 or 64.
template <Index Bytes>
WEFT_INLINE void store_masked(void* to, const void* from, Index count) {
  const std::uint64_t mask = (std::uint64_t{1} << count) - 1;
  if constexpr (Bytes == 16) {
    _mm_mask_storeu_epi8(to, static_cast<__mmask16>(mask), load_as<__m128i>(from));
  } else if constexpr (Bytes == 32) {
    _mm256_mask_storeu_epi8(to, static_cast<__mmask32>(mask), load_as<__m256i>(from));
  } else {
    _mm512_mask_storeu_epi8(to, mask, _mm512_loadu_si512(from));
  }
}

}  // namespace weft::detail::avx512
WEFT_END_TARGET
#endif

#if WEFT_NEON
WEFT_BEGIN_NEON
namespace weft::detail::neon {

/// Loads four bytes into both halves of a 64-bit vector.
WEFT_INLINE uint32x2_t load_word(const void* from) {
  return vdup_n_u32(load_as<std::uint32_t>(from));
}

WEFT_INLINE ShortVec widened(uint8x8_t bytes) { return vreinterpretq_s16_u16(vmovl_u8(bytes)); }

WEFT_INLINE IntVec load_u8(const void* from) {
  return vmovl_s16(vget_low_s16(widened(vreinterpret_u8_u32(load_word(from)))));
}

WEFT_INLINE ShortVec make_pairs(IntVec a, IntVec b) {
  return vcombine_s16(vmovn_s32(a), vmovn_s32(b));
}

WEFT_INLINE void store_u8(void* to, IntVec v) {
  store_as(to, vget_lane_s32(vreinterpret_s32_s8(vmovn_s16(make_pairs(v, v))), 0));
}

WEFT_INLINE ShortVec load_u8_pairs(const std::uint8_t* a, const std::uint8_t* b) {
  return widened(vreinterpret_u8_u32(vext_u32(load_word(a), load_word(b), 1)));
}

WEFT_INLINE ShortVec load_u8_shorts(const void* from) { return widened(load_as<uint8x8_t>(from)); }

WEFT_INLINE IntVec dot_pairs(IntVec sum, ShortVec a, ShortVec b) {
  sum = vmlal_s16(sum, vget_low_s16(a), vget_low_s16(b));
  return vmlal_s16(sum, vget_high_s16(a), vget_high_s16(b));
}

WEFT_INLINE IntVec dot_pairs(IntVec sum, const std::int16_t* a, ShortVec b) {
  const int16x4_t pair = vreinterpret_s16_u32(load_word(a));
  return vmlal_lane_s16(vmlal_lane_s16(sum, vget_low_s16(b), pair, 0), vget_high_s16(b), pair, 1);
}

#if defined(__aarch64__)
WEFT_INLINE Vec load_f16(const void* from) { return vcvt_f32_f16(load_as<float16x4_t>(from)); }
WEFT_INLINE void store_f16(void* to, Vec v) { store_as(to, vcvt_f16_f32(v)); }
#else
using portable::load_f16;
using portable::store_f16;
#endif

WEFT_INLINE Vec load_bf16(const void* from) {
  return vreinterpretq_f32_u32(vshll_n_u16(load_as<uint16x4_t>(from), 16));
}

}  // namespace weft::detail::neon
WEFT_END_TARGET
#endif

#define WEFT_ISA_BODY "weft/kernels/simd/narrow.inl"
#include "weft/kernels/simd/for_each_isa.inl"
