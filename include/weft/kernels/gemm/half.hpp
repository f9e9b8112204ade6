// The microkernels for f16 and bf16: a `Dot` for each multiplying instruction (see
// narrow/band.hpp), and the tables that list them. Sums, bias and residual are f32.
//
// The tables are templates, so that a program compiles only the kernels that it uses.
#pragma once

#include <array>
#include <concepts>
#include <type_traits>

#include "weft/core/half.hpp"
#include "weft/kernels/gemm/narrow/common.hpp"
#include "weft/kernels/gemm/narrow/neon_dots.hpp"

#define WEFT_ISA_BODY "weft/kernels/gemm/narrow/half_finish.inl"
#include "weft/kernels/simd/for_each_isa.inl"

#if WEFT_X86
WEFT_BEGIN_AVX512_BF16
namespace weft::detail::avx512::bf16 {

/// The instruction takes subnormals as zero.
struct Dot : RowDot<Vec, 8, 2, 2, 2, 2> {
  static constexpr std::string_view name = "bf16 vdpbf16ps";
  static constexpr Isa isa = Isa::avx512_bf16;
  static constexpr Index speed = 64;

  WEFT_INLINE static Vec add(Vec sum, WordVec a, WordVec b, Index /*r*/) {
    return _mm512_dpbf16_ps(sum, __builtin_bit_cast(__m512bh, a), __builtin_bit_cast(__m512bh, b));
  }
};

#include "weft/kernels/gemm/narrow/tile.inl"

}  // namespace weft::detail::avx512::bf16
WEFT_END_TARGET
#endif

#if defined(__aarch64__)
WEFT_BEGIN_NEON
namespace weft::detail::neon::by_lane {

/// Widens to float32 as `widening::Dot` does, but multiplies by a lane, which saves the broadcasts.
template <class T>
struct Dot : LaneDot<Vec, Vec, 3, 1, 2, 4> {
  static constexpr std::string_view name =
      std::is_same_v<T, Float16> ? "f16 widened" : "bf16 widened";
  static constexpr Isa isa = Isa::neon;
  static constexpr Index speed = 8;
  static constexpr auto stage = stage_interleaved<load_widened<T>, 2, 4, std::uint32_t>;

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
struct Dot : LaneDot<float16x8_t, float16x8_t, 6, 1, 2, 2> {
  static constexpr std::string_view name = "f16 fmla";
  static constexpr Isa isa = Isa::neon_fp16;
  static constexpr Index speed = 16;
  static constexpr Index vectors = 3;
  static constexpr auto stage = stage_interleaved<load_as<Bytes16>, 2, 2, std::uint16_t>;

  WEFT_INLINE static Sum add(Sum sum, Sum a, Sum b, Index r) {
    return WEFT_BY_LANE_OF_8(r, WEFT_FMLA_F16, sum, b, a);
  }
  WEFT_INLINE static void write(std::byte* sums, Index stride, Index r, Index v, Sum sum) {
    store_as(sums + r * stride + 32 * v, vcvt_f32_f16(vget_low_f16(sum)));
    store_as(sums + r * stride + 32 * v + 16, vcvt_high_f32_f16(sum));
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

  WEFT_INLINE static Vec add(Vec sum, Bytes16 a, Bytes16 b, Index /*r*/) {
    return vbfmmlaq_f32(sum, __builtin_bit_cast(bfloat16x8_t, a),
                        __builtin_bit_cast(bfloat16x8_t, b));
  }
};

#include "weft/kernels/gemm/narrow/tile.inl"

}  // namespace weft::detail::neon::bf16
WEFT_END_TARGET
#endif

namespace weft::detail {

/// Makes a microkernel for f16 or bf16 out of one multiplying instruction.
template <class T, class Dot>
struct HalfKernel : NarrowKernel<Dot, PanelFormat{Dot::nr, sizeof(T), Dot::group}> {
  static void pack_b(const Strided& b, Index depth, Index columns, void* out) noexcept {
    NarrowPacker<HalfKernel::traits.b, Dot::group>::pack(b, depth, columns, 0, out);
  }

  static void multiply(const GemmCall& call) noexcept {
    constexpr auto* run = WEFT_FOR_ISA(Dot::base_isa, multiply_halves);
    run(scheme_of<Dot, sizeof(T)>, call);
  }
};

/// A tag that takes the place of B's type, to ask for f16 operands with f16 sums where the CPU can.
struct Float16Sums;

template <class T, class Dot>
inline constexpr const GemmKernel* half_kernel = &gemm_kernel_of<HalfKernel<T, Dot>>;

/// Lists the `Native` kernels first, and then those that widen to f32, which any CPU can run.
template <class T, class... Native>
struct HalfKernels {
  using Sum = float;
  static constexpr std::array all = {
      half_kernel<T, Native>...,
#if WEFT_X86
      half_kernel<T, avx512::widening::Tiled<avx512::widening::Dot<T>>>,
      half_kernel<T, avx2::widening::Tiled<avx2::widening::Dot<T>>>,
#elif defined(__aarch64__)
      half_kernel<T, neon::by_lane::Tiled<neon::by_lane::Dot<T>>>,
#endif
      half_kernel<T, portable::widening::Tiled<portable::widening::Dot<T>>>,
  };
};

template <std::same_as<Float16> T>
struct GemmKernels<T, Float16> : HalfKernels<T> {};

#if defined(__aarch64__)
template <std::same_as<Float16> T>
struct GemmKernels<T, Float16Sums> : HalfKernels<T, neon::fp16::Tiled<neon::fp16::Dot>> {};
#else
template <std::same_as<Float16> T>
struct GemmKernels<T, Float16Sums> : HalfKernels<T> {};
#endif

#if WEFT_X86
template <std::same_as<BFloat16> T>
struct GemmKernels<T, BFloat16> : HalfKernels<T, avx512::bf16::Tiled<avx512::bf16::Dot>> {};
#elif defined(__aarch64__)
template <std::same_as<BFloat16> T>
struct GemmKernels<T, BFloat16> : HalfKernels<T, neon::bf16::Tiled<neon::bf16::Dot>> {};
#else
template <std::same_as<BFloat16> T>
struct GemmKernels<T, BFloat16> : HalfKernels<T> {};
#endif

/// The kernel whose instruction multiplies f16 or bf16 without widening, or null if this
/// architecture has none. The CPU at hand may lack it.
template <class = void>
const GemmKernel* native_half_kernel([[maybe_unused]] bool is_f16) noexcept {
#if WEFT_X86
  return is_f16 ? nullptr : half_kernel<BFloat16, avx512::bf16::Tiled<avx512::bf16::Dot>>;
#elif defined(__aarch64__)
  return is_f16 ? half_kernel<Float16, neon::fp16::Tiled<neon::fp16::Dot>>
                : half_kernel<BFloat16, neon::bf16::Tiled<neon::bf16::Dot>>;
#else
  return nullptr;
#endif
}

/// Does what the constructor of BFloat16 does, to several numbers at a time.
inline void round_to_bf16(const float* from, std::uint16_t* to, Index count) noexcept {
  using Words = std::uint32_t __attribute__((vector_size(16)));
  using Halves = std::uint16_t __attribute__((vector_size(8)));
  for (; count >= 4; count -= 4, from += 4, to += 4) {
    Words word;
    std::memcpy(&word, from, sizeof word);
    const Words rounded = (word & 0x7fffffffU) > 0x7f800000U ? word | 0x400000U
                                                             : word + 0x7fffU + ((word >> 16) & 1U);
    const Halves halves = __builtin_convertvector(rounded >> 16, Halves);
    std::memcpy(to, &halves, sizeof halves);
  }
  for (; count > 0; --count) *to++ = BFloat16(*from++).bits();
}

}  // namespace weft::detail
