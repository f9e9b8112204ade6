// One call of `weft::gemm` with its types erased, so that its jobs are compiled only once.
#pragma once

#include <utility>

#include "weft/compute/product/multiply.hpp"
#include "weft/core/matrix_view.hpp"

namespace weft::detail {

/// A view that knows the size of its elements.
struct AnyMatrix : MatrixView<const void> {
  Index element_bytes = 4;

  AnyMatrix() = default;

  template <class T>
  explicit AnyMatrix(const MatrixView<T>& view) noexcept
      : MatrixView(view.operator MatrixView<const void>()), element_bytes(sizeof(T)) {}

  [[nodiscard]] bool is_empty() const noexcept {
    return rows == 0 || columns == 0 || batches == 0 || multis == 0;
  }
  [[nodiscard]] bool has_contiguous_rows() const noexcept {
    return column_stride == 1 || columns <= 1;
  }

  /// One matrix of the stack. If the stack is absent, so is that.
  [[nodiscard]] Strided matrix(Index multi = 0, Index batch = 0) const noexcept {
    const Index offset = data != nullptr ? multi * multi_stride + batch * batch_stride : 0;
    const void* const first = static_cast<const std::byte*>(data) + offset * element_bytes;
    return {first, row_stride, has_contiguous_rows() ? 1 : column_stride, element_bytes};
  }
};

struct GemmProblem {
  const GemmKernel* kernel = nullptr;
  AnyMatrix a{};
  AnyMatrix b{};  ///< If it is packed, this has its sizes, and as its data the packed memory.
  const PackedWeights* packed = nullptr;
  AnyMatrix c{};
  AnyMatrix residual{};    ///< Absent if its data is null.
  ProductOutput output{};  ///< Its C and residual are ignored, since they depend on the batch.
  DataType sum_type = DataType::f32;

  /// Whether C can hold partial sums between the blocks of K.
  [[nodiscard]] bool sums_in_c() const noexcept {
    return !output.conversion || output.conversion->output == sum_type;
  }

  /// Kernels write rows, so a column-major C is computed as its transpose, B' A', if nothing else
  /// in the problem depends on which is which. So is a single column, which would leave most lanes
  /// of a vector idle.
  void prefer_contiguous_rows() noexcept {
    const bool is_column = c.columns == 1 && c.rows > 1;
    if ((c.has_contiguous_rows() && !is_column) || c.row_stride != 1 || c.batches != 1 ||
        packed != nullptr || output.has_column_operands() || sum_type != DataType::f32) {
      return;
    }
    std::swap(a, b);
    for (AnyMatrix* matrix : {&a, &b, &c, &residual}) {
      std::swap(matrix->rows, matrix->columns);
      std::swap(matrix->row_stride, matrix->column_stride);
    }
  }
};

}  // namespace weft::detail
