// Eigen's matrices, maps, blocks and transposes as Weft's views, and back. Nothing is copied.
#pragma once

#include <Eigen/Core>
#include <type_traits>

#include "weft/core/matrix_view.hpp"
#include "weft/core/tensor.hpp"

namespace weft {
namespace detail {

/// Eigen's 16-bit types have the same bits as Weft's.
template <class T>
using FromEigen =
    std::conditional_t<std::is_same_v<T, Eigen::half>, Float16,
                       std::conditional_t<std::is_same_v<T, Eigen::bfloat16>, BFloat16, T>>;

/// Accepts what derives from a dense expression, as `head`, `tail` and `segment` do from a block.
template <class Derived>
void as_dense(const Eigen::DenseBase<Derived>&);

/// A `Ref<const M>` evaluates what it cannot refer to into a matrix of its own.
template <class M>
inline constexpr bool may_own_copy = false;
template <class M, int options, class Stride>
inline constexpr bool may_own_copy<Eigen::Ref<const M, options, Stride>> = true;
template <class M>
inline constexpr bool may_own_copy<const M> = may_own_copy<M>;

/// Eigen keeps that matrix in a protected member.
template <class Ref>
struct RefInspector : Ref {
  static bool owns_copy(const Ref& ref) noexcept {
    return ref.size() > 0 && ref.data() == (ref.*&RefInspector::m_object).data();
  }
};

}  // namespace detail

/// An Eigen expression that lies in memory, unlike a sum or a product. A temporary that owns its
/// memory is none, since a view would outlive it.
template <class M, class Plain = std::remove_cvref_t<M>>
concept EigenInMemory =
    requires(const Plain& plain) { detail::as_dense(plain); } &&
    ((Plain::Flags & Eigen::DirectAccessBit) != 0) &&
    (std::is_lvalue_reference_v<M> || !std::is_base_of_v<Eigen::PlainObjectBase<Plain>, Plain>);

/// For GEMM. The view is of const elements if the expression is read-only. Throws for a
/// temporary `Ref<const>` that owns a copy, since the view would outlive that.
template <EigenInMemory M>
auto matrix_view(M&& matrix) noexcept(!detail::may_own_copy<M>) {
  if constexpr (detail::may_own_copy<M>) {
    detail::require(!detail::RefInspector<std::remove_const_t<M>>::owns_copy(matrix),
                    "this temporary Eigen::Ref owns a copy, which a view would outlive: keep the "
                    "Ref in a variable");
  }
  using Scalar = std::remove_pointer_t<decltype(matrix.data())>;
  using Plain = detail::FromEigen<std::remove_const_t<Scalar>>;
  using T = std::conditional_t<std::is_const_v<Scalar>, const Plain, Plain>;
  return MatrixView<T>{reinterpret_cast<T*>(matrix.data()), matrix.rows(), matrix.cols(),
                       matrix.rowStride(), matrix.colStride()};
}

/// The elements of a matrix in row-major order, as a model's output buffer or for a TensorView.
/// Throws unless they lie in that order without gaps, as in a row-major matrix or a vector.
template <EigenInMemory M>
auto elements_of(M&& matrix) {
  const auto view = matrix_view(std::forward<M>(matrix));
  detail::require((view.columns <= 1 || view.column_stride == 1) &&
                      (view.rows <= 1 || view.row_stride == view.columns),
                  "a tensor is row-major without gaps, but this ", view.rows, "x", view.columns,
                  " matrix has the strides ", view.row_stride, " and ", view.column_stride);
  return std::span(view.data, detail::to_size(view.rows * view.columns));
}

/// A model's input of that shape. Throws as `elements_of` does, or if the count is wrong.
template <EigenInMemory M>
TensorView tensor_view(M&& matrix, const Shape& shape) {
  return {shape, elements_of(std::forward<M>(matrix))};
}

/// A model's input of the shape [rows, columns].
template <EigenInMemory M>
TensorView tensor_view(M&& matrix) {
  const Shape shape = {matrix.rows(), matrix.cols()};
  return tensor_view(std::forward<M>(matrix), shape);
}

/// A tensor as a read-only matrix whose columns are its last axis. Throws unless it holds T.
template <class T>
auto eigen_map(const TensorView& tensor) {
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const Shape& shape = tensor.shape();
  const Index leading = std::max<Index>(shape.rank() - 1, 0);
  return Eigen::Map<const Matrix>(
      reinterpret_cast<const T*>(tensor.values<detail::FromEigen<T>>().data()),
      static_cast<Eigen::Index>(shape.slice(0, leading).elements()),
      static_cast<Eigen::Index>(shape.slice(leading, shape.rank()).elements()));
}

}  // namespace weft
