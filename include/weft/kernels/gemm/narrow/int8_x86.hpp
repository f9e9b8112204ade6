// The products of bytes for x86-64.
//
// Without VNNI the usual instruction is vpmaddubsw, which saturates: 255 x 127 twice comes out as
// 32767. These kernels widen to 16 bits and use vpmaddwd, which is exact.
#pragma once

#include "weft/kernels/gemm/narrow/int8_kernel.hpp"

#if WEFT_X86
WEFT_BEGIN_AVX2
namespace weft::detail::avx2::int8 {

WEFT_INLINE __m256i widen_unsigned(const std::byte* from) {
  return _mm256_cvtepu8_epi16(load_128(from));
}

template <Index Group, Index StagedSize>
struct Base : RowDot<WordVec, 6, 2, Group, 1, StagedSize> {
  static constexpr bool takes_signed_a = false;
  static constexpr auto run = multiply_bytes;

  WEFT_INLINE static __m256i left(const std::byte* a, Index r, Index /*part*/) {
    return _mm256_set1_epi32(load_as<std::int32_t>(a + r * staged_stride));
  }
};

struct Dot : Base<2, 2> {
  static constexpr std::string_view name = "int8 vpmaddwd";
  static constexpr Isa isa = Isa::avx2;
  static constexpr Index speed = 24;
  static constexpr auto stage = stage_rows<widen_unsigned, 1, 2>;

  WEFT_INLINE static __m256i right(const std::byte* b, Index v, Index /*part*/) {
    return _mm256_cvtepi8_epi16(load_128(b + 16 * v));
  }
  WEFT_INLINE static Sum add(Sum sum, __m256i a, __m256i b, Index /*r*/) {
    return sum + __builtin_bit_cast(Sum, _mm256_madd_epi16(a, b));
  }
};

#include "weft/kernels/gemm/narrow/tile.inl"

}  // namespace weft::detail::avx2::int8
WEFT_END_TARGET

WEFT_BEGIN_AVX_VNNI
namespace weft::detail::avx2::vnni {

struct Dot : int8::Base<4, 1> {
  static constexpr std::string_view name = "int8 vpdpbusd";
  static constexpr Isa isa = Isa::avx_vnni;
  static constexpr Index speed = 64;

  WEFT_INLINE static __m256i right(const std::byte* b, Index v, Index /*part*/) {
    return load_256(b + 32 * v);
  }
  WEFT_INLINE static Sum add(Sum sum, __m256i a, __m256i b, Index /*r*/) {
    return __builtin_bit_cast(Sum, _mm256_dpbusd_avx_epi32(__builtin_bit_cast(__m256i, sum), a, b));
  }
};

#include "weft/kernels/gemm/narrow/tile.inl"

}  // namespace weft::detail::avx2::vnni
WEFT_END_TARGET

WEFT_BEGIN_AVX512
namespace weft::detail::avx512::int8 {

template <Index Group, Index StagedSize>
struct Base : RowDot<WordVec, 8, 2, Group, 1, StagedSize> {
  static constexpr bool takes_signed_a = false;
  static constexpr auto run = multiply_bytes;

  WEFT_INLINE static __m512i left(const std::byte* a, Index r, Index /*part*/) {
    return _mm512_set1_epi32(load_as<std::int32_t>(a + r * staged_stride));
  }
};

struct Dot : Base<2, 2> {
  static constexpr std::string_view name = "int8 vpmaddwd";
  static constexpr Isa isa = Isa::avx512;
  static constexpr Index speed = 32;
  static constexpr auto stage = avx2::int8::Dot::stage;

  WEFT_INLINE static __m512i right(const std::byte* b, Index v, Index /*part*/) {
    return _mm512_cvtepi8_epi16(avx2::load_256(b + 32 * v));
  }
  WEFT_INLINE static Sum add(Sum sum, __m512i a, __m512i b, Index /*r*/) {
    return sum + __builtin_bit_cast(Sum, _mm512_madd_epi16(a, b));
  }
};

#include "weft/kernels/gemm/narrow/tile.inl"

}  // namespace weft::detail::avx512::int8
WEFT_END_TARGET

WEFT_BEGIN_AVX512_VNNI
namespace weft::detail::avx512::vnni {

struct Dot : int8::Base<4, 1> {
  static constexpr std::string_view name = "int8 vpdpbusd";
  static constexpr Isa isa = Isa::avx512_vnni;
  static constexpr Index speed = 128;

  WEFT_INLINE static __m512i right(const std::byte* b, Index v, Index /*part*/) {
    return _mm512_loadu_si512(b + 64 * v);
  }
  WEFT_INLINE static Sum add(Sum sum, __m512i a, __m512i b, Index /*r*/) {
    return __builtin_bit_cast(Sum, _mm512_dpbusd_epi32(__builtin_bit_cast(__m512i, sum), a, b));
  }
};

#include "weft/kernels/gemm/narrow/tile.inl"

}  // namespace weft::detail::avx512::vnni
WEFT_END_TARGET
#endif
