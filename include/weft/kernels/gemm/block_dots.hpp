// The integer microkernels for weights of 4 or 8 bits in the format of block_codes.hpp.
//
// Packing A quantizes it: each *slice* of 32 floats of a row becomes int8, with a scale of its own.
// A slice meets 32 codes of a column in dot products of bytes, whose exact sum is then scaled and
// added up in float32. A panel of A is a sequence of slices for `dot_rows` rows:
//
//   scales  One float for each row.
//   sums    Likewise: the sum of what the row's bytes stand for, for the weights' offsets.
//   bytes   32 for each row.
#pragma once

#include "weft/kernels/gemm/block_codes.hpp"
#include "weft/kernels/gemm/narrow/neon_dots.hpp"
#include "weft/kernels/simd/extensions.hpp"

namespace weft::detail {

inline constexpr Index dot_slice = 32;
inline constexpr Index dot_rows = 4;
inline constexpr PanelFormat sliced_rows = {.width = dot_rows,
                                            .element_bytes = 1,
                                            .depth_multiple = dot_slice,
                                            .code_bits = 8,
                                            .group_floats = 2};

struct BlockDotKernel {
  /// A strip of weights this deep still fits the L2 cache, and nearly all layers are one block.
  static constexpr Index deepest = 2048;

  Isa isa;
  Index panel_columns;
  decltype(GemmKernel::pack_a) quantize;
  decltype(GemmKernel::multiply) multiply;

  static bool takes(const BlockCodeFormat& format) noexcept {
    return format.bits >= 4 && format.group >= dot_slice;
  }

  [[nodiscard]] GemmKernel for_format(const BlockCodeFormat& format) const noexcept {
    GemmKernel kernel = BlockCodeKernels{isa, panel_columns, deepest, multiply}.for_format(format);
    kernel.name = "int8 x block codes";
    kernel.a = sliced_rows;
    kernel.speed = isa == Isa::portable ? 4 : 64;
    kernel.pack_a_from_columns = 0;
    kernel.pack_a = quantize;
    return kernel;
  }
};

/// Which codes an instruction can multiply. One that takes only 4 bits does 8 in two halves.
enum class DotCodes : std::uint8_t { nibbles, unsigned_bytes, signed_bytes };

}  // namespace weft::detail

// A `Dot` has:
//
//   isa, codes, vectors      `vectors` is the width of a register tile of `dot_rows` rows.
//   Sum                      Room for the sums of one slice, for a vector of columns.
//   add(sum, codes, a, i)    Multiplies four codes of each column with bytes 4 i to 4 i + 3 of `a`.
//   total(sum)               The 32-bit sum of each column.

namespace weft::detail::portable::block_dots {

struct Dot {
  static constexpr Isa isa = Isa::portable;
  static constexpr DotCodes codes = DotCodes::unsigned_bytes;
  static constexpr Index vectors = 1;
  using Sum = IntVec;

  WEFT_INLINE static Sum add(Sum sum, WordVec four, const std::int8_t* a, Index i) {
    for (Index k = 0; k < 4; ++k)
      sum += IntVec((four >> (8 * static_cast<std::uint32_t>(k))) & 255) * a[4 * i + k];
    return sum;
  }
  WEFT_INLINE static IntVec total(Sum sum) { return sum; }
};

#include "weft/kernels/gemm/block_dots.inl"

}  // namespace weft::detail::portable::block_dots

#if WEFT_X86
WEFT_BEGIN_AVX2
namespace weft::detail::avx2::block_dots {

/// The 16-bit sums of a slice cannot overflow: each has 16 products of at most 15 and 127.
struct Dot {
  static constexpr Isa isa = Isa::avx2;
  static constexpr DotCodes codes = DotCodes::nibbles;
  static constexpr Index vectors = 2;
  using Sum = ShortVec;

  WEFT_INLINE static Sum add(Sum sum, WordVec four, const std::int8_t* a, Index i) {
    sum += Sum(_mm256_maddubs_epi16(__m256i(four), _mm256_set1_epi32(load_as<int>(a + 4 * i))));
    __asm__("" : "+x"(sum));  // Otherwise g++ makes a tree of the sums, and spills its leaves.
    return sum;
  }
  WEFT_INLINE static IntVec total(Sum sum) {
    return IntVec(_mm256_madd_epi16(__m256i(sum), _mm256_set1_epi16(1)));
  }
};

#include "weft/kernels/gemm/block_dots.inl"

}  // namespace weft::detail::avx2::block_dots
WEFT_END_TARGET

WEFT_BEGIN_AVX_VNNI
namespace weft::detail::avx2::block_dots_vnni {

struct Dot : block_dots::Dot {
  static constexpr Isa isa = Isa::avx_vnni;
  static constexpr DotCodes codes = DotCodes::unsigned_bytes;
  using Sum = IntVec;

  WEFT_INLINE static Sum add(Sum sum, WordVec four, const std::int8_t* a, Index i) {
    return Sum(_mm256_dpbusd_avx_epi32(__m256i(sum), __m256i(four),
                                       _mm256_set1_epi32(load_as<int>(a + 4 * i))));
  }
  WEFT_INLINE static IntVec total(Sum sum) { return sum; }
};

#include "weft/kernels/gemm/block_dots.inl"

}  // namespace weft::detail::avx2::block_dots_vnni
WEFT_END_TARGET

WEFT_BEGIN_AVX512
namespace weft::detail::avx512::block_dots {

struct Dot {
  static constexpr Isa isa = Isa::avx512;
  static constexpr DotCodes codes = DotCodes::nibbles;
  static constexpr Index vectors = 4;
  using Sum = ShortVec;

  WEFT_INLINE static Sum add(Sum sum, WordVec four, const std::int8_t* a, Index i) {
    sum += Sum(_mm512_maddubs_epi16(__m512i(four), _mm512_set1_epi32(load_as<int>(a + 4 * i))));
#if !defined(__clang__)
    __asm__("" : "+v"(sum));
#endif
    return sum;
  }
  WEFT_INLINE static IntVec total(Sum sum) {
    return IntVec(_mm512_madd_epi16(__m512i(sum), __m512i(ShortVec{} + 1)));
  }
};

#include "weft/kernels/gemm/block_dots.inl"

}  // namespace weft::detail::avx512::block_dots
WEFT_END_TARGET

WEFT_BEGIN_AVX512_VNNI
namespace weft::detail::avx512::block_dots_vnni {

struct Dot : block_dots::Dot {
  static constexpr Isa isa = Isa::avx512_vnni;
  static constexpr DotCodes codes = DotCodes::unsigned_bytes;
  using Sum = IntVec;

  WEFT_INLINE static Sum add(Sum sum, WordVec four, const std::int8_t* a, Index i) {
    return Sum(_mm512_dpbusd_epi32(__m512i(sum), __m512i(four),
                                   _mm512_set1_epi32(load_as<int>(a + 4 * i))));
  }
  WEFT_INLINE static IntVec total(Sum sum) { return sum; }
};

#include "weft/kernels/gemm/block_dots.inl"

}  // namespace weft::detail::avx512::block_dots_vnni
WEFT_END_TARGET
#endif

#if WEFT_NEON
WEFT_BEGIN_NEON
namespace weft::detail::neon::block_dots {

/// Each of the four bytes of a column has a 16-bit sum of its own.
struct Dot {
  static constexpr Isa isa = Isa::neon;
  static constexpr DotCodes codes = DotCodes::nibbles;
  static constexpr Index vectors = vector_registers / 16;
  struct Sum {
    int16x8_t low;
    int16x8_t high;
  };

  WEFT_INLINE static Sum add(Sum sum, WordVec four, const std::int8_t* a, Index i) {
    const auto right = int8x16_t(four);
    const auto left = int8x16_t(vdupq_n_s32(load_as<std::int32_t>(a + 4 * i)));
    return {vmlal_s8(sum.low, vget_low_s8(right), vget_low_s8(left)),
            vmlal_s8(sum.high, vget_high_s8(right), vget_high_s8(left))};
  }
  WEFT_INLINE static IntVec total(Sum sum) {
#if defined(__aarch64__)
    return vpaddlq_s16(vpaddq_s16(sum.low, sum.high));
#else
    return vpaddlq_s16(vcombine_s16(vpadd_s16(vget_low_s16(sum.low), vget_high_s16(sum.low)),
                                    vpadd_s16(vget_low_s16(sum.high), vget_high_s16(sum.high))));
#endif
  }
};

#include "weft/kernels/gemm/block_dots.inl"

}  // namespace weft::detail::neon::block_dots
WEFT_END_TARGET
#endif

#if defined(__aarch64__)
WEFT_BEGIN_NEON_DOT
namespace weft::detail::neon::block_dots_dot {

struct Dot {
  static constexpr Isa isa = Isa::neon_dot;
  static constexpr DotCodes codes = DotCodes::signed_bytes;
  static constexpr Index vectors = 2;
  using Sum = int32x4_t;

  WEFT_INLINE static Sum add(Sum sum, WordVec four, const std::int8_t* a, Index i) {
    return WEFT_BY_LANE_OF_4(0, i, vdotq_laneq_s32, sum, int8x16_t(four),
                             load_as<int8x16_t>(a + i / 4 * 16));
  }
  WEFT_INLINE static IntVec total(Sum sum) { return sum; }
};

#include "weft/kernels/gemm/block_dots.inl"

}  // namespace weft::detail::neon::block_dots_dot
WEFT_END_TARGET
#endif

namespace weft::detail {

/// From the fastest to the portable one.
inline constexpr std::array block_dot_kernels = {
#if WEFT_X86
    &avx512::block_dots_vnni::kernel, &avx512::block_dots::kernel,
    &avx2::block_dots_vnni::kernel,   &avx2::block_dots::kernel,
#endif
#if defined(__aarch64__)
    &neon::block_dots_dot::kernel,
#endif
#if WEFT_NEON
    &neon::block_dots::kernel,
#endif
    &portable::block_dots::kernel};

inline const BlockDotKernel& best_block_dots() {
  for (const BlockDotKernel* kernel : block_dot_kernels) {
    if (is_available(kernel->isa, std::nullopt)) return *kernel;
  }
  return *block_dot_kernels.back();
}

}  // namespace weft::detail
