// The 8-bit matrix products: QLinearMatMul, MatMulInteger, QGemm and their relatives.
#pragma once

#include "weft/lowering/product/form.hpp"
#include "weft/lowering/quantized/product.hpp"

namespace weft::detail {

class IntegerMatMul {
 public:
  IntegerMatMul(Setup& setup, ProductForm form, const ProductInputs& at)
      : at_(at),
        operands_(setup, form),
        alpha_(setup.attributes().get<float>("alpha", 1)),
        activation_(get_activation(setup.attributes())) {
    const Operand b = setup.constant(at.b);
    if (!b || b.rank() < 2) return;
    weights_ = pack(setup.planner(), b);
    setup.release_input(at.b);
  }

  Lowered plan(Planner& planner, const Operands& in) const {
    const Quantized a = at_.quantizes_a ? quantize_dynamically(planner, in[0])
                                        : Quantized{in[0], in[at_.a_scale], in[at_.a_zero]};
    a.check_bytes("A");
    Operand left = operands_.left(a.values);
    const RightMatrix b = weights_ ? *weights_ : pack(planner, in[at_.b]);
    const Shape shape = product_shape(left.shape(), b.shape);

    SumRecipe recipe(a, b.type, in, at_);
    if (at_.mixes_scales && are_swapped(recipe.a.scale, recipe.b.scale)) {
      std::swap(recipe.a.scale, recipe.b.scale);
    }
    recipe.alpha = alpha_;
    recipe.activation = activation_;
    for (Operand* x : {&recipe.a.scale, &recipe.a.zero}) shape_parameter(*x, -1, shape);
    for (Operand* x : {&recipe.b.scale, &recipe.b.zero}) shape_parameter(*x, -2, shape);
    if (recipe.bias) static_cast<void>(recipe.bias.broadcast_to(shape));
    const Operand c = planner.allocate(recipe.output, shape);
    Operand result =
        ProductOperands::result(c, a.values.rank() == 1, !weights_ && in[at_.b].rank() == 1);
    if (c.elements() == 0) return result;
    recipe.arrange(planner, shape.back());

    // With one B and one set of parameters for all, the rows of the whole batch make one matrix.
    const bool is_flat = b.shape.rank() == 2 && !recipe.any_parameter([](const Operand& x) {
      return x && x.rank() > 0 && (x.rank() > 2 || x.elements() != x.shape().back());
    });
    const Index rows = c.elements() / shape.back();
    if (is_flat) left = reshape(planner, left, {rows, left.shape().back()});
    left = with_unit_stride(planner, left, left.rank() - 1);
    const Operand matrices = is_flat ? reshape(planner, c, {rows, shape.back()}) : c;
    add_matrix_product(planner, "gemm int8", byte_kernel(left.type(), b.type), left, b,
                       QuantizedOutput(planner, recipe, matrices));
    return result;
  }

 private:
  RightMatrix pack(Planner& planner, const Operand& b) const {
    Quantized{b}.check_bytes("B");
    RightMatrix matrix(operands_.right(b));
    matrix.pack(planner, byte_kernel(DataType::u8, b.type()));
    return matrix;
  }

  /// ONNX Runtime's optimizer takes the two factors of a Mul for the scales, in either order. Only
  /// their shapes tell which follows the columns, and so belongs to B.
  static bool are_swapped(const Operand& a, const Operand& b) {
    if (a.elements() != 1) return a.rank() == 1 || a.shape().back() != 1;
    return b.elements() != 1 && b.rank() > 1 && b.shape()[b.rank() - 2] != 1;
  }

  /// A scale or zero point in a shape that broadcasts to the result and is the same along `axis`,
  /// which is -1 for A's and -2 for B's.
  static void shape_parameter(Operand& x, Index axis, const Shape& result) {
    if (!x) return;
    const Shape given = x.shape();
    if (x.elements() == 1) x = x.restrided({}, {});
    if (x.rank() == 0) return;
    if (x.rank() == 1) x = x.unsqueezed(axis + 2);
    Shape allowed = result;
    allowed[result.rank() + axis] = 1;
    bool fits = x.rank() <= result.rank();
    for (Index i = 1; fits && i <= x.rank(); ++i) {
      const Index size = x.shape()[x.rank() - i];
      fits = size == 1 || size == allowed[result.rank() - i];
    }
    require(fits, "a scale or zero point of shape ", given,
            " is neither a scalar nor one for each ", axis == -1 ? "row" : "column",
            " of the result ", result);
  }

  ProductInputs at_;
  ProductOperands operands_;
  float alpha_;
  Activation activation_;
  std::optional<RightMatrix> weights_;
};

}  // namespace weft::detail
