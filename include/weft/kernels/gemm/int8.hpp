// The microkernels for 8-bit integers: a `Dot` for each multiplying instruction (see
// narrow/band.hpp), and the table that lists them. All are exact, modulo 2^32.
//
// A panel of B ends with the sums of its columns, so a call covers the whole depth that was packed.
// conversion.hpp states the epilogue.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "weft/kernels/gemm/narrow/int8_kernel.hpp"
#include "weft/kernels/gemm/narrow/neon_dots.hpp"

// The product of bytes for any CPU, in floats, which every vector unit multiplies well. The sums of
// one chunk stay below 2^24, so they are exact.
namespace weft::detail::portable::int8 {

WEFT_INLINE Vec load_s8_as_floats(const std::byte* from) {
  const auto value = [&](int i) { return std::int32_t{static_cast<std::int8_t>(from[i])}; };
  return to_float(IntVec{value(0), value(1), value(2), value(3)});
}

struct Dot : RowDot<Vec, 4, 2, 4, 1, 4> {
  static constexpr std::string_view name = "int8";
  static constexpr Isa isa = Isa::portable;
  static constexpr Index speed = 4;
  static constexpr Index parts = 4;
  static constexpr bool takes_signed_a = true;
  static constexpr auto stage = stage_rows<load_s8_as_floats, 1, 4>;
  static_assert(chunk_depth * 128 * 128 <= 1 << 24);

  WEFT_INLINE static float left(const std::byte* a, Index r, Index part) {
    return load_as<float>(a + r * staged_stride + 4 * part);
  }
  WEFT_INLINE static Vec right(const std::byte* b, Index v, Index part) {
    const Index byte = std::endian::native == std::endian::little ? part : 3 - part;
    const WordVec top = load_as<WordVec>(b + 16 * v) << static_cast<int>(24 - 8 * byte);
    return to_float(__builtin_bit_cast(IntVec, top) >> 24);
  }
  WEFT_INLINE static Vec add(Vec sum, float a, Vec b, Index /*r*/) { return sum + a * b; }
  WEFT_INLINE static void write(std::byte* sums, Index r, Index v, Vec sum) {
    RowDot::write(sums, r, v, as_float(to_int(sum)));
  }
};

#include "weft/kernels/gemm/narrow/tile.inl"

}  // namespace weft::detail::portable::int8

// On x86-64 without VNNI the usual instruction is vpmaddubsw, which saturates: 255 x 127 twice
// comes out as 32767. These kernels use it only for weights that packing has found too small for
// that.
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

#if defined(__aarch64__)
WEFT_BEGIN_NEON
namespace weft::detail::neon::int8 {

/// For ARMv8.0. Adding two products in 16 bits would be faster, but -128 x -128 twice overflows.
struct Dot : LaneDot<int32x4_t, int16x8_t, 2, 1, 1, 2> {
  static constexpr std::string_view name = "int8 smlal";
  static constexpr Isa isa = Isa::neon;
  static constexpr Index speed = 4;
  static constexpr bool takes_signed_a = false;
  static constexpr auto stage = stage_interleaved<load_u8_shorts, 1, 2, std::uint16_t>;

  WEFT_INLINE static int16x4_t right(const std::byte* b, Index v, Index /*part*/) {
    const int16x8_t columns = vmovl_s8(load_as<int8x8_t>(b));
    return v == 0 ? vget_low_s16(columns) : vget_high_s16(columns);
  }
  WEFT_INLINE static Sum add(Sum sum, int16x8_t a, int16x4_t b, Index r) {
    return WEFT_BY_LANE_OF_8(r, vmlal_laneq_s16, sum, b, a);
  }
};

#include "weft/kernels/gemm/narrow/tile.inl"

}  // namespace weft::detail::neon::int8
WEFT_END_TARGET

WEFT_BEGIN_NEON_DOT
namespace weft::detail::neon::dot {

struct Dot : LaneDot<int32x4_t, int8x16_t, 3, 4, 1, 1> {
  static constexpr std::string_view name = "int8 sdot";
  static constexpr Isa isa = Isa::neon_dot;
  static constexpr Index speed = 32;
  static constexpr bool takes_signed_a = true;
  static constexpr auto stage = stage_interleaved<load_as<Bytes16>, 1, 1, std::uint32_t>;

  WEFT_INLINE static Sum add(Sum sum, int8x16_t a, int8x16_t b, Index r) {
    return WEFT_BY_LANE_OF_4(0, r, vdotq_laneq_s32, sum, b, a);
  }
};

#include "weft/kernels/gemm/narrow/tile.inl"

}  // namespace weft::detail::neon::dot
WEFT_END_TARGET

WEFT_BEGIN_NEON_I8MM
namespace weft::detail::neon::i8mm {

struct Dot : MatrixDot<int32x4_t, 1> {
  static constexpr std::string_view name = "int8 smmla";
  static constexpr Isa isa = Isa::neon_i8mm;
  static constexpr Index speed = 64;
  static constexpr bool takes_signed_a = true;

  WEFT_INLINE static Sum add(Sum sum, Bytes16 a, Bytes16 b, Index /*r*/) {
    return vmmlaq_s32(sum, int8x16_t(a), int8x16_t(b));
  }
};

#include "weft/kernels/gemm/narrow/tile.inl"

}  // namespace weft::detail::neon::i8mm
WEFT_END_TARGET
#endif

namespace weft::detail {

template <class T>
concept ByteInteger = std::same_as<T, std::int8_t> || std::same_as<T, std::uint8_t>;

template <ByteInteger A, ByteInteger B>
struct GemmKernels<A, B> {
  using Sum =
      std::conditional_t<std::is_signed_v<A> || std::is_signed_v<B>, std::int32_t, std::uint32_t>;

  template <class Dot>
  static constexpr const GemmKernel* with = &gemm_kernel_of<ByteKernel<A, B, Dot>>;

  static constexpr std::array all = {
#if WEFT_X86
      with<avx512::vnni::Tiled<avx512::vnni::Dot>>,     with<avx2::vnni::Tiled<avx2::vnni::Dot>>,
      with<avx512::int8::Tiled<avx512::int8::Dot>>,     with<avx2::int8::Tiled<avx2::int8::Dot>>,
#elif defined(__aarch64__)
      with<neon::i8mm::Tiled<neon::i8mm::Dot>>,
      with<neon::dot::Tiled<neon::dot::Dot>>,
      with<neon::int8::Tiled<neon::int8::Dot>>,
#endif
      with<portable::int8::Tiled<portable::int8::Dot>>,
  };
};

}  // namespace weft::detail
