// Copies one small matrix between two layouts, with no preparation and no allocation.
//
// GEMM uses this inside a tile, to stage a block of a matrix whose rows are not contiguous. It
// calls the same block kernels as StridedCopy, but names only the few that it needs and none that
// is compiled for each instruction set, because every user of weft/gemm.hpp compiles it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <utility>

#include "weft/core/detail/checks.hpp"
#include "weft/kernels/copy/shuffle.hpp"

namespace weft::detail {

/// `copy_matrix` for elements of the size of T.
template <class T>
[[gnu::noinline]] void copy_matrix_of(std::byte* to, const std::byte* from, Index rows,
                                      Index columns, CopyStrides strides) noexcept {
  constexpr Index size = sizeof(T);
  // The kernels' inner loop runs along a row, so let rows be the target's denser direction.
  if (std::abs(strides.to_row) < std::abs(strides.to_column)) {
    std::swap(rows, columns);
    strides = {strides.to_column, strides.to_row, strides.from_column, strides.from_row};
  }
  if (strides.to_column != size || strides.from_row != size) {
    return copy_elements<size>(to, from, rows, columns, strides);
  }
  // The side with the longer stride is the one whose cache lines evict each other, so each of its
  // lines is finished at once. The kernel does that for the target. For the source it takes strips
  // that are one vector wide.
  const bool follows_source = std::abs(strides.from_column) > std::abs(strides.to_row);
  const Index strip = follows_source ? Shuffles<T>::width : columns;
  for (Index column = 0; column < columns; column += strip) {
    Shuffles<T>::transpose(to + column * size, from + column * strides.from_column, rows,
                           std::min(strip, columns - column), strides);
  }
}

/// Strides count elements, which have 1, 2 or 4 bytes. Source and target do not overlap. A
/// transposition runs on vectors, and any other copy moves one element at a time.
inline void copy_matrix(const void* from, Index from_row_stride, Index from_column_stride, void* to,
                        Index to_row_stride, Index to_column_stride, Index rows, Index columns,
                        Index element_bytes) noexcept {
  WEFT_ASSERT(element_bytes == 1 || element_bytes == 2 || element_bytes == 4);
  const auto copy = element_bytes == 4   ? copy_matrix_of<std::uint32_t>
                    : element_bytes == 2 ? copy_matrix_of<std::uint16_t>
                                         : copy_matrix_of<std::uint8_t>;
  copy(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), rows, columns,
       {to_row_stride * element_bytes, to_column_stride * element_bytes,
        from_row_stride * element_bytes, from_column_stride * element_bytes});
}

}  // namespace weft::detail
