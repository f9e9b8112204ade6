// The products of bytes for AArch64.
#pragma once

#include "weft/kernels/gemm/narrow/int8_kernel.hpp"
#include "weft/kernels/gemm/narrow/neon_dots.hpp"

#if defined(__aarch64__)
WEFT_BEGIN_NEON
namespace weft::detail::neon::int8 {

/// For ARMv8.0. Adding two products in 16 bits would be faster, but -128 x -128 twice overflows.
struct Dot : LaneDot<int32x4_t, 8, 2, 1, 1, 2> {
  static constexpr std::string_view name = "int8 smlal";
  static constexpr Isa isa = Isa::neon;
  static constexpr Index speed = 4;
  static constexpr bool takes_signed_a = false;
  static constexpr auto run = multiply_bytes;
  static constexpr auto stage = stage_interleaved<load_u8_shorts, 1, 2, 2>;

  WEFT_INLINE static int16x8_t left(const std::byte* a, Index /*r*/, Index /*part*/) {
    return load_as<int16x8_t>(a);
  }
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

struct Dot : LaneDot<int32x4_t, 8, 3, 4, 1, 1> {
  static constexpr std::string_view name = "int8 sdot";
  static constexpr Isa isa = Isa::neon_dot;
  static constexpr Index speed = 32;
  static constexpr bool takes_signed_a = true;
  static constexpr auto run = multiply_bytes;
  static constexpr auto stage = stage_interleaved<load_as<Bytes16>, 1, 1, 4>;

  WEFT_INLINE static int8x16_t left(const std::byte* a, Index r, Index /*part*/) {
    return load_as<int8x16_t>(a + r / 4 * 16);
  }
  WEFT_INLINE static int8x16_t right(const std::byte* b, Index v, Index /*part*/) {
    return load_as<int8x16_t>(b + 16 * v);
  }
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
  static constexpr auto run = multiply_bytes;

  WEFT_INLINE static Sum add(Sum sum, Bytes16 a, Bytes16 b, Index /*r*/) {
    return vmmlaq_s32(sum, int8x16_t(a), int8x16_t(b));
  }
};

#include "weft/kernels/gemm/narrow/tile.inl"

}  // namespace weft::detail::neon::i8mm
WEFT_END_TARGET
#endif
