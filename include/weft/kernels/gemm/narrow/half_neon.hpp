// The products of 16-bit floats for AArch64.
#pragma once

#include "weft/kernels/gemm/narrow/half_kernel.hpp"
#include "weft/kernels/gemm/narrow/neon_dots.hpp"

#if defined(__aarch64__)
WEFT_BEGIN_NEON
namespace weft::detail::neon::by_lane {

/// Widens to float32 as `widening::Dot` does, but multiplies by a lane, which saves the broadcasts.
template <class T>
struct Dot : LaneDot<Vec, 8, 3, 1, 2, 4> {
  static constexpr std::string_view name =
      std::is_same_v<T, Float16> ? "f16 widened" : "bf16 widened";
  static constexpr Isa isa = Isa::neon;
  static constexpr Index speed = 8;
  static constexpr auto run = multiply_halves;
  static constexpr auto stage = stage_interleaved<load_widened<T>, 2, 4, 4>;

  WEFT_INLINE static Vec left(const std::byte* a, Index r, Index /*part*/) {
    return load_as<Vec>(a + r / 4 * 16);
  }
  WEFT_INLINE static Vec right(const std::byte* b, Index v, Index /*part*/) {
    return load_widened<T>(b + 8 * v);
  }
  WEFT_INLINE static Vec add(Vec sum, Vec a, Vec b, Index r) {
    return WEFT_BY_LANE_OF_4(0, r, vfmaq_laneq_f32, sum, b, a);
  }
};

#include "weft/kernels/gemm/narrow/tile.inl"

}  // namespace weft::detail::neon::by_lane
WEFT_END_TARGET

WEFT_BEGIN_NEON_FP16
namespace weft::detail::neon::fp16 {

/// g++ 12 turns vfmaq_laneq_f16 into a broadcast and a product, and then runs out of registers.
template <int Lane>
WEFT_INLINE float16x8_t add_product_by_lane(float16x8_t sum, float16x8_t b, float16x8_t a) {
  __asm__("fmla %0.8h, %1.8h, %2.h[%3]" : "+w"(sum) : "w"(b), "x"(a), "i"(Lane));
  return sum;
}
#define WEFT_FMLA_F16(sum, b, a, lane) add_product_by_lane<lane>(sum, b, a)

/// A tile of 8 x 24 whose sums are float16. The sums of different chunks are added in float32.
struct Dot : LaneDot<float16x8_t, 8, 6, 1, 2, 2> {
  static constexpr std::string_view name = "f16 fmla";
  static constexpr Isa isa = Isa::neon_fp16;
  static constexpr Index speed = 16;
  static constexpr Index vectors = 3;
  static constexpr auto run = multiply_halves;
  static constexpr auto stage = stage_interleaved<load_as<Bytes16>, 2, 2, 2>;

  WEFT_INLINE static Sum left(const std::byte* a, Index /*r*/, Index /*part*/) {
    return load_as<Sum>(a);
  }
  WEFT_INLINE static Sum right(const std::byte* b, Index v, Index /*part*/) {
    return load_as<Sum>(b + 16 * v);
  }
  WEFT_INLINE static Sum add(Sum sum, Sum a, Sum b, Index r) {
    return WEFT_BY_LANE_OF_8(r, WEFT_FMLA_F16, sum, b, a);
  }
  WEFT_INLINE static void write(std::byte* sums, Index r, Index v, Sum sum) {
    store_as(sums + r * sums_stride + 32 * v, vcvt_f32_f16(vget_low_f16(sum)));
    store_as(sums + r * sums_stride + 32 * v + 16, vcvt_high_f32_f16(sum));
  }
};

#include "weft/kernels/gemm/narrow/tile.inl"

}  // namespace weft::detail::neon::fp16
WEFT_END_TARGET

WEFT_BEGIN_NEON_BF16
namespace weft::detail::neon::bf16 {

/// The instruction takes subnormals as zero, and rounds to odd.
struct Dot : MatrixDot<Vec, 2> {
  static constexpr std::string_view name = "bf16 bfmmla";
  static constexpr Isa isa = Isa::neon_bf16;
  static constexpr Index speed = 32;
  static constexpr auto run = multiply_halves;

  WEFT_INLINE static Vec add(Vec sum, Bytes16 a, Bytes16 b, Index /*r*/) {
    return vbfmmlaq_f32(sum, __builtin_bit_cast(bfloat16x8_t, a),
                        __builtin_bit_cast(bfloat16x8_t, b));
  }
};

#include "weft/kernels/gemm/narrow/tile.inl"

}  // namespace weft::detail::neon::bf16
WEFT_END_TARGET
#endif
