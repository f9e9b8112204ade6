// Arithmetic on axes, strides and broadcasting, shared by all operators.
#pragma once

#include <algorithm>
#include <numeric>

#include "weft/core/shape.hpp"

namespace weft::detail {

/// Resolves an axis that may count from the back. Throws if it is out of range.
inline Index resolve_axis(Index axis, Index rank) {
  require(axis >= -rank && axis < rank, "axis ", axis, " is out of range for rank ", rank);
  return axis < 0 ? axis + rank : axis;
}

/// 0, 1, ..., rank - 1: the order of a row-major tensor.
inline Shape natural_order(Index rank) {
  Shape order = Shape::filled(rank, 0);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

/// The natural order with `axis` moved to the end. For axis 1 that is channels-last.
inline Shape order_with_last(Index rank, Index axis) {
  Shape order = natural_order(rank);
  order.erase(axis);
  order.push_back(axis);
  return order;
}

inline Shape permuted(const Shape& values, const Shape& order) {
  Shape result;
  for (const Index axis : order) result.push_back(values[axis]);
  return result;
}

inline Shape inverse(const Shape& order) {
  Shape result = order;
  for (Index i = 0; i < order.rank(); ++i) result[order[i]] = i;
  return result;
}

/// The strides of a tensor without gaps whose axes lie in memory in `order`, outermost first.
inline Shape dense_strides(const Shape& shape, const Shape& order) {
  Shape strides = shape;
  Index stride = 1;
  for (Index i = order.rank() - 1; i >= 0; --i) {
    strides[order[i]] = stride;
    stride = checked_product(stride, std::max<Index>(shape[order[i]], 1));
  }
  return strides;
}

/// The axes from the outermost in memory to the innermost. An axis of size 1, or one that is
/// broadcast, has no place in memory and stays behind the axis before it.
inline Shape memory_order(const Shape& shape, const Shape& strides) {
  Shape keys = strides;
  Index previous = INT64_MAX;
  for (Index axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != 0) previous = std::abs(strides[axis]);
    keys[axis] = previous;
  }
  Shape order;
  for (Index axis = 0; axis < shape.rank(); ++axis) {
    Index at = axis;
    while (at > 0 && keys[order[at - 1]] < keys[axis]) --at;
    order.insert(at, axis);
  }
  return order;
}

/// The shape that two broadcast to, as in NumPy. Throws if there is none.
inline Shape broadcast_shape(const Shape& a, const Shape& b) {
  Shape result = a.rank() >= b.rank() ? a : b;
  const Shape& shorter = a.rank() >= b.rank() ? b : a;
  for (Index axis = 0; axis < shorter.rank(); ++axis) {
    Index& size = result[result.rank() - shorter.rank() + axis];
    require(size == shorter[axis] || size == 1 || shorter[axis] == 1, "shapes ", a, " and ", b,
            " do not broadcast");
    if (size == 1) size = shorter[axis];
  }
  return result;
}

/// Numbers the axes of `from` by the group that each belongs to when it is reshaped to `to`, which
/// has as many elements, and not none. A reshape merges and splits axes within a group only.
inline Shape reshape_groups(const Shape& from, const Shape& to) {
  Shape groups = from;
  Index group = 0;
  Index from_product = 1;
  Index to_product = 1;
  for (Index axis = 0, next = 0; axis < from.rank(); ++axis) {
    groups[axis] = group;
    from_product *= from[axis];
    while (to_product < from_product) to_product *= to[next++];
    if (to_product == from_product) ++group;
  }
  return groups;
}

}  // namespace weft::detail
