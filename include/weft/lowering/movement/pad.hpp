// Pad, as one step of strided copies: the middle, and each side and corner around it.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "weft/lowering/movement/assemble.hpp"
#include "weft/lowering/shape/arguments.hpp"

namespace weft::detail {

enum class PadMode : std::uint8_t { constant, reflect, edge, wrap };

/// The scalar that the constant mode pads with. Before opset 11 it is an attribute, `old_value`.
inline Operand padding_value(const Operands& in, float old_value) {
  const DataType type = in[0].type();
  if (in[2] && in[2].elements() > 0) {
    require(in[2].type() == type, "constant_value is ", in[2].type(), ", but the data is ", type);
    return single_element(in[2], "constant_value");
  }
  if (old_value == 0) return Operand(Tensor(type, {}));
  require(is_floating(type), "attribute \"value\" needs floating-point data, not ", type);
  return Operand(type == DataType::f64 ? Tensor::scalar(double{old_value})
                                       : Tensor::scalar(old_value));
}

/// The view of `data` that fills `count` positions from `first` on. Positions count from the
/// start of the data, and lie either all before it or all after it.
inline Operand pad_margin(PadMode mode, const Operand& data, Index axis, Index first, Index count) {
  const Index last = data.shape()[axis] - 1;
  if (mode == PadMode::edge || last == 0) return data.sliced(axis, first < 0 ? 0 : last, 1);
  if (mode == PadMode::wrap) return data.sliced(axis, first < 0 ? first + last + 1 : 0, count);
  return data.sliced(axis, first < 0 ? -first : last - 1, count, -1);
}

/// For pads that are wider than the data: repeats one period, and cuts the result out.
inline Operand pad_periodically(Planner& planner, PadMode mode, const Operand& data, Index axis,
                                Index before, Index length) {
  const Index inner = data.shape()[axis] - 2;
  const Operand period =
      mode == PadMode::wrap
          ? data
          : concatenate(planner, {data, data.sliced(axis, inner, inner, -1)}, axis);
  const Index size = period.shape()[axis];
  Shape times = Shape::filled(data.rank(), 1);
  times[axis] = length / size + 2;
  return repeated(planner, period, times, Repetition::whole)
      .sliced(axis, (size - before % size) % size, length);
}

/// Pads in a mode that repeats the data. Each axis in turn cuts every piece of the target into
/// its middle and two margins, and the source of each piece is a view of the data.
inline Operand pad_with_data(Planner& planner, PadMode mode, Operand data, Shape corner,
                             const Shape& shape) {
  for (Index axis = 0; axis < data.rank(); ++axis) {
    const Index size = data.shape()[axis];
    const Index widest = std::max(corner[axis], shape[axis] - corner[axis] - size);
    if (mode == PadMode::edge || size == 1 || widest < size) continue;
    data = pad_periodically(planner, mode, data, axis, std::exchange(corner[axis], 0), shape[axis]);
  }
  if (data.shape() == shape) return data;

  Operand result = allocate_like(planner, data, shape);
  std::vector<std::pair<Operand, Operand>> pieces = {{data, result}};
  for (Index axis = 0; axis < data.rank(); ++axis) {
    const Index size = data.shape()[axis];
    const Index before = corner[axis];
    const Index after = shape[axis] - before - size;
    for (std::size_t i = pieces.size(); i-- > 0;) {
      const auto [source, target] = pieces[i];
      pieces[i].second = target.sliced(axis, before, size);
      for (const auto& [at, count] : {std::pair(Index{0}, before), {before + size, after}}) {
        if (count == 0) continue;
        pieces.emplace_back(pad_margin(mode, source, axis, at - before, count),
                            target.sliced(axis, at, count));
      }
    }
  }
  CopyStep step(planner);
  for (const auto& [source, target] : pieces) step.add(source, target);
  step.finish("pad");
  return result;
}

inline Lowering pad_op(const Setup& setup) {
  const ListArgument given_pads(setup, "pads", 1, 11);
  const auto mode =
      static_cast<PadMode>(choice_of(setup, "mode", {"constant", "reflect", "edge", "wrap"}));
  const auto old_value = setup.attributes().get<float>("value", 0);
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Ints pads = given_pads.get(in);
    const Shape axes = in[3] ? distinct_axes(ListArgument::list_from(in[3], "axes"), in[0].rank())
                             : natural_order(in[0].rank());
    require(std::ssize(pads) == 2 * axes.rank(), "pads has ", pads.size(), " entries, but ",
            axes.rank(), " axes need twice as many");
    Operand data = in[0];
    Shape shape = data.shape();
    Shape corner = Shape::filled(data.rank(), 0);
    for (Index i = 0; i < axes.rank(); ++i) {
      const Index axis = axes[i];
      const Index size = shape[axis];
      const Index before = pads[to_size(i)];
      const Index after = pads[to_size(i + axes.rank())];
      shape[axis] = checked_sum(checked_sum(size, before), after);
      require(shape[axis] >= 0, "pads ", before, " and ", after, " remove more than axis ", axis,
              " of ", in[0].shape(), " has");
      // Negative pads crop first.
      const Index first = -std::clamp<Index>(before, -size, 0);
      const Index end = size + std::clamp<Index>(after, first - size, 0);
      data = data.sliced(axis, first, end - first);
      corner[axis] = std::clamp<Index>(before, 0, shape[axis]);
    }
    if (mode == PadMode::constant) {
      return framed(planner, data, padding_value(in, old_value), corner, shape);
    }
    if (shape.elements() == 0) return planner.allocate(data.type(), shape);
    require(data.elements() > 0, "only the constant mode can pad the empty shape ", data.shape());
    return pad_with_data(planner, mode, data, corner, shape);
  };
}

}  // namespace weft::detail
