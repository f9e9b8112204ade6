// Builds tensors element by element, and checks a node's output against one.
#pragma once

#include <functional>
#include <string>

#include "support/graphs.hpp"
#include "weft/linked_operators.hpp"

namespace weft::test {

inline Tensor int_list(const Ints& values) { return Tensor({std::ssize(values)}, values); }

inline Tensor float_list(const Floats& values) { return Tensor({std::ssize(values)}, values); }

/// 0, 1, 2, ... in float32.
inline Tensor counting(const Shape& shape) {
  Tensor tensor(DataType::f32, shape);
  for (float next = 0; float& value : tensor.values<float>()) value = next++;
  return tensor;
}

/// The index of the element at `position`, in row-major order.
inline Index element_number(const Shape& shape, const Shape& position) {
  Index number = 0;
  for (Index axis = 0; axis < shape.rank(); ++axis) number = number * shape[axis] + position[axis];
  return number;
}

inline void for_each_position(const Shape& shape, const std::function<void(const Shape&)>& visit) {
  Shape position = Shape::filled(shape.rank(), 0);
  for (Index left = shape.elements(); left > 0; --left) {
    visit(position);
    for (Index axis = shape.rank() - 1; axis >= 0 && ++position[axis] == shape[axis]; --axis) {
      position[axis] = 0;
    }
  }
}

/// Each element is that of `source` at `origin(position)`, or zero if that lies outside it.
inline Tensor rearranged(const Tensor& source, const Shape& shape,
                         const std::function<Shape(Shape)>& origin) {
  Tensor result(source.type(), shape);
  const Index size = size_of(source.type());
  std::byte* to = result.bytes().data();
  const std::byte* from = source.bytes().data();
  for_each_position(shape, [&](const Shape& position) {
    const Shape at = origin(position);
    const bool is_inside = std::equal(at.begin(), at.end(), source.shape().begin(),
                                      [](Index i, Index end) { return i >= 0 && i < end; });
    if (is_inside) std::copy_n(from + element_number(source.shape(), at) * size, size, to);
    to += size;
  });
  return result;
}

/// Empty if the node's first output is as expected.
inline std::string mismatch(const NodeCase& node, const Tensor& expected, double tolerance = 0) {
  return difference(run_node(linked_operators(), node)[0], expected, tolerance);
}

/// Why loading or running the node fails. Empty if neither does.
inline std::string refusal(const NodeCase& node) {
  try {
    run_node(linked_operators(), node);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return {};
}

}  // namespace weft::test
