// The operators whose results are known while planning: Constant, ConstantOfShape, Shape, Size and
// Range.
#pragma once

#include <algorithm>
#include <cmath>

#include "weft/lowering/shape/arguments.hpp"

namespace weft::detail {

class ConstantOp {
 public:
  explicit ConstantOp(const Setup& setup) : value_(value_of_constant(setup.attributes())) {
    require(setup.attributes().end() - setup.attributes().begin() == 1,
            "it needs exactly one attribute");
  }

  Lowered plan(Planner& /*planner*/, const Operands& /*in*/) const { return value_; }

 private:
  Operand value_;
};

class ConstantOfShapeOp {
 public:
  explicit ConstantOfShapeOp(const Setup& setup)
      : value_(single_element(
            Operand(setup.attributes().get<Tensor>("value", Tensor::scalar(0.0F))), "value")) {}

  Lowered plan(Planner& /*planner*/, const Operands& in) const {
    return value_.broadcast_to(shape_from(in[0], "shape"));
  }

 private:
  Operand value_;
};

class ShapeOp {
 public:
  explicit ShapeOp(const Setup& setup)
      : start_(setup.attributes().get<Index>("start", 0)),
        end_(setup.attributes().get<Index>("end", INT64_MAX)) {}

  Lowered plan(Planner& /*planner*/, const Operands& in) const {
    const Shape& shape = in[0].shape();
    const auto place = [&](Index axis) {
      return shape.begin() +
             std::clamp<Index>(axis < 0 ? axis + shape.rank() : axis, 0, shape.rank());
    };
    return constant_list(Ints(place(start_), std::max(place(start_), place(end_))));
  }

 private:
  Index start_;
  Index end_;
};

struct SizeOp {
  static Lowered plan(Planner& /*planner*/, const Operands& in) {
    return Operand(Tensor::scalar(in[0].elements()));
  }
};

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

class RangeOp {
 public:
  static Lowered plan(Planner& planner, const Operands& in) {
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
      const Operand result = planner.allocate(type, {static_cast<Index>(steps)});
      return type == DataType::f32 ? count<float>(planner, result, start, delta)
                                   : count<double>(planner, result, start, delta);
    }
    const Index first = in[0].ints()[0];
    const Index step = in[2].ints()[0];
    const Operand result = planner.allocate(type, {count_steps(first, in[1].ints()[0], step)});
    const auto from = static_cast<std::uint64_t>(first);
    const auto by = static_cast<std::uint64_t>(step);
    if (type == DataType::s16) return count<std::int16_t>(planner, result, from, by);
    if (type == DataType::s32) return count<std::int32_t>(planner, result, from, by);
    return count<Index>(planner, result, from, by);
  }

 private:
  template <class T, class Wide>
  static Operand count(Planner& planner, const Operand& result, Wide start, Wide delta) {
    const auto to = planner.write<T>(result);
    planner.add_step("range", {.items = result.elements(), .scalars = 6, .bytes = 8},
                     [=](const Tile& tile) {
                       T* out = tile[to];
                       for (Index i = tile.begin; i < tile.end; ++i) {
                         out[i] = static_cast<T>(start + static_cast<Wide>(i) * delta);
                       }
                     });
    return result;
  }
};

}  // namespace weft::detail
