// The kernels for depthwise convolution of 8-bit, channels-last images, with exact 32-bit sums.
//
// They take a block of 16 channels at a time. An instruction such as sdot multiplies a *group* of
// neighbouring bytes and adds them up, so the same block of several taps is first interleaved,
// until each channel has its taps side by side. A `Taps` class says how one instruction wants that
// done.
//
// In the usual 3x3 and 5x5 windows, a group is taps of one *column* of the window. The sliding
// kernel interleaves each column of the input once, and adds it to the sums of all the outputs that
// it reaches, which stay in registers. Any other window counts as one long column, and a general
// kernel interleaves it anew for each output.
//
// The bytes are multiplied as they are, and padding is the zero point. Its product with the sum of
// the weights is taken off with the bias.
#pragma once

#include <array>
#include <cstring>
#include <utility>

#include "weft/kernels/quantized/coding.hpp"
#include "weft/kernels/simd/extensions.hpp"
#include "weft/kernels/window/phases.hpp"

namespace weft::detail {

/// The packed weights of a window. Each block of channels has the 32-bit sums of its weights, and
/// then for each column and each group of its taps, that group for each channel.
struct DepthwiseFormat {
  Index group = 1;
  Index weight_bytes = 2;
  Index rows = 1;  ///< Of the window, through all its planes.
  Index width = 1;

  [[nodiscard]] bool has_columns() const noexcept {
    return rows == width && (rows == 3 || rows == 5);
  }
  [[nodiscard]] Index column_taps() const noexcept { return has_columns() ? rows : rows * width; }

  /// The taps of a column are padded to whole groups with weights of 0.
  [[nodiscard]] Index slots() const noexcept {
    return (has_columns() ? width : 1) * round_up(column_taps(), group);
  }

  [[nodiscard]] Index block_bytes() const noexcept {
    return block_size * (4 + slots() * weight_bytes);
  }

  /// The tap in a slot, counted row by row, or -1 for padding.
  [[nodiscard]] Index tap_in(Index slot) const noexcept {
    const Index column_slots = round_up(column_taps(), group);
    const Index place = slot % column_slots;
    return place >= column_taps() ? -1
           : has_columns()        ? place * width + slot / column_slots
                                  : place;
  }

  /// Packs up to a block of channels. `weights` is [taps, channels], less their zero points.
  void pack(const std::int32_t* weights, Index tap_stride, Index channels,
            std::byte* to) const noexcept {
    std::array<std::int32_t, block_size> sums{};
    std::memset(to, 0, to_size(block_bytes()));
    for (Index slot = 0; slot < slots(); ++slot) {
      const Index tap = tap_in(slot);
      for (Index c = 0; c < channels && tap >= 0; ++c) {
        const std::int32_t weight = weights[tap * tap_stride + c];
        sums[to_size(c)] += weight;
        const Index at = (slot / group * block_size + c) * group + slot % group;
        std::memcpy(to + sizeof sums + at * weight_bytes, &weight, to_size(weight_bytes));
      }
    }
    std::memcpy(to, sums.data(), sizeof sums);
  }
};

/// Output row y reads `format.rows` of `rows`, from `y * format.rows`. In them, output pixel x
/// reads the pixels `origin + x * stride + k * dilation`, for k below `format.width`. Strides count
/// elements.
struct ByteDepthwiseCall {
  static constexpr Index most_taps = 256;

  const std::uint8_t* const* rows = nullptr;  ///< Null for a row of padding.
  Index channels = 0;
  Index width = 0;
  Index pixel_stride = 0;
  Coding coding{};

  Index origin = 0;
  Index stride = 1;
  Index dilation = 1;
  DepthwiseFormat format{};
  const std::byte* weights = nullptr;

  void* out = nullptr;
  Index out_rows = 1;
  Index out_pixels = 0;
  Index out_row_stride = 0;
  Index out_stride = 0;
  SumEpilogue epilogue{};

  [[nodiscard]] bool slides() const noexcept {
    return format.has_columns() && (stride == 1 || (stride == 2 && dilation == 1));
  }
};

/// Where each slot of the weights finds its tap. A slot of padding reads one of the other taps.
struct WindowSlots {
  /// Fills it in for output row `y`, and returns whether none of its rows is padding.
  bool find(const ByteDepthwiseCall& call, Index y) noexcept {
    const DepthwiseFormat format = call.format;
    const std::uint8_t* const* const given = call.rows + y * format.rows;
    const Index count = format.slots();
    const Index dilation = call.dilation;
    const Index pixel_stride = call.pixel_stride;
    bool has_all_rows = true;
    for (Index i = 0, row = 0, k = 0; i < count; ++i) {
      if (format.has_columns()) {
        const Index tap = std::max<Index>(format.tap_in(i), 0);
        row = tap / format.width;
        k = tap % format.width;
      }
      rows[i] = given[row];
      distances[i] = k * dilation;
      offsets[i] = k * dilation * pixel_stride;
      has_all_rows &= given[row] != nullptr;
      if (++k < format.width) continue;
      k = 0;
      row = row + 1 < format.rows ? row + 1 : 0;
    }
    return has_all_rows;
  }

  const std::uint8_t* rows[ByteDepthwiseCall::most_taps];
  Index distances[ByteDepthwiseCall::most_taps];  ///< In pixels, from the window's first column.
  Index offsets[ByteDepthwiseCall::most_taps];    ///< In elements, which saves each tap a product.
};

struct ByteDepthwiseKernel {
  Isa isa;
  Index group;
  Index weight_bytes;  ///< With 1, each weight less its zero point must be an int8.
  void (*convolve)(const ByteDepthwiseCall&) noexcept;

  [[nodiscard]] DepthwiseFormat format(Index rows, Index width) const noexcept {
    return {group, weight_bytes, rows, width};
  }
};

}  // namespace weft::detail

#define WEFT_ISA_BODY "weft/kernels/quantized/depthwise_finish.inl"
#include "weft/kernels/simd/for_each_isa.inl"

// A `Taps` class has, besides the members of its base:
//
//   Column                        a group of taps for a block of channels, as the instruction takes
//   it column(blocks)                makes one from a block for each tap add(sum, column, weights,
//   v)  multiplies it for vector v of the block, and adds

namespace weft::detail::portable::depthwise {

struct Taps : TapsOf<Isa::portable, 1, 2, false> {
  WEFT_INLINE static Column column(const Bytes16* blocks) {
    Column wide;
    widen_block(blocks[0], 0, wide.vectors);
    return wide;
  }

  WEFT_INLINE static IntVec add(IntVec sum, const Column& taps, const std::byte* weights, Index v) {
    using Shorts = std::int16_t __attribute__((vector_size(8)));
    const IntVec factors = __builtin_convertvector(load_as<Shorts>(weights + 8 * v), IntVec);
    return IntVec(WordVec(sum) + WordVec(taps.vectors[v] * factors));
  }
};

#include "weft/kernels/quantized/depthwise.inl"

}  // namespace weft::detail::portable::depthwise

#if WEFT_X86
WEFT_BEGIN_AVX2
namespace weft::detail::avx2::depthwise {

struct Taps : TapsOf<Isa::avx2, 2, 2, false> {
  WEFT_INLINE static Column column(const Bytes16* blocks) {
    const auto first = __m128i(blocks[0]);
    const auto second = __m128i(blocks[1]);
    return {{IntVec(_mm256_cvtepu8_epi16(_mm_unpacklo_epi8(first, second))),
             IntVec(_mm256_cvtepu8_epi16(_mm_unpackhi_epi8(first, second)))}};
  }

  WEFT_INLINE static IntVec add(IntVec sum, const Column& taps, const std::byte* weights, Index v) {
    return dot_pairs(sum, ShortVec(taps.vectors[v]), load_as<ShortVec>(weights + 32 * v));
  }
};

#include "weft/kernels/quantized/depthwise.inl"

}  // namespace weft::detail::avx2::depthwise
WEFT_END_TARGET

WEFT_BEGIN_AVX_VNNI
namespace weft::detail::avx2::depthwise_vnni {

struct Taps : TapsOf<Isa::avx_vnni, 4, 1, false> {
  WEFT_INLINE static Column column(const Bytes16* blocks) {
    const depthwise::Taps::Column first = depthwise::Taps::column(blocks);
    const depthwise::Taps::Column second = depthwise::Taps::column(blocks + 2);
    // That puts the taps in the order 0, 2, 1, 3, which `order` undoes.
    const auto order = __m256i(IntVec{0, 1, 2, 3, 0, 1, 2, 3} * 0x04040404 + 0x03010200);
    Column taps;
    WEFT_UNROLL
    for (Index v = 0; v < 2; ++v)
      taps.vectors[v] = IntVec(_mm256_shuffle_epi8(
          __m256i(WordVec(first.vectors[v]) | WordVec(second.vectors[v]) << 8), order));
    return taps;
  }

  WEFT_INLINE static IntVec add(IntVec sum, const Column& taps, const std::byte* weights, Index v) {
    return IntVec(_mm256_dpbusd_avx_epi32(__m256i(sum), __m256i(taps.vectors[v]),
                                          load_as<__m256i>(weights + 32 * v)));
  }
};

#include "weft/kernels/quantized/depthwise.inl"

}  // namespace weft::detail::avx2::depthwise_vnni
WEFT_END_TARGET

WEFT_BEGIN_AVX512_VNNI
namespace weft::detail::avx512::depthwise {

struct Taps : TapsOf<Isa::avx512_vnni, 4, 1, false> {
  WEFT_INLINE static Column column(const Bytes16* blocks) {
    const auto wide = [&](int tap) __attribute__((always_inline)) {
      return WordVec(load_u8(blocks + tap)) << (8 * tap);
    };
    return {{IntVec(wide(0) | wide(1) | wide(2) | wide(3))}};
  }

  WEFT_INLINE static IntVec add(IntVec sum, const Column& taps, const std::byte* weights,
                                Index /*v*/) {
    return IntVec(
        _mm512_dpbusd_epi32(__m512i(sum), __m512i(taps.vectors[0]), _mm512_loadu_si512(weights)));
  }
};

#include "weft/kernels/quantized/depthwise.inl"

}  // namespace weft::detail::avx512::depthwise
WEFT_END_TARGET
#endif

#if WEFT_NEON
WEFT_BEGIN_NEON
namespace weft::detail::neon::depthwise {

struct Taps : TapsOf<Isa::neon, 1, 2, true> {
  using Column = int16x8x2_t;

  WEFT_INLINE static Column column(const Bytes16* blocks) {
    const auto bytes = int8x16_t(blocks[0]);
    return {{vmovl_s8(vget_low_s8(bytes)), vmovl_s8(vget_high_s8(bytes))}};
  }

  WEFT_INLINE static IntVec add(IntVec sum, const Column& taps, const std::byte* weights, Index v) {
    const auto factors = load_as<int16x8_t>(weights + 16 * (v / 2));
    return v % 2 == 0 ? vmlal_s16(sum, vget_low_s16(taps.val[v / 2]), vget_low_s16(factors))
                      : vmlal_s16(sum, vget_high_s16(taps.val[v / 2]), vget_high_s16(factors));
  }
};

#include "weft/kernels/quantized/depthwise.inl"

}  // namespace weft::detail::neon::depthwise
WEFT_END_TARGET
#endif

#if defined(__aarch64__)
WEFT_BEGIN_NEON_DOT
namespace weft::detail::neon::depthwise_dot {

struct Taps : TapsOf<Isa::neon_dot, 4, 1, true> {
  WEFT_INLINE static Column column(const Bytes16* blocks) {
    const uint8x16_t low[2] = {vzip1q_u8(blocks[0], blocks[2]), vzip1q_u8(blocks[1], blocks[3])};
    const uint8x16_t high[2] = {vzip2q_u8(blocks[0], blocks[2]), vzip2q_u8(blocks[1], blocks[3])};
    return {{IntVec(vzip1q_u8(low[0], low[1])), IntVec(vzip2q_u8(low[0], low[1])),
             IntVec(vzip1q_u8(high[0], high[1])), IntVec(vzip2q_u8(high[0], high[1]))}};
  }

  WEFT_INLINE static IntVec add(IntVec sum, const Column& taps, const std::byte* weights, Index v) {
    return vdotq_s32(sum, int8x16_t(taps.vectors[v]), load_as<int8x16_t>(weights + 16 * v));
  }
};

#include "weft/kernels/quantized/depthwise.inl"

}  // namespace weft::detail::neon::depthwise_dot
WEFT_END_TARGET
#endif

namespace weft::detail {

/// From the fastest to the portable one.
inline constexpr std::array byte_depthwise_kernels = {
#if WEFT_X86
    &avx512::depthwise::kernel,   &avx2::depthwise_vnni::kernel, &avx2::depthwise::kernel,
#endif
#if defined(__aarch64__)
    &neon::depthwise_dot::kernel,
#endif
#if WEFT_NEON
    &neon::depthwise::kernel,
#endif
    &portable::depthwise::kernel};

/// Weights that are not all int8 once their zero points are subtracted need a kernel for 16 bits.
inline const ByteDepthwiseKernel& best_byte_depthwise(bool has_int8_weights,
                                                      std::optional<Isa> cap = std::nullopt) {
  for (const ByteDepthwiseKernel* kernel : byte_depthwise_kernels) {
    if (is_available(kernel->isa, cap) && (has_int8_weights || kernel->weight_bytes == 2))
      return *kernel;
  }
  return *byte_depthwise_kernels.back();
}

}  // namespace weft::detail
