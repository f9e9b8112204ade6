// The products of bytes for x86-64.
//
// Without VNNI the usual instruction is vpmaddubsw, which saturates: 255 x 127 twice comes out as
// 32767. These kernels use it only for weights that packing has found too small for that.
#pragma once

#include "weft/kernels/gemm/narrow/int8_kernel.hpp"

#if WEFT_X86

/// An intrinsic on registers of that type, for vectors of words.
#define WEFT_ON_WORDS(intrinsic, Register, a, b) \
  __builtin_bit_cast(WordVec,                    \
                     intrinsic(__builtin_bit_cast(Register, a), __builtin_bit_cast(Register, b)))

WEFT_BEGIN_AVX2
namespace weft::detail::avx2::int8 {

WEFT_INLINE __m256i widen_unsigned(const std::byte* from) {
  return _mm256_cvtepu8_epi16(load_128(from));
}

WEFT_INLINE WordVec widen_signed(const std::byte* from) {
  return __builtin_bit_cast(WordVec, _mm256_cvtepi8_epi16(load_128(from)));
}

WEFT_INLINE WordVec multiply_words(WordVec a, WordVec b) {
  return WEFT_ON_WORDS(_mm256_madd_epi16, __m256i, a, b);
}

WEFT_INLINE WordVec multiply_bytes_saturating(WordVec a, WordVec b) {
  return WEFT_ON_WORDS(_mm256_maddubs_epi16, __m256i, a, b);
}

#include "weft/kernels/gemm/narrow/int8_pairs.inl"

}  // namespace weft::detail::avx2::int8
WEFT_END_TARGET

WEFT_BEGIN_AVX512
namespace weft::detail::avx512::int8 {

WEFT_INLINE WordVec widen_signed(const std::byte* from) {
  return __builtin_bit_cast(WordVec, _mm512_cvtepi8_epi16(avx2::load_256(from)));
}

WEFT_INLINE WordVec multiply_words(WordVec a, WordVec b) {
  return WEFT_ON_WORDS(_mm512_madd_epi16, __m512i, a, b);
}

WEFT_INLINE WordVec multiply_bytes_saturating(WordVec a, WordVec b) {
  return WEFT_ON_WORDS(_mm512_maddubs_epi16, __m512i, a, b);
}

#include "weft/kernels/gemm/narrow/int8_pairs.inl"

}  // namespace weft::detail::avx512::int8
WEFT_END_TARGET

WEFT_BEGIN_AVX_VNNI
namespace weft::detail::avx2::vnni {

struct Dot : int8::ByteDot<4> {
  static constexpr std::string_view name = "int8 vpdpbusd";
  static constexpr Isa isa = Isa::avx_vnni;
  static constexpr Index speed = 64;

  WEFT_INLINE static Sum add(Sum sum, WordVec a, WordVec b, Index /*r*/) {
    return __builtin_bit_cast(Sum, _mm256_dpbusd_avx_epi32(__builtin_bit_cast(__m256i, sum),
                                                           __builtin_bit_cast(__m256i, a),
                                                           __builtin_bit_cast(__m256i, b)));
  }
};

#include "weft/kernels/gemm/narrow/tile.inl"

}  // namespace weft::detail::avx2::vnni
WEFT_END_TARGET

WEFT_BEGIN_AVX512_VNNI
namespace weft::detail::avx512::vnni {

struct Dot : int8::ByteDot<4> {
  static constexpr std::string_view name = "int8 vpdpbusd";
  static constexpr Isa isa = Isa::avx512_vnni;
  static constexpr Index speed = 128;

  WEFT_INLINE static Sum add(Sum sum, WordVec a, WordVec b, Index /*r*/) {
    return __builtin_bit_cast(
        Sum, _mm512_dpbusd_epi32(__builtin_bit_cast(__m512i, sum), __builtin_bit_cast(__m512i, a),
                                 __builtin_bit_cast(__m512i, b)));
  }
};

#include "weft/kernels/gemm/narrow/tile.inl"

}  // namespace weft::detail::avx512::vnni
WEFT_END_TARGET

#undef WEFT_ON_WORDS
#endif
