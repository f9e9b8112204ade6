// Shuffles and sums on vectors of sixteen bytes. Every CPU has those, so packing and staging
// compile these once and not for each instruction set.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "weft/kernels/simd/narrow.hpp"

namespace weft::detail {

/// Takes units of `Unit` bytes from `a` and `b` in turn, from byte `First` of each on.
template <std::size_t Unit, std::size_t First, std::size_t... Byte>
WEFT_INLINE Bytes16 zip_units(Bytes16 a, Bytes16 b, std::index_sequence<Byte...> /*bytes*/) {
  return __builtin_shufflevector(
      a, b, (First + Byte / (2 * Unit) * Unit + Byte % Unit + Byte / Unit % 2 * 16)...);
}

/// Afterwards the vectors hold the first unit of each row, then the second of each, and so on.
template <std::size_t Unit, std::size_t Rows>
WEFT_INLINE void interleave_units(std::array<Bytes16, Rows>& rows) {
  constexpr std::make_index_sequence<16> bytes;
  WEFT_UNROLL
  for (std::size_t done = 1; done < Rows; done *= 2) {
    const std::array<Bytes16, Rows> before = rows;
    WEFT_UNROLL
    for (std::size_t i = 0; i != Rows / 2; ++i) {
      rows[2 * i] = zip_units<Unit, 0>(before[i], before[i + Rows / 2], bytes);
      rows[2 * i + 1] = zip_units<Unit, 8>(before[i], before[i + Rows / 2], bytes);
    }
  }
}

/// The sum of `count` unsigned bytes, each xor-ed with `flip`. `count` is a multiple of 16, and at
/// most 2048, so that the 16-bit partial sums cannot overflow.
inline std::uint32_t sum_bytes(const std::byte* from, Index count, std::uint8_t flip) noexcept {
  using Words = std::uint16_t __attribute__((vector_size(16)));
  Words sums{};
  for (Index i = 0; i < count; i += 16) {
    const auto pairs = Words(portable::load_as<Bytes16>(from + i) ^ flip);
    sums += (pairs & 0xff) + (pairs >> 8);
  }
  std::uint32_t sum = 0;
  WEFT_UNROLL
  for (int i = 0; i < 8; ++i) sum += sums[i];
  return sum;
}

}  // namespace weft::detail
