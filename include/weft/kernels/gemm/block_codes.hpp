// The weight format for a B that is quantized in blocks, and its microkernel for a float32 A.
//
// A weight is `code * scale + offset`. A *code* is an unsigned number of 2, 4 or 8 bits, and a
// *group* is the rows of B that share a scale and an offset in each column. A panel is a sequence
// of groups, and a group is:
//
//   scales   One float for each column.
//   offsets  Likewise. A symmetric format has none, and its offset is -2^(bits - 1) scales.
//   words    Rows of one 32-bit word for each column. A word has the codes of 32 / bits rows of B.
//
// Row r of a word is in byte r % 4, at bit `bits * (r / 4)`. One shift and one mask thus turn a
// vector of words into four consecutive rows of each column, a byte each. That is the operand which
// the dot products of VNNI and NEON take, so an integer kernel can read the same panels.
#pragma once

#include <bit>
#include <cstring>

#include "weft/kernels/gemm/decoded.hpp"

namespace weft::detail {

struct BlockCodeFormat {
  /// A larger block of the model becomes several groups, so that depth blocks can be shallow.
  static constexpr Index largest_group = 128;

  Index bits = 4;
  Index group = 32;  ///< A power of two, and at least 16.
  bool has_offsets = false;
};

/// What an instruction set offers for all the formats.
struct BlockCodeKernels {
  Isa isa;
  Index panel_columns;
  Index deepest;  ///< The most depth that one call may have.
  void (*multiply)(const GemmCall& call) noexcept;

  /// A is read in place and B is packed by `pack_block_codes`, so it has no functions that pack.
  [[nodiscard]] GemmKernel for_format(const BlockCodeFormat& format) const noexcept {
    const GemmKernelTraits traits{.name = "f32 x block codes",
                                  .isa = isa,
                                  .a = {.width = rows_per_decoding},
                                  .b = {.width = panel_columns,
                                        .element_bytes = 1,
                                        .depth_multiple = format.group,
                                        .code_bits = format.bits,
                                        .group_floats = format.has_offsets ? 2 : 1},
                                  .pack_a_from_columns = std::numeric_limits<Index>::max()};
    return {traits, nullptr, nullptr, multiply};
  }
};

/// Reorders four bytes, in each of which the first code has the lowest bits, into a panel's word.
template <unsigned Bits>
std::uint32_t interleaved_word(const std::uint8_t* codes) noexcept {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint32_t four_codes = ~0U >> (32 - 4 * Bits);
  constexpr std::uint32_t two_codes_each_half = ((1U << (2 * Bits)) - 1) * 0x00010001U;
  constexpr std::uint32_t one_code_each_byte = ((1U << Bits) - 1) * 0x01010101U;
  std::uint32_t given = 0;
  std::memcpy(&given, codes, sizeof given);
  std::uint32_t word = 0;
  for (unsigned shift = 0; shift < 8; shift += Bits) {
    std::uint32_t four = (given >> (4 * shift)) & four_codes;
    four = (four | four << (16 - 2 * Bits)) & two_codes_each_half;
    word |= ((four | four << (8 - Bits)) & one_code_each_byte) << shift;
  }
  return word;
}

/// One column of one group, as a model has it.
struct CodeColumn {
  const std::uint8_t* codes = nullptr;  ///< Null past the last column of B.
  float scale = 0;
  float zero = 0;  ///< The code that stands for 0. A symmetric format does not store it.
};

/// Writes column number `column` of the group at `group`.
inline void pack_block_codes(const PanelFormat& format, const CodeColumn& source, Index column,
                             std::byte* group) noexcept {
  std::byte* next = group + 4 * column;
  const auto put = [&](auto value) {
    std::memcpy(next, &value, 4);
    next += 4 * format.width;
  };
  put(source.scale);
  if (format.group_floats == 2) put(-source.zero * source.scale);
  const Index bytes = format.depth_multiple * format.code_bits / 8;
  for (Index at = 0; at < bytes; at += 4) {
    put(source.codes == nullptr ? 0
        : format.code_bits == 4 ? interleaved_word<4>(source.codes + at)
        : format.code_bits == 8 ? interleaved_word<8>(source.codes + at)
                                : interleaved_word<2>(source.codes + at));
  }
}

/// Reads back the weight in row `row` and column `column` of the group at `group`.
inline float block_coded_weight(const PanelFormat& format, const std::byte* group, Index row,
                                Index column) noexcept {
  const auto field = [&]<class T>(Index number, T value) {
    std::memcpy(&value, group + 4 * (number * format.width + column), 4);
    return value;
  };
  const Index bits = format.code_bits;
  const Index place = row % (32 / bits);
  const std::uint32_t word = field(format.group_floats + row / (32 / bits), 0U);
  const auto code =
      static_cast<float>((word >> (8 * (place % 4) + bits * (place / 4))) & ((1U << bits) - 1));
  const float scale = field(0, 0.0F);
  return format.group_floats == 2 ? code * scale + field(1, 0.0F)
                                  : (code - static_cast<float>(1 << (bits - 1))) * scale;
}

}  // namespace weft::detail

#define WEFT_ISA_BODY "weft/kernels/gemm/block_codes.inl"
#include "weft/kernels/simd/for_each_isa.inl"
