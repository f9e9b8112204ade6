// The operators that keep the elements in their order: Identity, Dropout, Reshape, Flatten, Squeeze
// and Unsqueeze.
#pragma once

#include <algorithm>

#include "weft/lowering/shape/arguments.hpp"

namespace weft::detail {

inline Lowered identity_op(Planner& /*planner*/, const Operands& in) { return in[0]; }

inline Lowering dropout_op(const Setup& setup) {
  const bool has_boolean_mask = setup.opset() >= 10;
  return [=](Planner& /*planner*/, const Operands& in) -> Lowered {
    const bool trains = in[2] && single_element(in[2], "training_mode").ints()[0] != 0;
    if (trains && (!in[1] || single_element(in[1], "ratio").doubles()[0] != 0)) {
      fail_unsupported("dropping elements at random, as in training, is not supported");
    }
    const Tensor kept = has_boolean_mask                ? Tensor::scalar(true)
                        : in[0].type() == DataType::f64 ? Tensor::scalar(1.0)
                                                        : Tensor::scalar(1.0F);
    return {in[0], Operand(kept).broadcast_to(in[0].shape())};
  };
}

inline Lowering reshape_op(const Setup& setup) {
  const bool allows_zero = setup.attributes().flag("allowzero");
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Shape& old = in[0].shape();
    const Shape asked(ListArgument::list_from(in[1], "shape"));
    const auto check = [&](bool condition, const char* cause) {
      require(condition, "cannot reshape ", old, " to ", asked, ": ", cause);
    };
    Shape shape = asked;
    Index open_axis = -1;
    for (Index axis = 0; axis < shape.rank(); ++axis) {
      check(shape[axis] >= -1, "a size is less than -1");
      if (shape[axis] == -1) {
        check(open_axis < 0, "more than one size is -1");
        open_axis = axis;
        shape[axis] = 1;
      } else if (shape[axis] == 0 && !allows_zero) {
        check(axis < old.rank(), "a 0 stands for an axis that the input lacks");
        shape[axis] = old[axis];
      }
    }
    if (open_axis >= 0) {
      check(shape.elements() > 0, "beside a size of 0, -1 could be anything");
      shape[open_axis] = old.elements() / shape.elements();
    }
    check(shape.elements() == old.elements(), "the numbers of elements differ");
    return reshape(planner, in[0], shape);
  };
}

inline Lowering flatten_op(const Setup& setup) {
  const auto given_axis = setup.attributes().get<Index>("axis", 1);
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Shape& shape = in[0].shape();
    const Index axis =
        given_axis == shape.rank() ? given_axis : resolve_axis(given_axis, shape.rank());
    return reshape(planner, in[0],
                   {shape.slice(0, axis).elements(), shape.slice(axis, shape.rank()).elements()});
  };
}

inline Lowering squeeze_op(const Setup& setup) {
  const ListArgument given_axes(setup, "axes", 1, 13);
  return [=](Planner& /*planner*/, const Operands& in) -> Lowered {
    const Shape& shape = in[0].shape();
    const Shape axes =
        given_axes.is_given(in) ? distinct_axes(given_axes.get(in), shape.rank()) : Shape();
    for (const Index axis : axes) {
      require(shape[axis] == 1, "axis ", axis, " of ", shape, " does not have size 1");
    }
    Operand result = in[0];
    for (Index axis = shape.rank() - 1; axis >= 0; --axis) {
      const bool is_named = axes.rank() == 0 || std::count(axes.begin(), axes.end(), axis) > 0;
      if (is_named && shape[axis] == 1) result = result.selected(axis, 0);
    }
    Lowered lowered(result);
    state_of(lowered).rank_depends_on_sizes = axes.rank() == 0;
    return lowered;
  };
}

inline Lowering unsqueeze_op(const Setup& setup) {
  const ListArgument given_axes(setup, "axes", 1, 13);
  return [=](Planner& /*planner*/, const Operands& in) -> Lowered {
    const Ints given = given_axes.get(in);
    const Index rank = in[0].rank() + std::ssize(given);
    const Shape axes = distinct_axes(given, rank);
    Operand result = in[0];
    for (Index axis = 0; axis < rank; ++axis) {
      if (std::count(axes.begin(), axes.end(), axis) > 0) result = result.unsqueezed(axis);
    }
    return result;
  };
}

}  // namespace weft::detail
