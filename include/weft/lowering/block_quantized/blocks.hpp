// What the operators on block-quantized weights share: two attributes, and how codes are stored.
#pragma once

#include <bit>

#include "weft/graph/attributes.hpp"

namespace weft::detail {

/// A weight is `(code - zero) * scale`. A *block* is consecutive weights that share a scale and a
/// zero point. Codes of under 8 bits share a byte, in which the first has the lowest bits.
struct CodeBlocks {
  CodeBlocks(const Attributes& attributes, Index given_size)
      : bits(attributes.get<Index>("bits", 4)), size(given_size) {
    if (bits != 2 && bits != 4 && bits != 8) {
      fail_unsupported("attribute \"bits\" is ", bits, ", but only 2, 4 and 8 are supported");
    }
    constexpr Index largest = Index{1} << 30;
    require(size >= 16 && size <= largest && std::has_single_bit(to_size(size)), "block_size is ",
            size, ", but must be a power of two from 16 to ", largest);
  }

  [[nodiscard]] Index codes_per_byte() const noexcept { return 8 / bits; }

  /// The bytes that hold so many codes.
  [[nodiscard]] Index bytes_for(Index codes) const noexcept {
    return ceil_div(codes, codes_per_byte());
  }

  /// The zero point of unsigned codes, where the model gives none.
  [[nodiscard]] std::int32_t middle() const noexcept { return 1 << (bits - 1); }

  Index bits;
  Index size;
};

/// Code number `position` of an array.
inline std::int32_t code_at(const std::uint8_t* codes, Index position, Index bits) noexcept {
  return (codes[(position * bits) >> 3] >> ((position * bits) & 7)) & ((1 << bits) - 1);
}

}  // namespace weft::detail
