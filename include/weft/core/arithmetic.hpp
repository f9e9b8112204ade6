// The integer type of all sizes, and arithmetic on it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "weft/core/error.hpp"

namespace weft {

/// Sizes, strides, offsets and tile numbers. Signed, and 64 bits wide on every target, as in ONNX.
using Index = std::int64_t;

namespace detail {

constexpr Index ceil_div(Index value, Index divisor) noexcept {
  return (value + divisor - 1) / divisor;
}

constexpr Index round_up(Index value, Index multiple) noexcept {
  return ceil_div(value, multiple) * multiple;
}

/// Cuts `total` into as few pieces of at most `most` as possible, and evens them out. Returns the
/// size of a piece, which is a multiple of `unit`, and at least that.
constexpr Index even_piece(Index total, Index most, Index unit = 1) noexcept {
  const Index units = std::max<Index>(ceil_div(total, unit), 1);
  return ceil_div(units, ceil_div(units, std::max<Index>(most / unit, 1))) * unit;
}

/// For the standard library, which counts in `size_t`. `value` is not negative.
constexpr std::size_t to_size(Index value) noexcept { return static_cast<std::size_t>(value); }

inline Index checked_product(Index a, Index b) {
  Index product = 0;
  if (__builtin_mul_overflow(a, b, &product)) fail_invalid("size ", a, " x ", b, " overflows");
  return product;
}

/// `a + b`, or the largest Index if that overflows. It is for budgets, which may be unlimited. `b`
/// is not negative.
constexpr Index saturating_sum(Index a, Index b) noexcept {
  return a > INT64_MAX - b ? INT64_MAX : a + b;
}

inline Index checked_sum(Index a, Index b) {
  Index sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) fail_invalid("size ", a, " + ", b, " overflows");
  return sum;
}

}  // namespace detail
}  // namespace weft
