// How MatMul, Gemm and their 8-bit relatives read their operands as stacks of matrices.
#pragma once

#include "weft/plan/operator.hpp"

namespace weft::detail {

enum class ProductForm : std::uint8_t {
  matmul,  ///< Any ranks, as in NumPy.
  gemm,    ///< B is a matrix, and either may be transposed.
  fused,   ///< Any ranks, and either may have its matrices or its batch axes transposed.
};

/// The shape of A B, where both have at least two axes. Throws if they do not fit.
inline Shape product_shape(const Shape& a, const Shape& b) {
  require(a.back() == b[b.rank() - 2], "cannot multiply ", a, " by ", b, ": ", a.back(),
          " columns meet ", b[b.rank() - 2], " rows");
  Shape shape = broadcast_shape(a.slice(0, a.rank() - 2), b.slice(0, b.rank() - 2));
  shape.push_back(a[a.rank() - 2]);
  shape.push_back(b.back());
  return shape;
}

class ProductOperands {
 public:
  ProductOperands(const Setup& setup, ProductForm form)
      : is_gemm_(form == ProductForm::gemm),
        needs_matrix_a_(is_gemm_ && setup.opset() < 29),
        a_{form != ProductForm::matmul && setup.attributes().flag("transA"),
           form == ProductForm::fused && setup.attributes().flag("transBatchA")},
        b_{form != ProductForm::matmul && setup.attributes().flag("transB"),
           form == ProductForm::fused && setup.attributes().flag("transBatchB")} {}

  /// A vector on the left is one row, and a vector on the right is one column.
  [[nodiscard]] Operand left(const Operand& a) const {
    require(!needs_matrix_a_ || a.rank() == 2, "A must be a matrix, but is ", a.shape());
    return matrix(a, "A", 0, a_);
  }

  [[nodiscard]] Operand right(const Operand& b) const {
    require(!is_gemm_ || b.rank() == 2, "B must be a matrix, but is ", b.shape());
    return matrix(b, "B", 1, b_);
  }

  /// Takes the axes out of the result again that were added to vectors.
  static Operand result(Operand c, bool a_is_vector, bool b_is_vector) {
    if (a_is_vector) c = c.selected(c.rank() - 2, 0);
    return b_is_vector ? c.selected(c.rank() - 1, 0) : c;
  }

 private:
  struct Transposition {
    bool of_matrix;
    bool of_batch;  ///< The first axis is that of the rows, and the batch axes follow it.
  };

  static Operand matrix(const Operand& x, const char* name, Index new_axis, Transposition how) {
    const Index rank = x.rank();
    require(rank > 0, name, " cannot be a scalar");
    if (rank == 1) return x.unsqueezed(new_axis);
    Shape axes = natural_order(rank);
    if (how.of_batch) std::rotate(axes.begin(), axes.begin() + 1, axes.end() - 1);
    if (how.of_matrix) std::swap(axes[rank - 2], axes[rank - 1]);
    return x.transposed(axes);
  }

  bool is_gemm_;
  bool needs_matrix_a_;
  Transposition a_;
  Transposition b_;
};

}  // namespace weft::detail
