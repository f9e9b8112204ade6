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

#include "weft/kernels/gemm/in_order.hpp"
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
  WEFT_INLINE static void write(std::byte* sums, Index stride, Index r, Index v, Vec sum) {
    RowDot::write(sums, stride, r, v, as_float(to_int(sum)));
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

WEFT_INLINE ShortVec load_flipped_shorts(const void* from) { return load_u8_shorts(from) ^ 128; }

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

#include "weft/kernels/gemm/narrow/tile.inl"

/// For ARMv8.0. It multiplies bytes into 16 bits, and then adds neighbours into the sums. With
/// `Pairs` it first adds a second product in 16 bits, which is exact unless B holds -128.
template <bool Pairs, bool Flips>
struct ShortsDot : InPlaceDot<2, Flips> {
  static constexpr Index packed_group = 2;

  /// The two steps of depth 2 that make a part. From B they are eight columns, of which a register
  /// of sums takes the first or the second half.
  struct Steps {
    int8x16_t bytes[2];
    bool is_second_half;
  };

  /// Keeps Clang from starting the products of a row before those of the last have been added.
  template <class Vector>
  WEFT_INLINE static void keep_in_order([[maybe_unused]] Vector& value) {
#ifdef __clang__
    __asm__ volatile("" : "+w"(value));
#endif
  }

  WEFT_INLINE static Steps left(const std::byte* a, Index /*r*/, Index part) {
    // The first statement keeps g++ from starting all rows at once, and then spilling their
    // products. The second keeps it from taking the lanes apart in general registers.
    __asm__ volatile("");
    auto pairs = int16x4_t(ShortsDot::row_bytes(a));
    __asm__("" : "+w"(pairs));
    keep_in_order(pairs);
    return {{int8x16_t(WEFT_BY_LANE_OF_4(0, 2 * part, vdupq_lane_s16, pairs)),
             int8x16_t(WEFT_BY_LANE_OF_4(0, 2 * part + 1, vdupq_lane_s16, pairs))},
            false};
  }

  WEFT_INLINE static Steps right(const std::byte* b, Index v, Index part) {
    b += 64 * part + 16 * (v / 2);
    return {{load_as<int8x16_t>(b), load_as<int8x16_t>(b + 32)}, v % 2 != 0};
  }

  WEFT_INLINE static int32x4_t add(int32x4_t sum, const Steps& a, const Steps& b, Index /*r*/) {
    const auto product = [&](int step) {
      return b.is_second_half ? vmull_high_s8(a.bytes[step], b.bytes[step])
                              : vmull_s8(vget_low_s8(a.bytes[step]), vget_low_s8(b.bytes[step]));
    };
    if constexpr (Pairs) {
      sum = vpadalq_s16(sum, b.is_second_half ? vmlal_high_s8(product(0), a.bytes[1], b.bytes[1])
                                              : vmlal_s8(product(0), vget_low_s8(a.bytes[1]),
                                                         vget_low_s8(b.bytes[1])));
    } else {
      sum = vpadalq_s16(vpadalq_s16(sum, product(0)), product(1));
    }
    keep_in_order(sum);
    return sum;
  }
};

struct PairsDot : ShortsDot<true, false> {
  using Flipping = Tiled<ShortsDot<true, true>>;

  static bool is_exact_for(const std::byte* steps, Index bytes) noexcept {
    return std::memchr(steps, 0x80, to_size(bytes)) == nullptr;
  }
};

struct Dot : ShortsDot<false, false> {
  using FastPath = Tiled<PairsDot>;
  static constexpr std::string_view name = "int8 smull";
  static constexpr Isa isa = Isa::neon;
  static constexpr Index speed = 5;
};

}  // namespace weft::detail::neon::int8
WEFT_END_TARGET

WEFT_BEGIN_NEON_DOT
namespace weft::detail::neon::dot {

#include "weft/kernels/gemm/narrow/tile.inl"

/// It reads whole vectors of A, and so needs half the loads of `QuadsDot` for that.
template <bool Flips>
struct DoubledDot : RowDot<int32x4_t, 4, 4, 16, 1, 1> {
  static constexpr Index parts = 4;

  struct Row {
    int8x16_t bytes;
    Index part;
  };

  WEFT_INLINE static Row left(const std::byte* a, Index /*r*/, Index part) {
    return {int8x16_t(Flips ? load_flipped(a) : load_as<Bytes16>(a)), part};
  }

  WEFT_INLINE static int8x16_t right(const std::byte* b, Index v, Index part) {
    return load_as<int8x16_t>(b + 64 * part + 16 * v);
  }

  WEFT_INLINE static int32x4_t add(int32x4_t sum, const Row& a, int8x16_t b, Index /*r*/) {
#ifdef __clang__
    sum = WEFT_BY_LANE_OF_4(0, a.part, vdotq_laneq_s32, sum, b, a.bytes);
#else
    // With the intrinsic, g++ reorders the parts, and then copies or spills the sums.
    if (a.part == 0)
      __asm__ volatile("sdot %0.4s, %1.16b, %2.4b[0]" : "+w"(sum) : "w"(b), "w"(a.bytes));
    if (a.part == 1)
      __asm__ volatile("sdot %0.4s, %1.16b, %2.4b[1]" : "+w"(sum) : "w"(b), "w"(a.bytes));
    if (a.part == 2)
      __asm__ volatile("sdot %0.4s, %1.16b, %2.4b[2]" : "+w"(sum) : "w"(b), "w"(a.bytes));
    if (a.part == 3)
      __asm__ volatile("sdot %0.4s, %1.16b, %2.4b[3]" : "+w"(sum) : "w"(b), "w"(a.bytes));
#endif
    return sum;
  }
};

template <bool Flips>
struct QuadsDot : InPlaceDot<2, Flips> {
  using Doubled = DoubledDot<Flips>;
  static constexpr Index packed_group = 4;
  static constexpr bool has_in_order_loop = true;

  struct Row {
    int8x8_t bytes;
    Index part;
  };

  WEFT_INLINE static Row left(const std::byte* a, Index /*r*/, Index part) {
    return {QuadsDot::row_bytes(a), part};
  }

  WEFT_INLINE static int8x16_t right(const std::byte* b, Index v, Index part) {
    return load_as<int8x16_t>(b + 64 * part + 16 * v);
  }

  WEFT_INLINE static int32x4_t add(int32x4_t sum, const Row& a, int8x16_t b, Index /*r*/) {
    return a.part == 0 ? vdotq_lane_s32(sum, b, a.bytes, 0) : vdotq_lane_s32(sum, b, a.bytes, 1);
  }

  /// Does all steps but the last, since each loads for the next. See in_order.hpp.
  WEFT_INLINE static void run_in_order(int32x4_t (&sums)[4][4], const std::byte* const* rows,
                                       Index& k, const std::byte* b, Index& at, Index end) {
    int8x16_t columns[4];
    int8x8_t now[4];
    WEFT_UNROLL
    for (Index i = 0; i < 4; ++i) {
      columns[i] = right(b + at, i, 0);
      now[i] = QuadsDot::row_bytes(rows[i] + k);
    }
    WEFT_SHORT_LOOP
    for (; at + QuadsDot::b_step != end; at += QuadsDot::b_step) {
      k += 8;
      int8x8_t later[4];
      WEFT_UNROLL
      for (Index i = 0; i < 8; ++i) {
        SplitLoad next;
        WEFT_UNROLL
        for (Index r = 0; r < 4; ++r) {
          int32x4_t& sum = sums[r][i % 4];
          if (i < 4)
            __asm__ volatile("sdot %0.4s, %1.16b, %2.4b[0]"
                             : "+w"(sum)
                             : "w"(columns[i % 4]), "w"(now[r]));
          if (i >= 4)
            __asm__ volatile("sdot %0.4s, %1.16b, %2.4b[1]"
                             : "+w"(sum)
                             : "w"(columns[i % 4]), "w"(now[r]));
          if (r == 0) next.load_low(b + at + 16 * (i + 4));
          if (r == 1) next.load_high(b + at + 16 * (i + 4));
          if (r == 2 && i < 4)
            __asm__ volatile("ldr %d0, %1" : "=w"(later[i]) : "m"(*pieces_at(rows[i] + k)));
        }
        columns[i % 4] = int8x16_t(next.join());
      }
      WEFT_UNROLL
      for (Index r = 0; r < 4; ++r) now[r] = Flips ? veor_s8(later[r], vdup_n_s8(-128)) : later[r];
    }
  }
};

struct Dot : QuadsDot<false> {
  using Flipping = Tiled<QuadsDot<true>>;
  static constexpr std::string_view name = "int8 sdot";
  static constexpr Isa isa = Isa::neon_dot;
  static constexpr Index speed = 32;
};

}  // namespace weft::detail::neon::dot
WEFT_END_TARGET

WEFT_BEGIN_NEON_I8MM
namespace weft::detail::neon::i8mm {

#include "weft/kernels/gemm/narrow/tile.inl"

struct SquaresDot : MatrixDot<int32x4_t, 1> {
  static constexpr bool takes_signed_a = true;

  WEFT_INLINE static Sum add(Sum sum, Bytes16 a, Bytes16 b, Index /*r*/) {
    return vmmlaq_s32(sum, int8x16_t(a), int8x16_t(b));
  }
};

struct Dot : SquaresDot {
  struct Flipping : Tiled<SquaresDot> {
    static constexpr auto stage = stage_interleaved<load_flipped, 1, 1, std::uint64_t>;
  };

  static constexpr std::string_view name = "int8 smmla";
  static constexpr Isa isa = Isa::neon_i8mm;
  static constexpr Index speed = 64;
};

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
