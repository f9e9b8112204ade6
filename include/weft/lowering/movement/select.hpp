// The operators that gather along one axis at positions which they work out themselves: Compress
// and ReverseSequence.
#pragma once

#include <algorithm>
#include <optional>

#include "weft/lowering/image/non_zero.hpp"
#include "weft/lowering/movement/gather.hpp"

namespace weft::detail {

/// A condition that is shorter than the axis counts as false for the rest.
inline Lowering compress_op(const Setup& setup) {
  const auto* stated = setup.attributes().find<Index>("axis");
  const auto given_axis = stated != nullptr ? std::optional(*stated) : std::nullopt;
  return [=](Planner& planner, const Operands& in) -> Lowered {
    require(in[1].type() == DataType::boolean && in[1].rank() == 1,
            "the condition must be a list of bool, but it is ", in[1]);
    const Operand data = given_axis ? in[0] : reshape(planner, in[0], {in[0].elements()});
    const Index axis = resolve_axis(given_axis.value_or(0), data.rank());
    const Index length = std::min(in[1].elements(), data.shape()[axis]);
    return NonZeroOp::find(
        planner, in[1].sliced(0, 0, length), [=](Planner& later, const Operand& positions) {
          const Operand rows = positions.transposed({1, 0});
          return gather_along(later, data, locate(later, rows, data, axis), axis);
        });
  };
}

inline Lowering reverse_sequence_op(const Setup& setup) {
  const auto batch_axis = setup.attributes().get<Index>("batch_axis", 1);
  const auto time_axis = setup.attributes().get<Index>("time_axis", 0);
  require((batch_axis == 0 && time_axis == 1) || (batch_axis == 1 && time_axis == 0),
          "one of batch_axis and time_axis must be 0, and the other 1");
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Operand& data = in[0];
    require(data.rank() >= 2, "the input must have at least 2 axes, but it is ", data);
    const Index batch = data.shape()[batch_axis];
    const Index time = data.shape()[time_axis];
    require(in[1].type() == DataType::s64 && in[1].shape() == Shape{batch},
            "sequence_lens must be int64 [", batch, "], but it is ", in[1]);
    const auto lengths = planner.read<Index>(dense(planner, in[1]));
    const Operand sources = planner.allocate(DataType::s64, {batch, time});
    const auto to = planner.write<Index>(sources);
    planner.add_step("reverse", {.items = batch * time, .scalars = 12}, [=](const Tile& tile) {
      for (Index i = tile.begin; i < tile.end; ++i) {
        const Index length = read_once(tile[lengths][i / time]);
        if (length < 0 || length > time) return tile.fail("a sequence length is out of range");
        tile[to][i] = i % time < length ? length - 1 - i % time : i % time;
      }
    });
    Operand offsets = locate(planner, sources.unsqueezed(2), data, time_axis);
    if (time_axis == 0) offsets = offsets.transposed({1, 0});
    while (offsets.rank() < data.rank()) offsets = offsets.unsqueezed(2);
    const Shape strides = spliced(data.strides(), time_axis, time_axis + 1, {0});
    const IndexedViews views{{},
                             data.restrided(data.shape(), strides),
                             offsets.broadcast_to(data.shape()),
                             span_bytes(data, time_axis, time_axis + 1),
                             span_bytes(data)};
    return gather_into(planner, views, order_to_grow(data));
  };
}

}  // namespace weft::detail
