// Gather, GatherElements and GatherND, on the steps of indexing.hpp.
#pragma once

#include "weft/lowering/movement/assemble.hpp"
#include "weft/lowering/movement/indexing.hpp"

namespace weft::detail {

/// Allocates the result with its axes in `order`, and adds the step that fills it.
inline Operand gather_into(Planner& planner, IndexedViews views, const Shape& order) {
  const DataType type = views.indexed.type();
  views.walked = planner.allocate(type, views.indexed.shape(), order);
  add_indexed_step(planner, views, indexed_move_kernel<false>(type), false);
  return views.walked;
}

/// `data` with `axis` replaced by the axes of `offsets`, in the same layout.
[[gnu::noinline]] inline Operand gather_along(Planner& planner, const Operand& data,
                                              const Operand& offsets, Index axis) {
  Shape order;
  for (const Index old : order_to_grow(data)) {
    if (old != axis) order.push_back(old < axis ? old : old + offsets.rank() - 1);
    for (Index i = 0; old == axis && i < offsets.rank(); ++i) order.push_back(axis + i);
  }
  return gather_into(planner, slices_at(data, offsets, axis, axis + 1, 0), order);
}

inline Lowering gather_op(const Setup& setup) {
  const auto given_axis = setup.attributes().get<Index>("axis", 0);
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Operand& data = in[0];
    const Operand& indices = in[1];
    require_indices(indices);
    const Index axis = resolve_axis(given_axis, data.rank());
    const Operand rows = indices.unsqueezed(indices.rank());
    if (auto even = as_even_indices(rows, 0, data.shape()[axis])) {
      for (Index& step : even->steps) step *= data.strides()[axis];
      return data.sliced(axis, even->first, 1)
          .restrided(spliced(data.shape(), axis, axis + 1, indices.shape()),
                     spliced(data.strides(), axis, axis + 1, even->steps));
    }
    const Operand offsets = locate(planner, rows, data, axis);
    return gather_along(planner, data, offsets, axis);
  };
}

inline Lowering gather_elements_op(const Setup& setup) {
  const auto given_axis = setup.attributes().get<Index>("axis", 0);
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Index axis = resolve_axis(given_axis, in[0].rank());
    return gather_into(planner, elements_at(planner, in[0], in[1], axis), order_to_grow(in[0]));
  };
}

inline Lowering gather_nd_op(const Setup& setup) {
  const auto batch = setup.attributes().get<Index>("batch_dims", 0);
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Shape& data = in[0].shape();
    const Shape& indices = in[1].shape();
    require_indices(in[1]);
    require(batch >= 0 && batch < std::min(data.rank(), indices.rank()) &&
                data.slice(0, batch) == indices.slice(0, batch),
            "data ", data, " and indices ", indices, " do not share ", batch, " batch axes");
    require(indices.back() <= data.rank() - batch, "indices ", indices,
            " name more axes than data ", data, " has");
    const IndexedViews views = slices_at(in[0], locate(planner, in[1], in[0], batch), batch,
                                         batch + indices.back(), batch);
    return gather_into(planner, views, natural_order(views.indexed.rank()));
  };
}

}  // namespace weft::detail
