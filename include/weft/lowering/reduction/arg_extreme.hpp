// The operators ArgMax and ArgMin, as two reductions, so that they need no kernel of their own.
//
// The first finds the extreme of each line. Each element then gets its position as a float, plus a
// *penalty* of infinity unless it equals that extreme, and the second reduction takes the least of
// those. For the last such position, the penalty is subtracted and the greatest is taken.
#pragma once

#include <limits>

#include "weft/lowering/reduction/reduce.hpp"
#include "weft/plan/operator.hpp"

namespace weft::detail {

/// 0, 1, 2, ... along the one axis of `shape` that may be longer than 1.
template <class T>
Term positions(Planner& planner, const Shape& shape) {
  const Operand numbers = planner.allocate(data_type_of<T>, shape);
  const auto to = planner.write<T>(numbers);
  planner.add_step("count", {.items = numbers.elements(), .scalars = 1}, [=](const Tile& tile) {
    T* const out = tile[to];
    for (Index i = tile.begin; i < tile.end; ++i) out[i] = static_cast<T>(i);
  });
  return {planner, numbers};
}

/// As in NumPy, both find a NaN.
class ArgExtreme {
 public:
  ArgExtreme(Setup& setup, Reduction kind)
      : kind_(kind),
        axis_(setup.attributes().get<Index>("axis", 0)),
        keeps_axis_(setup.attributes().flag("keepdims", true)),
        finds_last_(setup.attributes().flag("select_last_index")) {}

  Lowered plan(Planner& planner, const Operands& in) const {
    require_numbers(in[0].type());
    const AxisSet axis = AxisSet::only(resolve_axis(axis_, in[0].rank()));
    const Shape line = axis.line(in[0].shape());
    require(line.elements() > 0, "axis ", axis_, " of ", in[0], " is empty");
    constexpr Index exact_in_f32 = Index{1} << 24;
    const Term place = line.elements() <= exact_in_f32 ? positions<float>(planner, line)
                                                       : positions<double>(planner, line);
    const Term x = cast(Term(planner, in[0]), ordering_type(in[0].type()));
    const Term away = cast(penalty(x, reduce(kind_, x, axis), place), place.type());
    const Term found = finds_last_ ? reduce(Reduction::max, place - away, axis)
                                   : reduce(Reduction::min, away + place, axis);
    const Operand result = cast(found, DataType::s64).operand();
    return keeps_axis_ ? result : axis.squeezed(result);
  }

 private:
  /// 0 where `x` is the extreme, and infinity elsewhere.
  static Term penalty(const Term& x, const Term& extreme, const Term& place) {
    if (x.type() == DataType::f32) {
      return {{"penalty", map_kernels().penalty, x.type(), true, 4}, {x, extreme}};
    }
    const Term zero = place.number(0);
    const Term far =
        where(equal(x, extreme), zero, place.number(std::numeric_limits<double>::infinity()));
    return is_floating(x.type()) ? where(equal(x, x), far, zero) : far;
  }

  Reduction kind_;
  Index axis_;
  bool keeps_axis_;
  bool finds_last_;
};

}  // namespace weft::detail
