// The one step that moves elements between layouts.
#pragma once

#include <cstring>

#include "weft/plan/loop_nest.hpp"
#include "weft/plan/planner.hpp"

namespace weft {
namespace detail {

template <class From, class To>
void add_copy_step(Planner& planner, const Operand& source, const Operand& target) {
  const LoopNest<2> nest(target.shape(), {target.strides(), source.strides()});
  const auto from = planner.read<void>(source);
  const auto to = planner.write<void>(target);
  const Work work{.items = nest.elements(), .bytes = 2 * sizeof(To)};
  planner.add_step("copy", work, [=](const Tile& tile) {
    const auto [to_column, from_column] = nest.loop(0).strides;
    const auto [to_row, from_row] = nest.loop(1).strides;
    nest.for_each_block(tile.begin, tile.end,
                        [&, to_column = to_column, from_column = from_column, to_row = to_row,
                         from_row = from_row](const auto& at, Index rows, Index columns) {
                          for (Index row = 0; row < rows; ++row) {
                            To* out = static_cast<To*>(tile[to]) + at[0] + row * to_row;
                            const From* in =
                                static_cast<const From*>(tile[from]) + at[1] + row * from_row;
                            for (Index i = 0; i < columns; ++i)
                              out[i * to_column] = static_cast<To>(in[i * from_column]);
                          }
                        });
  });
}

}  // namespace detail

/// Adds a step that copies `source`, broadcast if need be, into `target`. Their types are the same,
/// or float16 and float32.
inline void copy(Planner& planner, const Operand& source, const Operand& target) {
  const Operand from = source.broadcast_to(target.shape());
  if (source.type() == DataType::f16 && target.type() == DataType::f32) {
    return detail::add_copy_step<Float16, float>(planner, from, target);
  }
  if (source.type() == DataType::f32 && target.type() == DataType::f16) {
    return detail::add_copy_step<float, Float16>(planner, from, target);
  }
  detail::require(source.type() == target.type(), "types ", source.type(), " and ", target.type(),
                  " differ");
  switch (size_of(target.type())) {
    case 1: return detail::add_copy_step<std::uint8_t, std::uint8_t>(planner, from, target);
    case 2: return detail::add_copy_step<std::uint16_t, std::uint16_t>(planner, from, target);
    case 4: return detail::add_copy_step<std::uint32_t, std::uint32_t>(planner, from, target);
    default: return detail::add_copy_step<std::uint64_t, std::uint64_t>(planner, from, target);
  }
}

}  // namespace weft
