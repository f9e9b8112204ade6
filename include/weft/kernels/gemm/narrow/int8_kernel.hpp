// Makes a microkernel for any pair of byte types out of one multiplying instruction.
//
// Flipping a byte's top bit changes its type and moves its value by 128, which a zero point undoes.
// So B is always packed as signed, and A is gathered as whichever the instruction takes.
#pragma once

#include <type_traits>

#include "weft/kernels/gemm/narrow/common.hpp"
#include "weft/kernels/quantized/coding.hpp"

namespace weft::detail {

inline constexpr Conversion plain_sums = {};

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

/// Which of the operands are signed.
struct Signs {
  bool a = false;
  bool b = false;
  bool staged_a = false;
};

/// A call, with its zero points as the instruction sees them.
struct ByteCall {
  ByteCall(const BandScheme& its_scheme, const GemmCall& its_call, Signs signs) noexcept
      : scheme(its_scheme),
        call(its_call),
        conversion(call.epilogue.conversion != nullptr ? *call.epilogue.conversion : plain_sums),
        a_zero(static_cast<std::uint32_t>(conversion.a_zero) + (signs.a ? 128 : 0) -
               (signs.staged_a ? 128 : 0)),
        b_zero(static_cast<std::uint32_t>(conversion.b_zero) - (signs.b ? 0 : 128)),
        has_b_zero(b_zero != 0 || conversion.b_zeros != nullptr),
        a_flip(signs.a == signs.staged_a ? 0 : 0x80),
        staged_sign(signs.staged_a ? 0x80 : 0) {}

  /// Whether the instruction's own sums are the result.
  [[nodiscard]] bool is_plain() const noexcept {
    return (conversion.output == DataType::s32 || conversion.output == DataType::u32) &&
           a_zero == 0 && !has_b_zero && call.epilogue.is_plain();
  }

  /// Whether the results are bytes, and `c_multiplier` can go into the scales and the bias.
  [[nodiscard]] bool encodes_directly() const noexcept {
    return (conversion.output == DataType::u8 || conversion.output == DataType::s8) &&
           call.epilogue.activation.kind == ActivationKind::none;
  }

  /// The sum of a - a_zero over a gathered row.
  [[nodiscard]] std::uint32_t row_sum(const std::byte* row, Index depth) const noexcept {
    const Index padded = round_up(depth, chunk_multiple);
    return sum_bytes(row, padded, staged_sign) - static_cast<std::uint32_t>(padded) * staged_sign -
           static_cast<std::uint32_t>(depth) * a_zero;
  }

  /// Returns the scheme that the band's first panel was packed for. Panels may come from several
  /// calls of `pack_b`, so this also narrows the band to the panels that have the same scheme.
  const BandScheme& choose_scheme(Band& band) const noexcept {
    if (fast_path == nullptr) return scheme;
    const std::byte* flags = first_panel(scheme, call, band) + flag_offset;
    for (Index n = 0, at = 0; n < band.columns; n += scheme.nr, at += call.b.panel_bytes) {
      if (flags[at] != flags[0]) band.columns = n;
    }
    return flags[0] != std::byte{0} ? *fast_path : scheme;
  }

  const BandScheme& scheme;
  const BandScheme* fast_path = nullptr;
  Index flag_offset = 0;  ///< Of the byte in a panel that says whether it is for the fast path.
  const GemmCall& call;
  const Conversion& conversion;
  std::uint32_t a_zero;
  std::uint32_t b_zero;
  bool has_b_zero;
  std::uint8_t a_flip;
  std::uint8_t staged_sign;
};

}  // namespace weft::detail

#define WEFT_ISA_BODY "weft/kernels/gemm/narrow/int8_finish.inl"
#include "weft/kernels/simd/for_each_isa.inl"

namespace weft::detail {

/// A Dot may name a `FastPath`: a faster Dot with the same tile, which is exact only for some
/// weights. Packing asks its `is_exact_for(steps, bytes)`, and packs for it if that holds for all
/// panels.
template <class Dot>
concept HasFastPath = requires { typename Dot::FastPath; };

template <class Dot>
inline constexpr PanelFormat byte_format = {Dot::nr, 1, Dot::group, 4 * Dot::nr};

/// The byte after the steps says which dot a panel is laid out for.
template <HasFastPath Dot>
inline constexpr PanelFormat byte_format<Dot> = {Dot::nr, 1, Dot::FastPath::group,
                                                 cache_line + 4 * Dot::nr};

/// Besides what tile.inl needs, `Dot` has `takes_signed_a`.
template <class A, class B, class Dot>
struct ByteKernel : NarrowKernel<Dot, byte_format<Dot>> {
  static constexpr PanelFormat format = byte_format<Dot>;

  static void pack_b(const Strided& b, Index depth, Index columns, void* out) noexcept {
    constexpr std::uint8_t flip = std::is_signed_v<B> ? 0 : 0x80;
    NarrowPacker<format, Dot::packed_group>::pack(b, depth, columns, flip, out);
    if constexpr (HasFastPath<Dot>) {
      auto* panels = static_cast<std::byte*>(out);
      const Index size = format.panel_bytes(depth);
      const Index steps = size - format.extra_bytes;
      const Index end = format.bytes(depth, columns);
      bool is_exact = true;
      for (Index at = 0; at < end && is_exact; at += size)
        is_exact = Dot::FastPath::is_exact_for(panels + at, steps);
      if constexpr (Dot::FastPath::packed_group != Dot::packed_group) {
        if (is_exact)
          NarrowPacker<format, Dot::FastPath::packed_group>::pack(b, depth, columns, flip, out);
      }
      for (Index at = 0; at < end; at += size) panels[at + steps] = std::byte{is_exact};
    }
  }

  static void multiply(const GemmCall& call) noexcept {
    ByteCall bytes(scheme_of<Dot, 1>, call,
                   {std::is_signed_v<A>, std::is_signed_v<B>, Dot::takes_signed_a});
    if constexpr (HasFastPath<Dot>) {
      bytes.fast_path = &scheme_of<typename Dot::FastPath, 1>;
      bytes.flag_offset = call.b.panel_bytes - format.extra_bytes;
    }
    constexpr auto* run = WEFT_FOR_ISA(Dot::base_isa, multiply_bytes);
    run(bytes);
  }
};

}  // namespace weft::detail
