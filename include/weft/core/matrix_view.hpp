// A strided view of a matrix, or of a stack of them, in memory that it does not own.
#pragma once

#include <ranges>
#include <type_traits>

#include "weft/core/arithmetic.hpp"

namespace weft {

/// Element (row, column) of matrix (multi, batch) lies at `data[multi * multi_stride + batch *
/// batch_stride + row * row_stride + column * column_stride]`. In a product, the batches share one
/// B and the multis each have their own. Strides are not negative; any alignment for T will do.
template <class T>
struct MatrixView {
  T* data = nullptr;
  Index rows = 0;
  Index columns = 0;
  Index row_stride = columns;
  Index column_stride = 1;
  Index batches = 1;
  Index batch_stride = 0;
  Index multis = 1;
  Index multi_stride = 0;

  [[nodiscard]] MatrixView transposed() const noexcept {
    return {data,    columns,      rows,   column_stride, row_stride,
            batches, batch_stride, multis, multi_stride};
  }

  /// `count` batches, `stride` elements apart.
  [[nodiscard]] MatrixView with_batches(Index count, Index stride) const noexcept {
    return {data, rows, columns, row_stride, column_stride, count, stride, multis, multi_stride};
  }

  /// `count` multis, `stride` elements apart.
  [[nodiscard]] MatrixView with_multis(Index count, Index stride) const noexcept {
    return {data, rows, columns, row_stride, column_stride, batches, batch_stride, count, stride};
  }

  /// To a view of const, or of void.
  template <class U>
    requires std::is_convertible_v<T*, U*>
  operator MatrixView<U>() const noexcept {  // NOLINT(google-explicit-constructor)
    return {data,    rows,         columns, row_stride,  column_stride,
            batches, batch_stride, multis,  multi_stride};
  }
};

/// Each row is contiguous, and by default the next follows it at once.
template <class T>
MatrixView<T> row_major(T* data, Index rows, Index columns, Index row_stride = 0) noexcept {
  return {data, rows, columns, row_stride != 0 ? row_stride : columns, 1};
}

/// Each column is contiguous, and by default the next follows it at once.
template <class T>
MatrixView<T> column_major(T* data, Index rows, Index columns, Index column_stride = 0) noexcept {
  return {data, rows, columns, 1, column_stride != 0 ? column_stride : rows};
}

namespace detail {

/// Such as a vector, an array or a span, but no temporary that owns its elements.
template <class Range>
concept LastingElements =
    std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range> &&
    std::ranges::borrowed_range<Range> && std::is_class_v<std::remove_cvref_t<Range>>;

}  // namespace detail

/// The same for a container or a span. Throws unless it has exactly `rows * columns` elements.
template <detail::LastingElements Range>
auto row_major(Range&& elements, Index rows, Index columns) {
  detail::require(rows >= 0 && columns >= 0 &&
                      detail::checked_product(rows, columns) == std::ranges::ssize(elements),
                  "a ", rows, "x", columns, " matrix cannot have ", std::ranges::size(elements),
                  " elements");
  return row_major(std::ranges::data(elements), rows, columns);
}

/// The same for a container or a span, with the same check.
template <detail::LastingElements Range>
auto column_major(Range&& elements, Index rows, Index columns) {
  const auto view = row_major(std::forward<Range>(elements), rows, columns);
  return column_major(view.data, rows, columns);
}

}  // namespace weft
