// Makes a microkernel for any pair of byte types out of one multiplying instruction.
//
// Flipping a byte's top bit changes its type and moves its value by 128, which a zero point undoes.
// So B is always packed as signed, and A is gathered as whichever the instruction takes.
#pragma once

#include <algorithm>
#include <type_traits>

#include "weft/kernels/gemm/narrow/common.hpp"

namespace weft::detail {

inline constexpr Conversion plain_sums = {};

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
        staged_sign(signs.staged_a ? 0x80 : 0) {
    const std::int32_t least = conversion.output == DataType::s8 ? -128 : 0;
    low = static_cast<float>(std::max(conversion.low, least) - conversion.c_zero);
    high = static_cast<float>(std::min(conversion.high, least + 255) - conversion.c_zero);
  }

  /// The sum of a - a_zero over a gathered row.
  [[nodiscard]] std::uint32_t row_sum(const std::byte* row, Index depth) const noexcept {
    const Index padded = round_up(depth, chunk_multiple);
    return sum_bytes(row, padded, staged_sign) - static_cast<std::uint32_t>(padded) * staged_sign -
           static_cast<std::uint32_t>(depth) * a_zero;
  }

  const BandScheme& scheme;
  const GemmCall& call;
  const Conversion& conversion;
  std::uint32_t a_zero;
  std::uint32_t b_zero;
  bool has_b_zero;
  std::uint8_t a_flip;
  std::uint8_t staged_sign;
  float low = 0;  ///< Of a requantized value, before its zero point is added.
  float high = 0;
};

/// Beyond what tile.inl needs, `Dot` has `takes_signed_a`, and `run`: its `multiply_bytes`.
template <class A, class B, class Dot>
struct ByteKernel : NarrowKernel<Dot, 1> {
  static void pack_b(const Strided& b, Index depth, Index columns, void* out) noexcept {
    ByteKernel::Packer::pack(b, depth, columns, std::is_signed_v<B> ? 0 : 0x80, out);
  }

  static void multiply(const GemmCall& call) noexcept {
    Dot::run({ByteKernel::scheme,
              call,
              {std::is_signed_v<A>, std::is_signed_v<B>, Dot::takes_signed_a}});
  }
};

}  // namespace weft::detail

#define WEFT_ISA_BODY "weft/kernels/gemm/narrow/int8_finish.inl"
#include "weft/kernels/simd/for_each_isa.inl"
