// Copies a small matrix between two layouts, for a C or a residual whose rows are not contiguous.
#pragma once

#include <array>
#include <cstring>

#include "weft/kernels/simd/portable.hpp"

namespace weft::detail {

/// The strides count bytes.
struct ByteGrid {
  std::byte* data;
  Index row_stride;
  Index column_stride;

  [[nodiscard]] std::byte* at(Index row, Index column) const noexcept {
    return data + row * row_stride + column * column_stride;
  }
};

/// Four rows and columns of 4-byte elements, which are contiguous along different axes.
inline void transpose_words(const std::byte* from, Index from_stride, std::byte* to,
                            Index to_stride) noexcept {
  std::array<portable::Vec, 4> square;
  WEFT_UNROLL
  for (Index i = 0; i < 4; ++i) std::memcpy(&square[to_size(i)], from + i * from_stride, 16);
  portable::transpose(square);
  WEFT_UNROLL
  for (Index i = 0; i < 4; ++i) std::memcpy(to + i * to_stride, &square[to_size(i)], 16);
}

/// One of the two has contiguous rows. Elements have `size` bytes.
[[gnu::noinline]] inline void copy_grid(ByteGrid from, ByteGrid to, Index rows, Index columns,
                                        Index size) noexcept {
  const bool from_columns = from.row_stride == 4 && to.column_stride == 4;
  const bool has_squares =
      size == 4 && (from_columns || (to.row_stride == 4 && from.column_stride == 4));
  const Index square_rows = has_squares ? rows / 4 * 4 : 0;
  const Index square_columns = columns / 4 * 4;
  for (Index j = 0; j < square_columns; j += 4) {
    for (Index i = 0; i < square_rows; i += 4) {
      transpose_words(from.at(i, j), from_columns ? from.column_stride : from.row_stride,
                      to.at(i, j), from_columns ? to.row_stride : to.column_stride);
    }
  }
  for (Index j = 0; j < columns; ++j) {
    for (Index i = j < square_columns ? square_rows : 0; i < rows; ++i) {
      // A constant size makes it one move.
      size == 4 ? std::memcpy(to.at(i, j), from.at(i, j), 4)
                : std::memcpy(to.at(i, j), from.at(i, j), to_size(size));
    }
  }
}

}  // namespace weft::detail
