// How an operator gets an operand in the layout that it needs. Each function returns a view where
// it can, and otherwise adds a copy.
#pragma once

#include "weft/plan/copy.hpp"

namespace weft {

namespace detail {

/// A copy of `operand` with that type and order of axes. Only float16 and float32 convert.
inline Operand converted(Planner& planner, const Operand& operand, DataType type,
                         const Shape& order) {
  Operand result = planner.allocate(type, operand.shape(), order);
  copy(planner, operand, result);
  return result;
}

}  // namespace detail

/// `operand` without gaps, its axes in memory in `order`, outermost first.
inline Operand dense(Planner& planner, const Operand& operand, const Shape& order) {
  if (operand.is_dense(order)) {
    return operand.restrided(operand.shape(), detail::dense_strides(operand.shape(), order));
  }
  return detail::converted(planner, operand, operand.type(), order);
}

/// `operand` row-major and without gaps. One that is absent stays so.
inline Operand dense(Planner& planner, const Operand& operand) {
  return operand ? dense(planner, operand, detail::natural_order(operand.rank())) : operand;
}

/// The elements of `operand` in row-major order under another shape. A copy keeps as much of the
/// layout as the reshape allows, so channels-last data stays so through a channel shuffle.
inline Operand reshape(Planner& planner, const Operand& operand, const Shape& shape) {
  if (auto view = operand.try_reshape(shape)) return *view;
  // The axes that are merged or split together must be row-major among themselves. The groups keep
  // the order that they have in memory.
  const Shape groups = detail::reshape_groups(operand.shape(), shape);
  Shape keys = operand.strides();  // for each axis, the smallest stride in its group
  for (Index axis = 0; axis < operand.rank(); ++axis) {
    keys[axis] = 0;
    for (Index other = 0; other < operand.rank(); ++other) {
      const Index stride = std::abs(operand.strides()[other]);
      if (groups[other] != groups[axis] || operand.shape()[other] == 1 || stride == 0) continue;
      keys[axis] = keys[axis] == 0 ? stride : std::min(keys[axis], stride);
    }
  }
  const Shape order = detail::memory_order(Shape::filled(operand.rank(), 2), keys);
  auto view = dense(planner, operand, order).try_reshape(shape);
  if (!view) detail::fail_invalid("cannot reshape ", operand.shape(), " to ", shape);
  return *view;
}

namespace detail {

/// A dense operand of zeros. Unlike a Tensor of zeros, it counts against the limits of the plan.
inline Operand zero_filled(Planner& planner, DataType type, const Shape& shape) {
  return dense(planner, Operand(Tensor(type, {})).broadcast_to(shape));
}

/// `operand` with `axis` contiguous, whatever its other strides. One that is absent stays so.
inline Operand with_unit_stride(Planner& planner, const Operand& operand, Index axis) {
  if (!operand || operand.shape()[axis] <= 1 || operand.strides()[axis] == 1) return operand;
  return dense(planner, operand, order_with_last(operand.rank(), axis));
}

}  // namespace detail
}  // namespace weft
