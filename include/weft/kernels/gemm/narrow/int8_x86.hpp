// The products of bytes for x86-64.
//
// Without VNNI the usual instruction is vpmaddubsw, which saturates: 255 x 127 twice comes out as
// 32767. These kernels use it only for weights that packing has found too small for that.
#pragma once

#include "weft/kernels/gemm/narrow/int8_kernel.hpp"

#if WEFT_X86

WEFT_BEGIN_AVX2
namespace weft::detail::avx2::int8 {

WEFT_INLINE WordVec load_s8_shorts(const std::byte* from) {
  return WordVec(_mm256_cvtepi8_epi16(load_as<__m128i>(from)));
}

WEFT_INLINE ShortVec multiply_bytes_saturating(WordVec a, WordVec b) {
  return ShortVec(_mm256_maddubs_epi16(__m256i(a), __m256i(b)));
}

#include "weft/kernels/gemm/narrow/int8_pairs.inl"

}  // namespace weft::detail::avx2::int8
WEFT_END_TARGET

WEFT_BEGIN_AVX512
namespace weft::detail::avx512::int8 {

WEFT_INLINE WordVec load_s8_shorts(const std::byte* from) {
  return WordVec(_mm512_cvtepi8_epi16(load_as<__m256i>(from)));
}

WEFT_INLINE ShortVec multiply_bytes_saturating(WordVec a, WordVec b) {
  return ShortVec(_mm512_maddubs_epi16(__m512i(a), __m512i(b)));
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
    return Sum(_mm256_dpbusd_avx_epi32(__m256i(sum), __m256i(a), __m256i(b)));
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
    return Sum(_mm512_dpbusd_epi32(__m512i(sum), __m512i(a), __m512i(b)));
  }
};

#include "weft/kernels/gemm/narrow/tile.inl"

}  // namespace weft::detail::avx512::vnni
WEFT_END_TARGET

#endif
