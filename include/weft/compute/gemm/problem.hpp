// One call of GEMM with its types erased, and the checks that come before anything is written.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <utility>

#include "weft/core/detail/aligned_buffer.hpp"
#include "weft/core/matrix_view.hpp"
#include "weft/kernels/gemm/conversion.hpp"
#include "weft/kernels/gemm/microkernel.hpp"

namespace weft::detail {

/// A view that knows the size of its elements.
struct AnyMatrix : MatrixView<const void> {
  Index element_bytes = 4;

  AnyMatrix() = default;

  template <class T>
  explicit AnyMatrix(const MatrixView<T>& view) noexcept
      : MatrixView(view.operator MatrixView<const void>()), element_bytes(sizeof(T)) {}

  /// Only C is written, and it comes from a view that is not const.
  [[nodiscard]] std::byte* at(Index multi, Index batch, Index row, Index column) const noexcept {
    const Index offset =
        multi * multi_stride + batch * batch_stride + row * row_stride + column * column_stride;
    return static_cast<std::byte*>(const_cast<void*>(data)) + offset * element_bytes;
  }

  [[nodiscard]] bool is_empty() const noexcept {
    return rows == 0 || columns == 0 || batches == 0 || multis == 0;
  }
  [[nodiscard]] bool has_contiguous_rows() const noexcept {
    return column_stride == 1 || columns <= 1;
  }

  /// Stride and size of each axis.
  [[nodiscard]] std::array<std::pair<Index, Index>, 4> axes() const noexcept {
    return {{{column_stride, columns},
             {row_stride, rows},
             {batch_stride, batches},
             {multi_stride, multis}}};
  }

  void transpose() noexcept {
    std::swap(rows, columns);
    std::swap(row_stride, column_stride);
  }
};

/// B in the microkernel's panels: for each multi and each block of K, all the columns.
struct PackedPanels {
  const GemmKernel* kernel = nullptr;
  Index depth = 0;
  Index columns = 0;
  Index multis = 0;
  Index block_depth = 1;
  AlignedBuffer memory{};

  [[nodiscard]] Index blocks() const noexcept {
    return std::max<Index>(ceil_div(depth, block_depth), 1);
  }

  /// The block that starts at row `k`.
  [[nodiscard]] std::byte* block(Index multi, Index k) const noexcept {
    return memory.data() +
           (multi * blocks() + k / block_depth) * kernel->b.bytes(block_depth, columns);
  }
};

struct GemmProblem {
  const GemmKernel* kernel = nullptr;
  AnyMatrix a{};
  AnyMatrix b{};  ///< Only its sizes, if it is packed.
  const PackedPanels* packed = nullptr;
  AnyMatrix c{};
  AnyMatrix residual{};  ///< Absent if its data is null.
  Epilogue epilogue{};   ///< Without residual and conversion.
  std::optional<Conversion> conversion{};
  DataType sum_type = DataType::f32;
  bool flushes_denormals = false;

  /// Whether C can hold partial sums between the blocks of K.
  [[nodiscard]] bool sums_in_c() const noexcept {
    return !conversion || conversion->output == sum_type;
  }
};

/// The bytes from a matrix's first element to past its last. Throws if the view makes no sense.
inline Index checked_extent(const AnyMatrix& matrix, const char* name) {
  Index last = 0;
  for (const auto& [stride, size] : matrix.axes()) {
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
  const auto axes = c.axes();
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
  const auto& [kernel, a, b, packed, c, residual, epilogue, conversion, sum_type, flushes] =
      problem;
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
  if (epilogue.bias != nullptr) {
    check_apart(c, extent,
                AnyMatrix(row_major(static_cast<const float*>(epilogue.bias), 1, c.columns)),
                "the bias");
  }
  if (residual.data != nullptr) {
    require(residual.rows == c.rows && residual.columns == c.columns &&
                residual.batches == c.batches && residual.multis == c.multis,
            "the residual does not have the sizes of C");
    check_apart(c, extent, residual, "the residual");
  }
}

/// Kernels write rows, so a column-major C is computed as its transpose, B' A', where that is all
/// the same to the rest of the problem. So is a single column, which would leave most lanes idle.
inline void prefer_contiguous_rows(GemmProblem& problem) noexcept {
  auto& [kernel, a, b, packed, c, residual, epilogue, conversion, sum_type, flushes] = problem;
  const bool is_column = c.columns == 1 && c.rows > 1;
  if ((c.has_contiguous_rows() && !is_column) || c.row_stride != 1 || c.batches != 1 ||
      packed != nullptr || epilogue.bias != nullptr || sum_type != DataType::f32) {
    return;
  }
  std::swap(a, b);
  for (AnyMatrix* matrix : {&a, &b, &c, &residual}) matrix->transpose();
}

}  // namespace weft::detail
