// The product of bytes for any CPU, in floats, which every vector unit multiplies well. The sums of
// one chunk stay below 2^24, so they are exact.
#pragma once

#include "weft/kernels/gemm/narrow/int8_kernel.hpp"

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
  static constexpr auto run = multiply_bytes;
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
