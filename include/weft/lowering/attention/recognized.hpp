// "weft.Attention", which passes/recognize_attention.hpp makes. Its inputs are the queries, the
// transposed keys, the values and a bias, and it has the attributes of the Softmax that it
// replaces.
//
// The pass knows no shapes. So this takes all that the two MatMul nodes took, and computes it as
// they would have where the attention step cannot.
#pragma once

#include "weft/lowering/attention/step.hpp"
#include "weft/lowering/normalization/softmax.hpp"

namespace weft::detail {

class RecognizedAttention {
 public:
  explicit RecognizedAttention(const Setup& setup)
      : axes_(setup.attributes(), setup.opset()),
        axis_(setup.attributes().get<Index>("axis", setup.opset() < 13 ? 1 : -1)),
        scale_(setup.attributes().get<float>("weft.scale", 1)),
        zeroes_nan_(setup.attributes().flag("weft.zeroes_nan")),
        operands_(setup, ProductForm::matmul) {}

  Lowered plan(Planner& planner, const Operands& in) const {
    std::optional<AttentionProblem> problem = problem_of(in);
    if (!problem) return by_products(planner, in);
    Operand result = attend(planner, *problem);
    while (result.rank() > in[0].rank()) result = result.selected(0, 0);
    return result;
  }

 private:
  [[nodiscard]] std::optional<AttentionProblem> problem_of(const Operands& in) const {
    const Index rank = in[0].rank();
    const auto fits = [&](const Operand& x) {
      return x.rank() == rank && x.type() == DataType::f32 && x.elements() > 0;
    };
    if (rank < 2 || rank > 4 || !fits(in[0]) || !fits(in[1]) || !fits(in[2]) ||
        (axis_ != -1 && axis_ != rank - 1))
      return {};
    const auto by_heads = [](Operand x) {
      while (x.rank() < 4) x = x.unsqueezed(0);
      return x;
    };
    AttentionProblem problem{by_heads(in[0]), by_heads(in[1]).transposed({0, 1, 3, 2}),
                             by_heads(in[2]), in[3]};
    problem.scale = scale_;
    problem.zeroes_empty_rows = zeroes_nan_;

    const Shape& q = problem.queries.shape();
    const Shape& k = problem.keys.shape();
    if (q[0] != k[0] || (q[1] != k[1] && k[1] != 1) || q[3] != k[3] ||
        k.slice(0, 3) != problem.values.shape().slice(0, 3))
      return {};
    const Shape scores = problem.scores_shape();
    if (in[3] && (in[3].rank() > rank || in[3].type() != DataType::f32 ||
                  broadcast_shape(in[3].shape(), scores) != scores))
      return {};
    return problem;
  }

  Operand multiplied(Planner& planner, const Operand& a, const Operand& b) const {
    return ProductOperands::result(
        matrix_product(planner, operands_.left(a), RightMatrix(operands_.right(b))), a.rank() == 1,
        b.rank() == 1);
  }

  Operand by_products(Planner& planner, const Operands& in) const {
    Term scores(planner, multiplied(planner, in[0], in[1]));
    if (scale_ != 1) scores = scores * scale_;
    const Operand biased = (in[3] ? scores + Term(planner, in[3]) : scores).operand();
    Term weights(planner, softmax(planner, biased, axes_.of(biased)));
    if (zeroes_nan_) weights = where(equal(weights, weights), weights, weights.number(0));
    return multiplied(planner, weights.operand(), in[2]);
  }

  SoftmaxAxes axes_;
  Index axis_;
  float scale_;
  bool zeroes_nan_;
  ProductOperands operands_;
};

}  // namespace weft::detail
