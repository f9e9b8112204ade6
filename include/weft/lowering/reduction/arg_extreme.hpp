// The operators ArgMax and ArgMin, as two reductions, so that they need no kernel of their own.
//
// The first finds the extreme of each line. Each element then gets its position as a float, plus a
// *penalty* of infinity unless it equals that extreme, and the second reduction takes the least of
// those. For the last such position, the penalty is subtracted and the greatest is taken.
#pragma once

#include <limits>

#include "weft/lowering/reduction/reduce.hpp"
#include "weft/lowering/shape/constants.hpp"

namespace weft::detail {

/// 0 where `x` is the extreme, and infinity elsewhere.
inline Term penalty(const Term& x, const Term& extreme, const Term& place) {
  if (x.type() == DataType::f32) {
    return {{"penalty", map_kernels().penalty, x.type(), true, 4}, {x, extreme}};
  }
  const Term zero = place.number(0);
  const Term far =
      where(equal(x, extreme), zero, place.number(std::numeric_limits<double>::infinity()));
  return is_floating(x.type()) ? where(equal(x, x), far, zero) : far;
}

/// The number of each position in a line of that shape, as a float that holds it exactly.
inline Term places_in_line(Planner& planner, const Shape& line) {
  constexpr Index exact_in_f32 = Index{1} << 24;
  return {planner, line.elements() <= exact_in_f32
                       ? progression<float, Index>(planner, line, 0, 1)
                       : progression<double, Index>(planner, line, 0, 1)};
}

/// The one of `places` at which each line has its extreme. As in NumPy, a NaN counts as that.
inline Term place_of_extreme(Reduction kind, const Term& values, AxisSet axes, const Term& places,
                             bool finds_last) {
  const Term x = cast(values, ordering_type(values.type()));
  const Term away = cast(penalty(x, reduce(kind, x, axes), places), places.type());
  return finds_last ? reduce(Reduction::max, places - away, axes)
                    : reduce(Reduction::min, away + places, axes);
}

inline Lowering arg_extreme_op(const Setup& setup, Reduction kind) {
  const auto given_axis = setup.attributes().get<Index>("axis", 0);
  const bool keeps_axis = setup.attributes().flag("keepdims", true);
  const bool finds_last = setup.attributes().flag("select_last_index");
  return [=](Planner& planner, const Operands& in) -> Lowered {
    require_numbers(in[0].type());
    const AxisSet axis = AxisSet::only(resolve_axis(given_axis, in[0].rank()));
    const Shape line = axis.line(in[0].shape());
    require(line.elements() > 0, "axis ", given_axis, " of ", in[0], " is empty");
    const Term found =
        place_of_extreme(kind, {planner, in[0]}, axis, places_in_line(planner, line), finds_last);
    const Operand result = cast(found, DataType::s64).operand();
    return keeps_axis ? result : axis.squeezed(result);
  };
}

}  // namespace weft::detail
