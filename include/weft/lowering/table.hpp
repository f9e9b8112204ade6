// Tables whose entries follow from their positions, such as a window or the roots of unity.
#pragma once

#include <functional>
#include <utility>

#include "weft/lowering/elementwise/cast.hpp"

namespace weft::detail {

/// A dense tensor whose element i, in row-major order, is `entry(i)` cast to `type`. An entry costs
/// `scalars` operations. The steps read no input, so they fold unless the table is large.
[[gnu::noinline]] inline Operand tabulated(Planner& planner, DataType type, const Shape& shape,
                                           Index scalars, std::function<double(Index)> entry) {
  const Operand table = planner.allocate(DataType::f64, shape);
  const auto to = planner.write<double>(table);
  planner.add_step("table", {.items = table.elements(), .scalars = scalars, .bytes = 8},
                   [to, entry = std::move(entry)](const Tile& tile) {
                     for (Index i = tile.begin; i < tile.end; ++i) tile[to][i] = entry(i);
                   });
  return cast(planner, table, type);
}

}  // namespace weft::detail
