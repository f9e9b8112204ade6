// What a product of narrow operands needs beyond the Epilogue: zero points, scales and C's type.
#pragma once

#include <cstdint>
#include <limits>

#include "weft/core/data_type.hpp"

namespace weft::detail {

/// With 8-bit operands, alpha is 1, beta is 0 or (for s32 output) 1, and modulo 2^32
///
///   sum  = (A - a_zero) (B - b_zero - b_zeros) + bias + beta C + residual      for s32 and u32
///   real = activation(float(sum) * (scale * scales) + float_bias)              for f32
///   byte = clamp(round_to_even(real * c_multiplier) + c_zero, low, high)       for u8 and s8
///
/// With 16-bit operands only `output` counts. It is f32, or f16 for f16 operands, and C has that
/// type also where beta reads it.
///
/// Arrays have one entry per column, from the call's first, and may be null.
struct Conversion {
  DataType output = DataType::s32;
  std::int32_t a_zero = 0;  ///< A value of A's type.
  std::int32_t b_zero = 0;
  const std::int32_t* b_zeros = nullptr;
  float scale = 1;
  const float* scales = nullptr;
  const float* float_bias = nullptr;
  float c_multiplier = 1;
  std::int32_t c_zero = 0;
  std::int32_t low = std::numeric_limits<std::int8_t>::min();  ///< C's type also bounds it.
  std::int32_t high = std::numeric_limits<std::uint8_t>::max();

  /// For a call that starts `column` columns later.
  [[nodiscard]] Conversion from_column(Index column) const noexcept {
    Conversion later = *this;
    if (b_zeros != nullptr) later.b_zeros += column;
    if (scales != nullptr) later.scales += column;
    if (float_bias != nullptr) later.float_bias += column;
    return later;
  }
};

}  // namespace weft::detail
