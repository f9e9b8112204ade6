// The 8-bit matrix products: QLinearMatMul, MatMulInteger, QGemm and their relatives.
#pragma once

#include "weft/lowering/linear/matmul.hpp"
#include "weft/lowering/quantized/product.hpp"

namespace weft::detail {

/// B of a product, [batch..., K, N], packed.
struct ByteMatrix {
  ByteMatrix(Planner& planner, const Operand& matrix)
      : type(matrix.type()),
        shape(matrix.shape()),
        blocks(shape[shape.rank() - 2], matrix.is_constant()),
        panels(pack_byte_panels(planner, matrix, blocks)) {}

  DataType type;
  Shape shape;
  DepthBlocks blocks;
  Operand panels;
};

/// The rows of `a` and `c` are contiguous. Where a parameter changes from row to row, each row is a
/// product of its own.
inline void add_byte_product(Planner& planner, const Operand& a, const ByteMatrix& b,
                             const SumRecipe& recipe, const Operand& c) {
  const Index row_axis = c.rank() - 2;
  const auto over_rows = [&](Operand x) {
    if (!x) return Shape::filled(c.rank(), 0);
    if (x.rank() > 0) x = x.sliced(x.rank() - 1, 0, 1);
    return x.broadcast_to(c.shape()).strides();
  };
  const std::array<Shape, 8> strides = {c.strides(),
                                        over_rows(a),
                                        over_rows(b.panels.unsqueezed(b.panels.rank() - 1)),
                                        over_rows(recipe.a_scale),
                                        over_rows(recipe.a_zero),
                                        over_rows(recipe.b_scale),
                                        over_rows(recipe.b_zero),
                                        over_rows(recipe.bias)};
  const bool by_rows = std::any_of(strides.begin() + 3, strides.end(),
                                   [&](const Shape& steps) { return steps[row_axis] != 0; });
  const LoopNest<8> batches(c.shape(), strides, natural_order(row_axis + (by_rows ? 1 : 0)));
  const GemmKernel* kernel = &byte_kernel(a.type(), b.type);
  const DepthBlocks& blocks = b.blocks;
  const ProductGrid grid(
      *kernel, batches.elements(), by_rows ? 1 : c.shape()[row_axis], c.shape().back(),
      blocks.largest_depth(),
      {.flops_per_output = byte_finish_flops + activation_flops(recipe.activation),
       .scalars_per_row = 20});
  const Index c_stride = strides[0][row_axis];
  const Index a_stride = strides[1][row_axis];

  const SumRefs sums(planner, recipe);
  const auto left = planner.read<std::byte>(a);
  const auto right = planner.read<std::byte>(b.panels);
  const ByteProduct product(planner, *kernel, blocks, c.shape().back(), c);
  planner.add_step("gemm int8", grid.work(blocks.count()), [=](const Tile& tile) {
    const DepthBlocks::Range k = blocks[tile.round];
    grid.for_each_block(tile, INT32_MAX, [&](const ProductGrid::Block& block) {
      const auto at = batches.offsets(block.batch);
      const std::byte* rows = tile[left] + at[1] + block.row * a_stride + k.first;
      product.multiply(tile, block, k.depth, LeftOperand::in_place(rows, a_stride),
                       tile[right] + at[2], at[0] + block.row * c_stride, c_stride,
                       sums(tile, block.column, {at[3], at[4], at[5], at[6], at[7]}));
    });
  });
}

class IntegerMatMul {
 public:
  IntegerMatMul(Setup& setup, ProductForm form, const ProductInputs& at)
      : at_(at),
        form_(form),
        transposes_a_(form == ProductForm::gemm && setup.attributes().flag("transA")),
        transposes_b_(form == ProductForm::gemm && setup.attributes().flag("transB")),
        alpha_(setup.attributes().get<float>("alpha", 1)),
        activation_(get_activation(setup.attributes())) {
    const Operand b = setup.constant(at.b);
    if (!b || b.rank() < 2) return;
    weights_.emplace(setup.planner(), as_right_matrix(b));
    setup.release_input(at.b);
  }

  Lowered plan(Planner& planner, const Operands& in) const {
    const Quantized a = at_.quantizes_a ? quantize_dynamically(planner, in[0])
                                        : Quantized{in[0], in[at_.a_scale], in[at_.a_zero]};
    a.check_bytes("A");
    check_rank(a.values, "A");
    const ByteMatrix b = weights_ ? *weights_ : ByteMatrix(planner, as_right_matrix(in[at_.b]));
    const bool a_is_vector = a.values.rank() == 1;
    Operand left = a_is_vector     ? a.values.unsqueezed(0)
                   : transposes_a_ ? a.values.transposed({1, 0})
                                   : a.values;
    const Shape shape = product_shape(left.shape(), b.shape);

    SumRecipe recipe(a, b.type, in, at_);
    recipe.alpha = alpha_;
    recipe.activation = activation_;
    Operand c = multiply(planner, left, b, recipe, shape);
    if (a_is_vector) c = c.selected(c.rank() - 2, 0);
    return !weights_ && in[at_.b].rank() == 1 ? c.selected(c.rank() - 1, 0) : c;
  }

 private:
  void check_rank(const Operand& x, const char* name) const {
    require(form_ != ProductForm::gemm || x.rank() == 2, name, " must be a matrix, but is ",
            x.shape());
    require(x.rank() > 0, name, " cannot be a scalar");
  }

  [[nodiscard]] Operand as_right_matrix(const Operand& b) const {
    Quantized{b}.check_bytes("B");
    check_rank(b, "B");
    return b.rank() == 1 ? b.unsqueezed(1) : transposes_b_ ? b.transposed({1, 0}) : b;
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

  static Operand multiply(Planner& planner, Operand a, const ByteMatrix& b, SumRecipe recipe,
                          const Shape& shape) {
    for (Operand* x : {&recipe.a_scale, &recipe.a_zero}) shape_parameter(*x, -1, shape);
    for (Operand* x : {&recipe.b_scale, &recipe.b_zero}) shape_parameter(*x, -2, shape);
    if (recipe.bias) static_cast<void>(recipe.bias.broadcast_to(shape));
    Operand c = planner.allocate(recipe.output, shape);
    if (c.elements() == 0) return c;
    recipe.arrange(planner, shape.back());

    // With one B and one set of parameters for all, the rows of the whole batch make one matrix.
    const auto is_one_row = [](const Operand& x) {
      return !x || x.rank() == 0 || (x.rank() <= 2 && x.elements() == x.shape().back());
    };
    const bool is_flat = b.shape.rank() == 2 && is_one_row(recipe.a_scale) &&
                         is_one_row(recipe.a_zero) && is_one_row(recipe.b_scale) &&
                         is_one_row(recipe.b_zero) && is_one_row(recipe.bias);
    const Index rows = c.elements() / shape.back();
    if (is_flat) a = reshape(planner, a, {rows, a.shape().back()});
    a = with_unit_stride(planner, a, a.rank() - 1);
    add_byte_product(planner, a, b, recipe,
                     is_flat ? reshape(planner, c, {rows, shape.back()}) : c);
    return c;
  }

  ProductInputs at_;
  ProductForm form_;
  bool transposes_a_;
  bool transposes_b_;
  float alpha_;
  Activation activation_;
  std::optional<ByteMatrix> weights_;
};

}  // namespace weft::detail
