// The operators that write a pattern over a copy or a fill: Trilu and OneHot.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>

#include "weft/lowering/elementwise/cast.hpp"
#include "weft/lowering/movement/indexing.hpp"
#include "weft/lowering/shape/arguments.hpp"

namespace weft::detail {

inline Lowering trilu_op(const Setup& setup) {
  const bool upper = setup.attributes().flag("upper", true);
  return [=](Planner& planner, const Operands& in) -> Lowered {
    require(in[0].rank() >= 2, "the input must have at least 2 axes, but it is ", in[0]);
    const Operand result = planner.allocate(in[0].type(), in[0].shape());
    copy(planner, in[0], result);
    const Index height = result.shape()[result.rank() - 2];
    const Index width = result.shape().back();
    const Index size = size_of(result.type());
    const auto diagonal = planner.read<Index>(in[1] ? single_element(in[1], "k") : in[1]);
    const auto to = planner.write<std::byte>(result);
    constexpr Index row_scalars = 16;  // for finding the part of a row to clear
    constexpr Index long_row = 64;     // from which that cost is negligible for each element
    const Work work{
        .items = result.elements(),
        .scalars = width < long_row ? ceil_div(row_scalars, std::max<Index>(width, 1)) : 0,
        .bytes = size};
    planner.add_step("trilu", work, [=](const Tile& tile) {
      const Index k =
          tile[diagonal] != nullptr ? std::clamp(read_once(*tile[diagonal]), -height, width) : 0;
      for (Index row = tile.begin / width; row * width < tile.end; ++row) {
        const Index edge = std::clamp<Index>(row % height + k + (upper ? 0 : 1), 0, width);
        const Index first = std::max(tile.begin, row * width + (upper ? 0 : edge));
        const Index end = std::min(tile.end, row * width + (upper ? edge : width));
        if (first < end) std::memset(tile[to] + first * size, 0, to_size((end - first) * size));
      }
    });
    return result;
  };
}

inline Lowering one_hot_op(const Setup& setup) {
  const auto given_axis = setup.attributes().get<Index>("axis", -1);
  const bool counts_from_back = setup.opset() >= 11;
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const double classes = single_element(in[1], "depth").doubles()[0];
    require(classes >= 1 && classes < 0x1p53, "depth ", classes, " is out of range");
    require(in[2].shape() == Shape{2}, "values must be [off, on], but they are ", in[2]);
    const auto depth = static_cast<Index>(classes);
    const Shape& shape = in[0].shape();
    const Index axis = resolve_axis(given_axis, shape.rank() + 1);
    const Operand result = planner.allocate(in[2].type(), spliced(shape, axis, axis, {depth}));
    copy(planner, in[2].selected(0, 0), result);

    // Indices may have any numeric type, so they are all read as float64.
    const Operand indices = dense(planner, cast(planner, in[0], DataType::f64));
    const Index inner = shape.slice(axis, shape.rank()).elements();
    const Index size = size_of(result.type());
    const auto lowest = static_cast<double>(counts_from_back ? -depth : 0);
    const auto from = planner.read<double>(indices);
    const auto on = planner.read<std::byte>(in[2].selected(0, 1));
    const auto to = planner.write<std::byte>(result);
    const Work work{
        .items = shape.elements(), .scalars = 20, .bytes = bytes_per_jump(span_bytes(result))};
    planner.add_step("one hot", work, [=](const Tile& tile) {
      for (Index i = tile.begin; i < tile.end; ++i) {
        const double index = std::trunc(read_once(tile[from][i]));
        if (!(index >= lowest && index < static_cast<double>(depth))) continue;
        const Index hot = static_cast<Index>(index) + (index < 0 ? depth : 0);
        std::memcpy(tile[to] + ((i / inner * depth + hot) * inner + i % inner) * size, tile[on],
                    to_size(size));
      }
    });
    return result;
  };
}

}  // namespace weft::detail
