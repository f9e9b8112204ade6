// What 8-bit kernels need beyond those of GEMM: bytes into lanes, and 16-bit dot products.
//
// A ShortVec of pairs holds two numbers for each lane of an IntVec. Where they lie is up to the
// instruction set: side by side on x86, and in the two halves elsewhere.
#pragma once

#include <algorithm>
#include <bit>

#include "weft/kernels/gemm/narrow/common.hpp"

namespace weft::detail {

/// A byte q stands for `scale * (q - zero)`.
struct Coding {
  float scale = 1;
  std::int32_t zero = 0;
  bool is_signed = false;

  /// Kernels read all bytes as unsigned, after an exclusive or with this.
  [[nodiscard]] constexpr std::int32_t flip() const noexcept { return is_signed ? 128 : 0; }
};

/// How sums become results, as in the epilogue of an 8-bit GEMM. The activation is none or a clamp.
struct SumEpilogue {
  Conversion conversion{};
  const std::int32_t* bias = nullptr;
  Activation activation{};
};

namespace portable {

using ShortVec = std::int16_t __attribute__((vector_size(16)));

/// `lanes` bytes, each in a lane of its own.
WEFT_INLINE IntVec load_bytes(const std::uint8_t* p) { return IntVec{p[0], p[1], p[2], p[3]}; }

WEFT_INLINE ShortVec load_pairs(const std::uint8_t* a, const std::uint8_t* b) {
  return ShortVec{a[0], a[1], a[2], a[3], b[0], b[1], b[2], b[3]};
}

WEFT_INLINE ShortVec load_shorts(const std::uint8_t* from) { return load_pairs(from, from + 4); }

WEFT_INLINE ShortVec make_pairs(IntVec a, IntVec b) {
  return __builtin_convertvector(__builtin_shufflevector(a, b, 0, 1, 2, 3, 4, 5, 6, 7), ShortVec);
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

/// The same with the one pair at `a` for all lanes.
WEFT_INLINE IntVec dot_pairs(IntVec sum, const std::int16_t* a, ShortVec b) {
  return dot_pairs(sum, ShortVec{a[0], a[0], a[0], a[0], a[1], a[1], a[1], a[1]}, b);
}

}  // namespace portable
}  // namespace weft::detail

#if WEFT_X86
WEFT_BEGIN_AVX2
namespace weft::detail::avx2 {

using ShortVec = std::int16_t __attribute__((vector_size(32)));

WEFT_INLINE __m128i load_xmm(const void* from) {
  return _mm_loadu_si128(static_cast<const __m128i*>(from));
}

WEFT_INLINE IntVec load_bytes(const std::uint8_t* from) {
  return IntVec(_mm256_cvtepu8_epi32(_mm_loadu_si64(from)));
}

WEFT_INLINE ShortVec load_pairs(const std::uint8_t* a, const std::uint8_t* b) {
  return ShortVec(_mm256_cvtepu8_epi16(_mm_unpacklo_epi8(_mm_loadu_si64(a), _mm_loadu_si64(b))));
}

WEFT_INLINE ShortVec load_shorts(const std::uint8_t* from) {
  return ShortVec(_mm256_cvtepu8_epi16(load_xmm(from)));
}

WEFT_INLINE ShortVec make_pairs(IntVec a, IntVec b) { return ShortVec((a & 0xffff) | (b << 16)); }

WEFT_INLINE IntVec dot_pairs(IntVec sum, ShortVec a, ShortVec b) {
  __m256i result = _mm256_add_epi32(__m256i(sum), _mm256_madd_epi16(__m256i(a), __m256i(b)));
  asm("" : "+x"(result));  // or g++ does all products of a loop first, and spills them
  return IntVec(result);
}

WEFT_INLINE IntVec dot_pairs(IntVec sum, const std::int16_t* a, ShortVec b) {
  std::int32_t pair = 0;
  std::memcpy(&pair, a, sizeof pair);
  return dot_pairs(sum, ShortVec(_mm256_set1_epi32(pair)), b);
}

}  // namespace weft::detail::avx2
WEFT_END_TARGET

WEFT_BEGIN_AVX512
namespace weft::detail::avx512 {

using ShortVec = std::int16_t __attribute__((vector_size(64)));

WEFT_INLINE IntVec load_bytes(const std::uint8_t* from) {
  return IntVec(_mm512_maskz_cvtepu8_epi32(all_lanes, avx2::load_xmm(from)));
}

WEFT_INLINE ShortVec make_pairs(IntVec a, IntVec b) { return ShortVec((a & 0xffff) | (b << 16)); }

WEFT_INLINE ShortVec load_pairs(const std::uint8_t* a, const std::uint8_t* b) {
  return ShortVec(load_bytes(a) | (load_bytes(b) << 16));
}

WEFT_INLINE ShortVec load_shorts(const std::uint8_t* from) {
  __m256i bytes;
  std::memcpy(&bytes, from, sizeof bytes);
  return ShortVec(_mm512_cvtepu8_epi16(bytes));
}

WEFT_INLINE IntVec dot_pairs(IntVec sum, ShortVec a, ShortVec b) {
  return IntVec(_mm512_add_epi32(__m512i(sum), _mm512_madd_epi16(__m512i(a), __m512i(b))));
}

WEFT_INLINE IntVec dot_pairs(IntVec sum, const std::int16_t* a, ShortVec b) {
  std::int32_t pair = 0;
  std::memcpy(&pair, a, sizeof pair);
  return dot_pairs(sum, ShortVec(_mm512_set1_epi32(pair)), b);
}

}  // namespace weft::detail::avx512
WEFT_END_TARGET
#endif

#if WEFT_NEON
WEFT_BEGIN_NEON
namespace weft::detail::neon {

using ShortVec = int16x8_t;

/// In both halves.
WEFT_INLINE uint32x2_t load_word(const void* from) {
  std::uint32_t word = 0;
  std::memcpy(&word, from, sizeof word);
  return vdup_n_u32(word);
}

WEFT_INLINE ShortVec widened(uint8x8_t bytes) { return vreinterpretq_s16_u16(vmovl_u8(bytes)); }

WEFT_INLINE IntVec load_bytes(const std::uint8_t* from) {
  return vmovl_s16(vget_low_s16(widened(vreinterpret_u8_u32(load_word(from)))));
}

WEFT_INLINE ShortVec make_pairs(IntVec a, IntVec b) {
  return vcombine_s16(vmovn_s32(a), vmovn_s32(b));
}

WEFT_INLINE ShortVec load_pairs(const std::uint8_t* a, const std::uint8_t* b) {
  return widened(vreinterpret_u8_u32(vext_u32(load_word(a), load_word(b), 1)));
}

WEFT_INLINE ShortVec load_shorts(const std::uint8_t* from) { return widened(vld1_u8(from)); }

WEFT_INLINE IntVec dot_pairs(IntVec sum, ShortVec a, ShortVec b) {
  sum = vmlal_s16(sum, vget_low_s16(a), vget_low_s16(b));
  return vmlal_s16(sum, vget_high_s16(a), vget_high_s16(b));
}

WEFT_INLINE IntVec dot_pairs(IntVec sum, const std::int16_t* a, ShortVec b) {
  const int16x4_t pair = vreinterpret_s16_u32(load_word(a));
  return vmlal_lane_s16(vmlal_lane_s16(sum, vget_low_s16(b), pair, 0), vget_high_s16(b), pair, 1);
}

}  // namespace weft::detail::neon
WEFT_END_TARGET
#endif

#define WEFT_ISA_BODY "weft/kernels/quantized/lanes.inl"
#include "weft/kernels/simd/for_each_isa.inl"
