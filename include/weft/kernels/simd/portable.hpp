// The vector type for any CPU, and the contract that every other vector type keeps.
//
// Vectors are the compilers' own: + - * / and comparisons work lane by lane, also with a scalar on
// one side, `v[i]` is a lane, and `Vec{}` is zero. Pointers need no alignment.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "weft/core/arithmetic.hpp"
#include "weft/kernels/simd/target.hpp"
#include "weft/platform/isa.hpp"

namespace weft::detail {
/// The lanes of the widest vector type. A multiple of it is whole vectors on every instruction set.
inline constexpr Index most_lanes = 16;
}  // namespace weft::detail

namespace weft::detail::portable {

inline constexpr Isa vector_isa = Isa::portable;
inline constexpr Index lanes = 4;
inline constexpr Index vector_registers = 16;

using Vec = float __attribute__((vector_size(16)));
/// Also the result of a comparison: -1 in the lanes where it holds, and 0 elsewhere.
using IntVec = std::int32_t __attribute__((vector_size(16)));

WEFT_INLINE Vec broadcast(float x) { return Vec{x, x, x, x}; }

/// Loads the first `count` lanes, from 0 to `lanes` of them, and zero into the others. Neither this
/// nor `store_partial` touches memory beyond those elements.
WEFT_INLINE Vec load_partial(const float* from, Index count) {
  return Vec{count > 0 ? from[0] : 0, count > 1 ? from[1] : 0, count > 2 ? from[2] : 0,
             count > 3 ? from[3] : 0};
}

WEFT_INLINE void store_partial(float* to, Vec v, Index count) {
  if (count > 0) to[0] = v[0];
  if (count > 1) to[1] = v[1];
  if (count > 2) to[2] = v[2];
  if (count > 3) to[3] = v[3];
}

/// Returns a b + c. The other vector types round once, but this one may round twice.
WEFT_INLINE Vec fma(Vec a, Vec b, Vec c) { return a * b + c; }

/// A lane of the result is NaN where `b` is NaN. Where only `a` is, it may be NaN or `b`, because
/// x86 and Arm differ in that. So put the operand that may be NaN second.
WEFT_INLINE Vec min(Vec a, Vec b) { return a < b ? a : b; }
WEFT_INLINE Vec max(Vec a, Vec b) { return a > b ? a : b; }

inline Vec sqrt(Vec v) {
  return Vec{std::sqrt(v[0]), std::sqrt(v[1]), std::sqrt(v[2]), std::sqrt(v[3])};
}

/// Rounds to the nearest integer, ties to even.
inline Vec round(Vec v) {
  return Vec{std::rint(v[0]), std::rint(v[1]), std::rint(v[2]), std::rint(v[3])};
}

/// These combine all the lanes, in a fixed order. `reduce_max` may ignore a NaN.
WEFT_INLINE float reduce_sum(Vec v) { return (v[0] + v[2]) + (v[1] + v[3]); }
WEFT_INLINE float reduce_max(Vec v) {
  const Vec pairs = max(v, Vec{v[2], v[3], v[0], v[1]});
  return pairs[0] > pairs[1] ? pairs[0] : pairs[1];
}

/// Lane j of row i changes places with lane i of row j.
WEFT_INLINE void transpose(std::array<Vec, lanes>& rows) {
  const Vec low01 = __builtin_shufflevector(rows[0], rows[1], 0, 4, 1, 5);
  const Vec low23 = __builtin_shufflevector(rows[2], rows[3], 0, 4, 1, 5);
  const Vec high01 = __builtin_shufflevector(rows[0], rows[1], 2, 6, 3, 7);
  const Vec high23 = __builtin_shufflevector(rows[2], rows[3], 2, 6, 3, 7);
  rows[0] = __builtin_shufflevector(low01, low23, 0, 1, 4, 5);
  rows[1] = __builtin_shufflevector(low01, low23, 2, 3, 6, 7);
  rows[2] = __builtin_shufflevector(high01, high23, 0, 1, 4, 5);
  rows[3] = __builtin_shufflevector(high01, high23, 2, 3, 6, 7);
}

}  // namespace weft::detail::portable
