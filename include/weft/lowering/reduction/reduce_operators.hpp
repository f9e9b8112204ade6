// The Reduce operators and global pooling, as formulas over `reduce`.
#pragma once

#include <limits>

#include "weft/lowering/function_op.hpp"
#include "weft/lowering/reduction/reduce.hpp"

namespace weft::detail {

using ReduceFormula = Term (*)(const Term&, AxisSet);

namespace formula {

template <Reduction kind>
Term reduced(const Term& x, AxisSet axes) {
  if (kind != Reduction::max && kind != Reduction::min) require_numbers(x.type());
  return reduce(kind, x, axes);
}

inline Term l2_norm(const Term& x, AxisSet axes) {
  return real::sqrt(reduce(Reduction::sum_square, x, axes));
}

inline Term log_sum(const Term& x, AxisSet axes) {
  return real::log(reduce(Reduction::sum, x, axes));
}

/// The greatest element is taken out first, so that nothing overflows. It is made finite, so that
/// infinities do not cancel to NaN.
inline Term log_sum_exp(const Term& x, AxisSet axes) {
  const double largest = x.type() == DataType::f64 ? std::numeric_limits<double>::max()
                                                   : double{std::numeric_limits<float>::max()};
  const Term peak = clip(reduce(Reduction::max, x, axes), x.number(-largest), x.number(largest));
  const Term sum = log_of_powers(x - peak, axes);
  return sum + peak;
}

/// Integers are computed as float64, and the result is cut to an integer.
template <ReduceFormula function>
Term in_floats(const Term& x, AxisSet axes) {
  require_numbers(x.type());
  return cast(function(is_floating(x.type()) ? x : cast(x, DataType::f64), axes), x.type());
}

}  // namespace formula

/// The axes are an attribute in early versions, and an input in later ones.
inline Lowering reduce_op(const Setup& setup, ReduceFormula function) {
  const auto given_axes = setup.attributes().get<Ints>("axes", {});
  const bool keeps_axes = setup.attributes().flag("keepdims", true);
  const bool none_means_all = !setup.attributes().flag("noop_with_empty_axes");
  require(given_axes.empty() || !setup.has_input(1),
          "the axes are given both as an attribute and as an input");
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Ints listed = in[1] ? in[1].ints() : given_axes;
    const AxisSet axes = listed.empty() && none_means_all ? AxisSet::range(0, in[0].rank())
                                                          : AxisSet::of(listed, in[0].rank());
    const Operand result = function(Term(planner, in[0]), axes).operand();
    return keeps_axes ? result : axes.squeezed(result);
  };
}

inline AxisSet spatial_axes(const Operand& image) {
  require_floats(image.type());
  require(image.rank() >= 2, "the input needs a batch and a channel axis, but it is ", image);
  return AxisSet::range(2, image.rank());
}

template <Reduction kind>
Lowered global_pool_op(Planner& planner, const Operands& in) {
  return reduce(kind, Term(planner, in[0]), spatial_axes(in[0])).operand();
}

inline Lowering global_lp_pool_op(const Setup& setup) {
  const auto p = setup.attributes().get<Index>("p", 2);
  require(p > 0, "p is ", p, ", but must be positive");
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Term x(planner, in[0]);
    const Term powers = power(real::abs(x), x.number(static_cast<double>(p)));
    const Term sums = reduce(Reduction::sum, powers, spatial_axes(in[0]));
    return power(sums, x.number(1 / static_cast<double>(p))).operand();
  };
}

}  // namespace weft::detail
