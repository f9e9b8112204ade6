// Replaces each byte by an entry of a table of 256. Each instruction set does that in its own way.
#pragma once

#include <utility>

#include "weft/kernels/simd/narrow.hpp"

namespace weft::detail {

/// Rows of bytes, and where their replacements go. That may be the same place.
struct LookUpRows {
  const std::uint8_t* from;
  Index from_stride;
  std::uint8_t* to;
  Index to_stride;
  Index rows;
  Index columns;

  /// Calls `visit(from, to, count)` for each row, or once for all if they have no gaps.
  template <class Visit>
  [[gnu::always_inline]] void for_each(const Visit& visit) const {
    const bool is_one_run = from_stride == columns && to_stride == columns;
    for (Index row = 0; row < (is_one_run ? 1 : rows); ++row)
      visit(from + row * from_stride, to + row * to_stride, is_one_run ? rows * columns : columns);
  }
};

/// `look_up_bytes` for any CPU. A vector type that has a better one hides this.
inline void look_up_bytes(const std::uint8_t* table, const LookUpRows& rows) noexcept {
  rows.for_each([table](const std::uint8_t* from, std::uint8_t* to, Index count) {
    for (Index i = 0; i < count; ++i) to[i] = table[from[i]];
  });
}

}  // namespace weft::detail

#if WEFT_X86
WEFT_BEGIN_AVX2
namespace weft::detail::avx2 {

/// A shuffle looks up 16 entries, and gives 0 where the index has its top bit set. So the table is
/// taken in 16 parts, and the index goes down by 16 for each. An index in part h then takes entries
/// from the last eight parts up to h. Those are stored as differences, whose exclusive or is the
/// entry of part h alone.
inline void look_up_bytes(const std::uint8_t* table, const LookUpRows& rows) noexcept {
  __m256i parts[16];
  WEFT_UNROLL
  for (Index i = 0; i < 16; ++i) {
    auto part = load_as<__m128i>(table + 16 * i);
    if (i > 0) part ^= load_as<__m128i>(table + 16 * i - 16);
    parts[i] = _mm256_broadcastsi128_si256(part);
    if (i >= 8) parts[i] ^= parts[i - 8];
  }
  const auto entries = [&](__m256i index) __attribute__((always_inline)) {
    const __m256i step = _mm256_set1_epi8(16);
    __m256i found = _mm256_shuffle_epi8(parts[0], index);
    WEFT_UNROLL
    for (Index i = 1; i < 16; ++i) {
      // Past the middle it saturates, so that an index which has been used up stays so.
      index = i <= 8 ? _mm256_sub_epi8(index, step) : _mm256_subs_epi8(index, step);
      found ^= _mm256_shuffle_epi8(parts[i], index);
    }
    return found;
  };
  rows.for_each([&](const std::uint8_t* from, std::uint8_t* to, Index count) {
    Index i = 0;
    for (; i + 32 <= count; i += 32) store_as(to + i, entries(load_as<__m256i>(from + i)));
    if (i + 16 <= count) {
      const __m256i half = _mm256_broadcastsi128_si256(load_as<__m128i>(from + i));
      store_as(to + i, _mm256_castsi256_si128(entries(half)));
      i += 16;
    }
    for (; i < count; ++i) to[i] = table[from[i]];
  });
}

}  // namespace weft::detail::avx2
WEFT_END_TARGET

namespace weft::detail::avx512 {
using avx2::look_up_bytes;
}
#endif

#if defined(__aarch64__)
namespace weft::detail::neon {

inline void look_up_bytes(const std::uint8_t* table, const LookUpRows& rows) noexcept {
  const uint8x16x4_t first = vld1q_u8_x4(table);
  const uint8x16x4_t second = vld1q_u8_x4(table + 64);
  const uint8x16x4_t third = vld1q_u8_x4(table + 128);
  const uint8x16x4_t fourth = vld1q_u8_x4(table + 192);
  rows.for_each([&](const std::uint8_t* from, std::uint8_t* to, Index count) {
    Index i = 0;
    for (; i + 16 <= count; i += 16) {
      const uint8x16_t index = vld1q_u8(from + i);
      const uint8x16_t low = vqtbx4q_u8(vqtbl4q_u8(first, index), second, index ^ 64);
      vst1q_u8(to + i, vqtbx4q_u8(vqtbx4q_u8(low, third, index ^ 128), fourth, index ^ 192));
    }
    for (; i < count; ++i) to[i] = table[from[i]];
  });
}

}  // namespace weft::detail::neon
#endif
