// Kernels that treat each element of an 8-bit tensor by itself: conversions to and from float32,
// arithmetic, and table look-up. coding.hpp explains the terms.
//
// They decode bytes to floats, compute in float32, and encode once, so a result is rounded only
// once. compute/elementwise/byte_loop.hpp runs them over tensors of any rank.
#pragma once

#include "weft/kernels/quantized/coding.hpp"

namespace weft::detail {

/// Rows of bytes, or of floats where a kernel says so.
struct ElementSource {
  const void* data = nullptr;
  Index row_stride = 0;
  bool repeats = false;  ///< For `add` and `multiply`: a row is one element, repeated.
  Coding coding{};
};

/// A block of rows. The output overlaps no source, because a kernel may compute an element twice.
struct ElementCall {
  Index rows = 1;
  Index columns = 0;
  ElementSource a{};
  ElementSource b{};
  void* out = nullptr;
  Index out_stride = 0;
  Coding coding{};          ///< Of the output.
  std::int32_t low = -128;  ///< Bounds for the results of `add` and `multiply`.
  std::int32_t high = 255;
};

struct ValueRange {
  float low = 0;
  float high = 0;
};

struct ElementKernels {
  using Kernel = void (*)(const ElementCall&) noexcept;

  Kernel quantize;    ///< From floats.
  Kernel dequantize;  ///< To floats.
  Kernel requantize;
  Kernel add;
  Kernel multiply;
  Kernel look_up;      ///< Uses each byte as an index into the 256 bytes at `b.data`.
  Kernel sum_columns;  ///< Adds the sum of each column, of at most 2^23 rows, to a row of floats.
  /// The smallest range that holds 0 and all the values. It ignores NaN.
  ValueRange (*range)(const float* values, Index count) noexcept;
};

/// Table look-up has no common vector form, so an instruction set that has one hides this function
/// with its own. It does as many of the `count` bytes as fill whole vectors, and returns how many.
inline Index look_up_vectors(const std::uint8_t*, const std::uint8_t*, std::uint8_t*, Index) {
  return 0;
}

}  // namespace weft::detail

#if WEFT_X86
WEFT_BEGIN_AVX2
namespace weft::detail::avx2 {

/// A shuffle looks up 16 entries, and gives 0 where the index has its top bit set. So the table is
/// taken in 16 parts. A saturating add of 0x70 sets that bit in all indices outside the current
/// part.
inline Index look_up_vectors(const std::uint8_t* table, const std::uint8_t* from, std::uint8_t* to,
                             Index count) {
  Index done = 0;
  for (; done + 32 <= count; done += 32) {
    auto index = load_as<__m256i>(from + done);
    __m256i found = _mm256_setzero_si256();
    WEFT_UNROLL
    for (Index part = 0; part < 16; ++part) {
      const __m256i entries = _mm256_broadcastsi128_si256(load_as<__m128i>(table + 16 * part));
      found |= _mm256_shuffle_epi8(entries, _mm256_adds_epu8(index, _mm256_set1_epi8(0x70)));
      index = _mm256_sub_epi8(index, _mm256_set1_epi8(16));
    }
    store_as(to + done, found);
  }
  return done;
}

}  // namespace weft::detail::avx2
WEFT_END_TARGET

namespace weft::detail::avx512 {
using avx2::look_up_vectors;
}
#endif

#if defined(__aarch64__)
WEFT_BEGIN_NEON
namespace weft::detail::neon {

inline Index look_up_vectors(const std::uint8_t* table, const std::uint8_t* from, std::uint8_t* to,
                             Index count) {
  const uint8x16x4_t first = vld1q_u8_x4(table);
  const uint8x16x4_t second = vld1q_u8_x4(table + 64);
  const uint8x16x4_t third = vld1q_u8_x4(table + 128);
  const uint8x16x4_t fourth = vld1q_u8_x4(table + 192);
  Index done = 0;
  for (; done + 16 <= count; done += 16) {
    const uint8x16_t index = vld1q_u8(from + done);
    const uint8x16_t low = vqtbx4q_u8(vqtbl4q_u8(first, index), second, index ^ 64);
    vst1q_u8(to + done, vqtbx4q_u8(vqtbx4q_u8(low, third, index ^ 128), fourth, index ^ 192));
  }
  return done;
}

}  // namespace weft::detail::neon
WEFT_END_TARGET
#endif

#define WEFT_ISA_BODY "weft/kernels/quantized/elements.inl"
#include "weft/kernels/simd/for_each_isa.inl"

namespace weft::detail {

inline const ElementKernels& best_element_kernels() {
  return WEFT_FOR_ISA(best_isa(), element_kernels);
}

}  // namespace weft::detail
