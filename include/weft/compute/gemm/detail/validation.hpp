// The checks that a GEMM's operands pass before anything is written.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "weft/compute/product/gemm_problem.hpp"

namespace weft::detail {

/// The stride and the size of each axis.
inline std::array<std::pair<Index, Index>, 4> axes_of(const AnyMatrix& matrix) noexcept {
  return {{{matrix.column_stride, matrix.columns},
           {matrix.row_stride, matrix.rows},
           {matrix.batch_stride, matrix.batches},
           {matrix.multi_stride, matrix.multis}}};
}

/// The bytes from a matrix's first element to past its last. Throws if the view makes no sense.
inline Index checked_extent(const AnyMatrix& matrix, const char* name) {
  Index last = 0;
  for (const auto& [stride, size] : axes_of(matrix)) {
    require(stride >= 0 && size >= 0, name, " has a negative size or stride");
    if (size > 1) last = checked_sum(last, checked_product(stride, size - 1));
  }
  if (matrix.is_empty()) return 0;
  require(matrix.data != nullptr, name, " is null");
  return checked_product(checked_sum(last, 1), matrix.element_bytes);
}

/// Two blocks of one larger matrix may interleave without sharing an element.
inline bool lie_side_by_side(const AnyMatrix& first, const AnyMatrix& second,
                             Index distance) noexcept {
  const auto lines = [](const AnyMatrix& matrix) {  // the pitch and the length, in bytes
    const bool by_rows = matrix.row_stride > matrix.column_stride;
    const Index step = by_rows ? matrix.column_stride : matrix.row_stride;
    const Index length = ((by_rows ? matrix.columns : matrix.rows) - 1) * step + 1;
    const Index pitch = std::max(matrix.row_stride, matrix.column_stride);
    const bool is_regular =
        pitch > 0 && matrix.batch_stride % pitch == 0 && matrix.multi_stride % pitch == 0;
    return std::pair(is_regular ? pitch * matrix.element_bytes : 0, length * matrix.element_bytes);
  };
  const auto [pitch, length] = lines(first);
  const auto [other_pitch, other_length] = lines(second);
  return pitch > 0 && pitch == other_pitch && distance % pitch >= length &&
         distance % pitch + other_length <= pitch;
}

inline void check_apart(const AnyMatrix& c, Index c_extent, const AnyMatrix& input,
                        const char* name) {
  const Index extent = checked_extent(input, name);
  const auto distance = static_cast<Index>(static_cast<std::intptr_t>(
      std::bit_cast<std::uintptr_t>(input.data) - std::bit_cast<std::uintptr_t>(c.data)));
  if (c_extent == 0 || extent == 0 || distance >= c_extent || distance <= -extent) return;
  require(
      distance >= 0 ? lie_side_by_side(c, input, distance) : lie_side_by_side(input, c, -distance),
      "C overlaps ", name);
}

/// Each axis must step over all of those with smaller strides.
inline void check_distinct_elements(const AnyMatrix& c) {
  const auto axes = axes_of(c);
  for (std::size_t i = 0; i < axes.size() && !c.is_empty(); ++i) {
    Index inner = 0;
    for (std::size_t j = 0; j < axes.size(); ++j) {
      if (j != i && axes[j].first <= axes[i].first) inner += axes[j].first * (axes[j].second - 1);
    }
    require(axes[i].second == 1 || axes[i].first > inner,
            "the strides of C make its elements overlap");
  }
}

inline void check(const GemmProblem& problem) {
  const auto& [kernel, a, b, packed, c, residual, output, sum_type] = problem;
  require(a.columns == b.rows && c.rows == a.rows && c.columns == b.columns, "A is ", a.rows, "x",
          a.columns, " and B is ", b.rows, "x", b.columns, ", which does not give the ", c.rows,
          "x", c.columns, " of C");
  require(a.batches == c.batches && b.batches == 1, "A has ", a.batches, " batches, B ", b.batches,
          " and C ", c.batches, ", but those of A and C must match and share one B");
  require(a.multis == c.multis && b.multis == c.multis, "A has ", a.multis, " multis, B ", b.multis,
          " and C ", c.multis);
  const Index extent = checked_extent(c, "C");
  check_distinct_elements(c);
  check_apart(c, extent, a, "A");
  if (packed == nullptr) check_apart(c, extent, b, "B");
  if (output.bias != nullptr) {
    check_apart(c, extent,
                AnyMatrix(row_major(static_cast<const float*>(output.bias), 1, c.columns)),
                "the bias");
  }
  if (residual.data != nullptr) {
    require(residual.rows == c.rows && residual.columns == c.columns &&
                residual.batches == c.batches && residual.multis == c.multis,
            "the residual does not have the sizes of C");
    check_apart(c, extent, residual, "the residual");
  }
}

}  // namespace weft::detail
