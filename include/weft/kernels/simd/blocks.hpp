// Moves between sixteen bytes and the vectors that hold them as 32-bit numbers.
//
// A *block* is 16 elements: one load or store of bytes, and `block_vectors` vectors of floats or
// sums. Widening or narrowing a whole block takes a third of the instructions that its vectors
// would take one by one. The namespace `portable` states the contract.
#pragma once

#include "weft/kernels/simd/narrow.hpp"

namespace weft::detail {

inline constexpr Index block_size = 16;

using SignedBytes16 = std::int8_t __attribute__((vector_size(16)));

/// Loads `count` bytes, at most a block, and zero into the others.
WEFT_INLINE Bytes16 load_bytes(const void* from, Index count) {
  using Halves = std::uint64_t __attribute__((vector_size(16)));
  static_assert(std::endian::native == std::endian::little);
  if (count == block_size) return portable::load_as<Bytes16>(from);
  const auto* const bytes = static_cast<const std::uint8_t*>(from);
  std::uint64_t rest = 0;
  for (Index i = count; i % 8 != 0; --i) rest = rest << 8 | bytes[i - 1];
  return Bytes16(count < 8 ? Halves{rest, 0}
                           : Halves{portable::load_as<std::uint64_t>(from), rest});
}

/// Stores the first `count` bytes.
WEFT_INLINE void store_bytes(void* to, Bytes16 block, Index count) {
  using Halves = std::uint64_t __attribute__((vector_size(16)));
  if (count == block_size) return portable::store_as(to, block);
  if (count >= 8) portable::store_as(to, Halves(block)[0]);
  std::uint64_t rest = count < 8 ? Halves(block)[0] : Halves(block)[1];
  for (Index i = count & 8; i < count; ++i, rest >>= 8)
    static_cast<std::uint8_t*>(to)[i] = static_cast<std::uint8_t>(rest);
}

namespace portable {

/// Sets a block's vectors to the unsigned bytes less `zero`, which is from 0 to 255.
WEFT_INLINE void widen_block(Bytes16 bytes, std::int32_t zero, IntVec* vectors) {
  WEFT_UNROLL
  for (int v = 0; v < 4; ++v)
    vectors[v] = IntVec{bytes[4 * v], bytes[4 * v + 1], bytes[4 * v + 2], bytes[4 * v + 3]} - zero;
}

/// Rounds a block's vectors to the nearest integers with ties to even, adds `zero`, and saturates.
/// What NaN gives depends on the instruction set.
WEFT_INLINE SignedBytes16 narrow_block(const Vec* vectors, std::int16_t zero) {
  const auto limit = [&](float bound) { return bound - static_cast<float>(zero); };
  SignedBytes16 bytes;
  WEFT_UNROLL
  for (int v = 0; v < 4; ++v) {
    const IntVec codes =
        as_int(clamp(vectors[v], limit(-128), limit(127)) + rounding_shifter) + zero;
    WEFT_UNROLL
    for (int i = 0; i < 4; ++i) bytes[4 * v + i] = static_cast<std::int8_t>(codes[i]);
  }
  return bytes;
}

}  // namespace portable
}  // namespace weft::detail

#if WEFT_X86
WEFT_BEGIN_AVX2
namespace weft::detail::avx2 {

WEFT_INLINE void widen_block(Bytes16 bytes, std::int32_t zero, IntVec* vectors) {
  vectors[0] = IntVec(_mm256_cvtepu8_epi32(__m128i(bytes))) - zero;
  vectors[1] = IntVec(_mm256_cvtepu8_epi32(_mm_srli_si128(__m128i(bytes), 8))) - zero;
}

WEFT_INLINE SignedBytes16 narrow_block(const Vec* vectors, std::int16_t zero) {
  // A float that is too large would become the lowest integer.
  const Vec limit = broadcast(1000);
  const __m256i shorts =
      _mm256_adds_epi16(_mm256_packs_epi32(_mm256_cvtps_epi32(min(limit, vectors[0])),
                                           _mm256_cvtps_epi32(min(limit, vectors[1]))),
                        _mm256_set1_epi16(zero));
  // Packing works within each half of a register, which swaps the second and the third quarter.
  constexpr int in_order = 0xd8;
  return SignedBytes16(_mm_shuffle_epi32(
      _mm_packs_epi16(_mm256_castsi256_si128(shorts), _mm256_extracti128_si256(shorts, 1)),
      in_order));
}

}  // namespace weft::detail::avx2
WEFT_END_TARGET

WEFT_BEGIN_AVX512
namespace weft::detail::avx512 {

WEFT_INLINE void widen_block(Bytes16 bytes, std::int32_t zero, IntVec* vectors) {
  vectors[0] = load_u8(&bytes) - zero;
}

WEFT_INLINE SignedBytes16 narrow_block(const Vec* vectors, std::int16_t zero) {
  const auto offset = static_cast<float>(zero);
  const IntVec codes =
      as_int(clamp(vectors[0], -128 - offset, 127 - offset) + rounding_shifter) + zero;
  return __builtin_convertvector(codes, SignedBytes16);
}

}  // namespace weft::detail::avx512
WEFT_END_TARGET
#endif

#if WEFT_NEON
WEFT_BEGIN_NEON
namespace weft::detail::neon {

WEFT_INLINE void widen_block(Bytes16 bytes, std::int32_t zero, IntVec* vectors) {
  const uint8x16_t zeros = vdupq_n_u8(static_cast<std::uint8_t>(zero));
  const auto low = ShortVec(vsubl_u8(vget_low_u8(bytes), vget_low_u8(zeros)));
  const auto high = ShortVec(vsubl_u8(vget_high_u8(bytes), vget_high_u8(zeros)));
  vectors[0] = vmovl_s16(vget_low_s16(low));
  vectors[1] = vmovl_s16(vget_high_s16(low));
  vectors[2] = vmovl_s16(vget_low_s16(high));
  vectors[3] = vmovl_s16(vget_high_s16(high));
}

WEFT_INLINE SignedBytes16 narrow_block(const Vec* vectors, std::int16_t zero) {
  const auto shorts = [&](Vec first, Vec second) __attribute__((always_inline)) {
#if defined(__aarch64__)
    const int16x8_t both =
        vqmovn_high_s32(vqmovn_s32(vcvtnq_s32_f32(first)), vcvtnq_s32_f32(second));
#else
    const int16x8_t both = vcombine_s16(vqmovn_s32(vcvtq_s32_f32(round(first))),
                                        vqmovn_s32(vcvtq_s32_f32(round(second))));
#endif
    return vqmovn_s16(vqaddq_s16(both, vdupq_n_s16(zero)));
  };
  return vcombine_s8(shorts(vectors[0], vectors[1]), shorts(vectors[2], vectors[3]));
}

}  // namespace weft::detail::neon
WEFT_END_TARGET
#endif
