// Attention as products and element-wise formulas over the matrix of all scores. It serves the
// nodes that ask for that matrix, and what the kernels do not take: float64, and very deep heads.
#pragma once

#include <limits>

#include "weft/lowering/attention/problem.hpp"
#include "weft/lowering/linear/matrix_product.hpp"
#include "weft/lowering/reduction/reduce.hpp"
#include "weft/lowering/shape/constants.hpp"

namespace weft::detail {

/// How far the scores have come. The values are those of Attention's `qk_matmul_output_mode`.
enum class ScoreStage : std::uint8_t { scaled, capped, masked, normalized };

/// A B for each head, where B has a matrix for each group of heads.
inline Operand product_by_groups(Planner& planner, const Operand& a, const Operand& b) {
  const Index groups = b.shape()[1];
  const Operand c = matrix_product(planner, split_axis(a, 1, groups, a.shape()[1] / groups),
                                   RightMatrix(b.unsqueezed(2)));
  return reshape(planner, c, {a.shape()[0], a.shape()[1], a.shape()[2], b.shape()[3]});
}

/// Whether each query sees each key, in a shape that broadcasts to the scores.
inline Term seen_keys(Planner& planner, const AttentionProblem& problem) {
  const Shape shape = problem.scores_shape();
  const auto of_batch = [&](const Operand& x) {
    return Term(planner, x).reshaped({shape[0], 1, 1, 1});
  };
  const Term key(planner, progression<Index, Index>(planner, {shape[3]}, 0, 1));
  const Term query(planner, progression<Index, Index>(planner, {shape[2], 1}, 0, 1));
  const Term ahead = key - (problem.offsets ? query + of_batch(problem.offsets)
                                            : query + static_cast<double>(problem.offset));
  const Term seen =
      minimum(less(ahead, ahead.number(static_cast<double>(problem.keys_after + 1))),
              less(ahead.number(static_cast<double>(-problem.keys_before - 1)), ahead));
  return problem.lengths ? minimum(seen, less(key, of_batch(problem.lengths))) : seen;
}

inline Operand attention_scores(Planner& planner, const AttentionProblem& problem,
                                ScoreStage stage) {
  const Operand products =
      product_by_groups(planner, problem.queries, problem.keys.transposed({0, 1, 3, 2}));
  const double depth = static_cast<double>(problem.queries.shape()[3]);
  Term scores = Term(planner, products) * (problem.scale ? *problem.scale : 1 / std::sqrt(depth));
  if (stage >= ScoreStage::capped && problem.softcap != 0) {
    scores = activate(scores / problem.softcap, Activation::tanh()) * problem.softcap;
  }
  if (stage < ScoreStage::masked) return scores.operand();
  if (problem.bias) scores = scores + Term(planner, problem.bias);
  Operand masked = where(seen_keys(planner, problem), scores,
                         scores.number(-std::numeric_limits<double>::infinity()))
                       .operand();
  if (stage == ScoreStage::masked) return masked;

  const Term x(planner, masked);
  const AxisSet keys = AxisSet::only(3);
  const Term lowest = x.number(std::numeric_limits<float>::lowest());
  const Term peak = maximum(reduce(Reduction::max, x, keys), lowest);
  const Term powers = real::exp(x - peak);
  Term sum = reduce(Reduction::sum, powers, keys);
  if (problem.sinks) {
    sum = sum + real::exp(Term(planner, problem.sinks).reshaped({x.shape()[1], 1, 1}) - peak);
  }
  if (problem.zeroes_empty_rows) sum = where(equal(sum, x.number(0)), x.number(1), sum);
  return (powers / sum).operand();
}

}  // namespace weft::detail
