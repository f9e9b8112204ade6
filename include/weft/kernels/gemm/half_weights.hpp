// The weight format for a float32 B whose values all fit into 16 bits, and its microkernel.
//
// Most language and speech models are trained in float16 or bfloat16, and widened when they are
// exported. Keeping such weights in 16 bits changes no value, and halves the memory that each token
// reads. A panel is that of the float32 kernel with narrower elements, and all arithmetic is
// float32. For products that also round A, see half.hpp.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include "weft/kernels/gemm/decoded.hpp"
#include "weft/kernels/simd/narrow.hpp"

namespace weft::detail {

struct HalfWeightKernels {
  GemmKernel f16;
  GemmKernel bf16;
  bool has_fast_f16;  ///< Whether the CPU widens a vector of float16 with one instruction.
  Index deepest;      ///< The most depth that one call may have.
};

inline bool are_exact_in_bf16(std::span<const float> values) noexcept {
  return std::ranges::all_of(
      values, [](float value) { return (std::bit_cast<std::uint32_t>(value) & 0xffffU) == 0; });
}

inline bool are_exact_in_f16(std::span<const float> values) noexcept {
  return std::ranges::all_of(values, [](float value) {
    const float size = std::abs(value);
    const bool is_normal = size >= 0x1p-14F && size <= 65504;
    return is_normal ? (std::bit_cast<std::uint32_t>(value) & 0x1fffU) == 0
                     : static_cast<float>(Float16(value)) == value;
  });
}

}  // namespace weft::detail

#define WEFT_ISA_BODY "weft/kernels/gemm/half_weights.inl"
#include "weft/kernels/simd/for_each_isa.inl"

namespace weft::detail {

/// Reads back the weight in that row and column of the rows of a panel that start at `rows`.
/// `kernel` is one of the two of `half_weight_kernels`.
inline float half_weight(const GemmKernel& kernel, const std::byte* rows, Index row,
                         Index column) noexcept {
  const auto bits = portable::load_as<std::uint16_t>(rows + 2 * (row * kernel.nr() + column));
  return &kernel == &WEFT_FOR_ISA(kernel.isa, half_weight_kernels).bf16
             ? static_cast<float>(BFloat16::from_bits(bits))
             : static_cast<float>(Float16::from_bits(bits));
}

}  // namespace weft::detail
