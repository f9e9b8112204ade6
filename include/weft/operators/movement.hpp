// The operators that move elements without computing on them.
#pragma once

#include "weft/lowering/movement/gather.hpp"
#include "weft/lowering/movement/pad.hpp"
#include "weft/lowering/movement/patterns.hpp"
#include "weft/lowering/movement/rearrange.hpp"
#include "weft/lowering/movement/scatter.hpp"
#include "weft/lowering/movement/views.hpp"
#include "weft/plan/registry.hpp"

namespace weft {

/// Adds Transpose, Concat, Split, Slice, Pad, Expand, Tile, Trilu, Gather, GatherElements,
/// GatherND, ScatterElements, ScatterND, OneHot, DepthToSpace, SpaceToDepth and weft.StridedSlice.
inline void add_movement_operators(OperatorRegistry& registry) {
  const auto moves = [](Arity inputs, std::initializer_list<Index> value_inputs = {}) {
    return OperatorTraits{.inputs = inputs, .value_inputs = value_inputs, .half = HalfRule::move};
  };
  registry.add<detail::TransposeOp>("Transpose", moves({1}));
  registry.add<detail::ConcatOp>("Concat", moves({1, Arity::any}));
  registry.add<detail::SplitOp>(
      "Split",
      {.inputs = {1, 2}, .outputs = {1, Arity::any}, .value_inputs = {1}, .half = HalfRule::move});
  registry.add<detail::SliceOp>("Slice", moves({1, 5}, {1, 2, 3, 4}));
  registry.add<detail::StridedSliceOp>("weft.StridedSlice", moves({1}));
  registry.add<detail::PadOp>("Pad", moves({1, 4}, {1, 3}));
  registry.add<detail::ExpandOp>("Expand", moves({2}, {1}));
  registry.add<detail::TileOp>("Tile", moves({2}, {1}));
  registry.add<detail::TriluOp>("Trilu", moves({1, 2}));
  registry.add<detail::GatherOp>("Gather", moves({2}));
  registry.add<detail::GatherElementsOp>("GatherElements", moves({2}));
  registry.add<detail::GatherNdOp>("GatherND", moves({2}));
  registry.add<detail::ScatterElementsOp>("ScatterElements", {.inputs = {3}});
  registry.add<detail::ScatterNdOp>("ScatterND", {.inputs = {3}});
  registry.add<detail::OneHotOp>("OneHot", {.inputs = {3}, .value_inputs = {1}});
  registry.add<detail::BlockShuffleOp>("DepthToSpace", moves({1}), true);
  registry.add<detail::BlockShuffleOp>("SpaceToDepth", moves({1}), false);
}

}  // namespace weft
