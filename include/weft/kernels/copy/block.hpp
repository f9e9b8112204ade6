// The contract of the kernels that copy a two-dimensional block, and the scalar ones among them.
//
// This folder is Weft's one copy engine. The block kernels are here and in shuffle.hpp and
// wide.inl. Two front ends choose among them: strided_copy.hpp prepares a copy of any rank ahead of
// time, and matrix.hpp copies one small matrix on the spot.
//
// A kernel sees bytes and touches memory through `memcpy` alone, so it serves all types of one
// size. It may write an element twice, and may read the gaps between its source's elements.
#pragma once

#include <cstddef>
#include <cstring>

#include "weft/core/arithmetic.hpp"
#include "weft/kernels/simd/target.hpp"

namespace weft::detail {

/// The distances in bytes from one row to the next, and from one column to the next.
struct CopyStrides {
  Index to_row = 0;
  Index to_column = 0;
  Index from_row = 0;
  Index from_column = 0;
};

/// Neither count is 0, and source and target do not overlap.
using CopyKernel = void (*)(std::byte* to, const std::byte* from, Index rows, Index columns,
                            const CopyStrides& strides) noexcept;

/// Copies one element at a time, and so works for any strides.
template <std::size_t Size>
[[gnu::noinline]] void copy_elements(std::byte* to, const std::byte* from, Index rows,
                                     Index columns, const CopyStrides& strides) noexcept {
  const auto [to_row, to_column, from_row, from_column] = strides;
  for (Index row = 0; row < rows; ++row) {
    std::byte* out = to + row * to_row;
    const std::byte* in = from + row * from_row;
    WEFT_PRAGMA(GCC unroll 4)
    for (Index i = 0; i < columns; ++i)
      std::memcpy(out + i * to_column, in + i * from_column, Size);
  }
}

/// Copies contiguous rows of `Size` to twice `Size` bytes, each as two moves that may overlap.
template <std::size_t Size>
void copy_short_runs(std::byte* to, const std::byte* from, Index rows, Index bytes,
                     const CopyStrides& strides) noexcept {
  const Index to_row = strides.to_row;
  const Index from_row = strides.from_row;
  const Index last = bytes - Index{Size};
  for (Index row = 0; row < rows; ++row) {
    std::memcpy(to + row * to_row, from + row * from_row, Size);
    std::memcpy(to + row * to_row + last, from + row * from_row + last, Size);
  }
}

/// Two moves of the largest size below.
inline constexpr Index longest_short_run = 64;

/// Copies contiguous rows of up to `longest_short_run` bytes.
[[gnu::noinline]] inline void copy_short_runs(std::byte* to, const std::byte* from, Index rows,
                                              Index bytes, const CopyStrides& strides) noexcept {
  if (bytes > 32) return copy_short_runs<32>(to, from, rows, bytes, strides);
  if (bytes > 16) return copy_short_runs<16>(to, from, rows, bytes, strides);
  if (bytes > 8) return copy_short_runs<8>(to, from, rows, bytes, strides);
  if (bytes > 4) return copy_short_runs<4>(to, from, rows, bytes, strides);
  if (bytes > 2) return copy_short_runs<2>(to, from, rows, bytes, strides);
  copy_short_runs<1>(to, from, rows, bytes, strides);
}

}  // namespace weft::detail
