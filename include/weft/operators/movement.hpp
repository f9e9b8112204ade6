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
  using namespace detail;
  const auto moves = [](Arity inputs, std::initializer_list<Index> value_inputs = {}) {
    return OperatorTraits{.inputs = inputs, .value_inputs = value_inputs, .half = HalfRule::move};
  };
  registry.add<FunctionOp>("Transpose", moves({1}), transpose_op);
  registry.add<FunctionOp>("Concat", moves({1, Arity::any}), concat_op);
  registry.add<FunctionOp>(
      "Split",
      {.inputs = {1, 2}, .outputs = {1, Arity::any}, .value_inputs = {1}, .half = HalfRule::move},
      split_op);
  registry.add<FunctionOp>("Slice", moves({1, 5}, {1, 2, 3, 4}), slice_op);
  registry.add<FunctionOp>("weft.StridedSlice", moves({1}), strided_slice_op);
  registry.add<FunctionOp>("Pad", moves({1, 4}, {1, 3}), pad_op);
  registry.add<FunctionOp>("Expand", moves({2}, {1}), expand_op);
  registry.add<FunctionOp>("Tile", moves({2}, {1}), tile_op);
  registry.add<FunctionOp>("Trilu", moves({1, 2}), trilu_op);
  registry.add<FunctionOp>("Gather", moves({2}), gather_op);
  registry.add<FunctionOp>("GatherElements", moves({2}), gather_elements_op);
  registry.add<FunctionOp>("GatherND", moves({2}), gather_nd_op);
  registry.add<FunctionOp>("ScatterElements", {.inputs = {3}}, scatter_elements_op);
  registry.add<FunctionOp>("ScatterND", {.inputs = {3}}, scatter_nd_op);
  registry.add<FunctionOp>("OneHot", {.inputs = {3}, .value_inputs = {1}}, one_hot_op);
  registry.add<FunctionOp>("DepthToSpace", moves({1}), block_shuffle_op, true);
  registry.add<FunctionOp>("SpaceToDepth", moves({1}), block_shuffle_op, false);
}

}  // namespace weft
