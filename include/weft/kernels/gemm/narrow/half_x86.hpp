// The product of bf16 for AVX-512 BF16. The instruction takes subnormals as zero.
#pragma once

#include "weft/kernels/gemm/narrow/half_kernel.hpp"

#if WEFT_X86
WEFT_BEGIN_AVX512_BF16
namespace weft::detail::avx512::bf16 {

struct Dot : RowDot<Vec, 8, 2, 2, 2, 2> {
  static constexpr std::string_view name = "bf16 vdpbf16ps";
  static constexpr Isa isa = Isa::avx512_bf16;
  static constexpr Index speed = 64;
  static constexpr auto run = multiply_halves;

  WEFT_INLINE static __m512i left(const std::byte* a, Index r, Index /*part*/) {
    return _mm512_set1_epi32(load_as<std::int32_t>(a + r * staged_stride));
  }
  WEFT_INLINE static __m512i right(const std::byte* b, Index v, Index /*part*/) {
    return _mm512_loadu_si512(b + 64 * v);
  }
  WEFT_INLINE static Vec add(Vec sum, __m512i a, __m512i b, Index /*r*/) {
    return _mm512_dpbf16_ps(sum, __builtin_bit_cast(__m512bh, a), __builtin_bit_cast(__m512bh, b));
  }
};

#include "weft/kernels/gemm/narrow/tile.inl"

}  // namespace weft::detail::avx512::bf16
WEFT_END_TARGET
#endif
