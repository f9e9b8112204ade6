// The operators whose results are known while planning: Constant, ConstantOfShape, Shape, Size,
// Range and EyeLike.
#pragma once

#include <algorithm>
#include <cmath>

#include "weft/lowering/shape/arguments.hpp"

namespace weft::detail {

inline Lowering constant_op(const Setup& setup) {
  const Operand value(value_of_constant(setup.attributes()));
  require(setup.attributes().end() - setup.attributes().begin() == 1,
          "it needs exactly one attribute");
  return [=](Planner& /*planner*/, const Operands& /*in*/) -> Lowered { return value; };
}

inline Lowering constant_of_shape_op(const Setup& setup) {
  const Operand given(setup.attributes().get<Tensor>("value", Tensor::scalar(0.0F)));
  const Operand value = single_element(given, "value");
  return [=](Planner& /*planner*/, const Operands& in) -> Lowered {
    return value.broadcast_to(shape_from(in[0], "shape"));
  };
}

inline Lowering shape_op(const Setup& setup) {
  const auto start = setup.attributes().get<Index>("start", 0);
  const auto end = setup.attributes().get<Index>("end", INT64_MAX);
  return [=](Planner& /*planner*/, const Operands& in) -> Lowered {
    const Shape& shape = in[0].shape();
    const auto place = [&](Index axis) {
      return shape.begin() +
             std::clamp<Index>(axis < 0 ? axis + shape.rank() : axis, 0, shape.rank());
    };
    const Ints sizes(place(start), std::max(place(start), place(end)));
    return Operand(Tensor({std::ssize(sizes)}, sizes));
  };
}

inline Lowered size_op(Planner& /*planner*/, const Operands& in) {
  return Operand(Tensor::scalar(in[0].elements()));
}

/// How many of first, first + step, ... come before `limit`. `step` is not 0.
inline Index count_steps(Index first, Index limit, Index step) {
  if (step > 0 ? first >= limit : first <= limit) return 0;
  // Unsigned, since the distance and the size of the step may not fit an Index.
  const auto magnitude = [&](std::uint64_t value) { return step > 0 ? value : 0 - value; };
  const std::uint64_t distance =
      magnitude(static_cast<std::uint64_t>(limit) - static_cast<std::uint64_t>(first));
  const auto count =
      static_cast<Index>((distance - 1) / magnitude(static_cast<std::uint64_t>(step)) + 1);
  require(count > 0, "the range from ", first, " to ", limit, " is too long");
  return count;
}

/// start, start + delta, ... in row-major order. They are computed as Wide, and stored as T.
template <class T, class Wide>
Operand progression(Planner& planner, const Shape& shape, Wide start, Wide delta) {
  Operand result = planner.allocate(data_type_of<T>, shape);
  const auto to = planner.write<T>(result);
  const Work work{.items = result.elements(), .scalars = 6, .bytes = 8};
  planner.add_step("range", work, [=](const Tile& tile) {
    T* out = tile[to];
    for (Index i = tile.begin; i < tile.end; ++i) {
      out[i] = static_cast<T>(start + static_cast<Wide>(i) * delta);
    }
  });
  return result;
}

inline Lowered range_op(Planner& planner, const Operands& in) {
  const DataType type = in[0].type();
  require(in[1].type() == type && in[2].type() == type,
          "start, limit and delta must have one type, but they are ", type, ", ", in[1].type(),
          " and ", in[2].type());
  const double start = single_element(in[0], "start").doubles()[0];
  const double limit = single_element(in[1], "limit").doubles()[0];
  const double delta = single_element(in[2], "delta").doubles()[0];
  require(delta != 0, "delta is 0");
  if (is_floating(type)) {
    const double steps = std::max(std::ceil((limit - start) / delta), 0.0);
    require(steps < 0x1p62, "the range from ", start, " to ", limit, " by ", delta,
            " has no usable length");
    const Shape shape{static_cast<Index>(steps)};
    return type == DataType::f32 ? progression<float>(planner, shape, start, delta)
                                 : progression<double>(planner, shape, start, delta);
  }
  const Index first = in[0].ints()[0];
  const Index step = in[2].ints()[0];
  const Shape shape{count_steps(first, in[1].ints()[0], step)};
  const auto from = static_cast<std::uint64_t>(first);
  const auto by = static_cast<std::uint64_t>(step);
  if (type == DataType::s16) return progression<std::int16_t>(planner, shape, from, by);
  if (type == DataType::s32) return progression<std::int32_t>(planner, shape, from, by);
  require(type == DataType::s64, "int64 is expected, not ", type);
  return progression<Index>(planner, shape, from, by);
}

inline Lowering eye_like_op(const Setup& setup) {
  // ONNX's type number 0 means "undefined", and here that the type is the input's.
  const auto number = setup.attributes().get<Index>("dtype", 0);
  const auto k = setup.attributes().get<Index>("k", 0);
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Shape& shape = in[0].shape();
    require(shape.rank() == 2, "the input must be a matrix, but it is ", in[0]);
    const DataType own_type = in[0].stands_for_f16() ? DataType::f16 : in[0].type();
    const DataType type = number != 0 ? from_onnx_type_number(number) : own_type;
    Tensor one(type, {});
    visit_type(type,
               [&]<class T>(std::type_identity<T>) { one.values<T>()[0] = static_cast<T>(1); });
    Operand result = planner.allocate(type, shape);
    copy(planner, Operand(Tensor(type, {})), result);
    if (k <= -shape[0] || k >= shape[1]) return result;
    const Index row = std::max<Index>(-k, 0);
    const Index column = std::max<Index>(k, 0);
    const Index length = std::min(shape[0] - row, shape[1] - column);
    const Operand corner = result.sliced(0, row, length).sliced(1, column, length);
    copy(planner, Operand(one), corner.restrided({length}, {shape[1] + 1}));
    return result;
  };
}

}  // namespace weft::detail
