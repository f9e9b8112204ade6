// How MatMul, Gemm and their 8-bit relatives read their operands as stacks of matrices.
#pragma once

#include "weft/plan/operator.hpp"

namespace weft::detail {

enum class ProductForm : std::uint8_t {
  matmul,  ///< Any ranks, as in NumPy.
  gemm,    ///< Two matrices, either of which may be transposed.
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
        transposes_a_(is_gemm_ && setup.attributes().flag("transA")),
        transposes_b_(is_gemm_ && setup.attributes().flag("transB")) {}

  /// A vector on the left is one row, and a vector on the right is one column.
  [[nodiscard]] Operand left(const Operand& a) const { return matrix(a, "A", 0, transposes_a_); }
  [[nodiscard]] Operand right(const Operand& b) const { return matrix(b, "B", 1, transposes_b_); }

  /// Takes the axes out of the result again that were added to vectors.
  static Operand result(Operand c, bool a_is_vector, bool b_is_vector) {
    if (a_is_vector) c = c.selected(c.rank() - 2, 0);
    return b_is_vector ? c.selected(c.rank() - 1, 0) : c;
  }

 private:
  [[nodiscard]] Operand matrix(const Operand& x, const char* name, Index new_axis,
                               bool transposes) const {
    require(!is_gemm_ || x.rank() == 2, name, " must be a matrix, but is ", x.shape());
    require(x.rank() > 0, name, " cannot be a scalar");
    return x.rank() == 1 ? x.unsqueezed(new_axis) : transposes ? x.transposed({1, 0}) : x;
  }

  bool is_gemm_;
  bool transposes_a_;
  bool transposes_b_;
};

}  // namespace weft::detail
