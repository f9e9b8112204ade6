// The operators that move elements without computing on them.
#pragma once

#include "weft/lowering/movement/gather.hpp"
#include "weft/lowering/movement/pad.hpp"
#include "weft/lowering/movement/patterns.hpp"
#include "weft/lowering/movement/rearrange.hpp"
#include "weft/lowering/movement/scatter.hpp"
#include "weft/lowering/movement/select.hpp"
#include "weft/lowering/movement/views.hpp"
#include "weft/plan/registry.hpp"

namespace weft {

/// Adds Transpose, Concat, Split, Slice, Pad, Expand, Tile, Trilu, the gathers and scatters,
/// OneHot, Compress, ReverseSequence, DepthToSpace, SpaceToDepth and weft.StridedSlice.
inline void add_movement_operators(OperatorRegistry& registry) {
  using namespace detail;
  const auto moves = [](Arity inputs, const char* attributes,
                        std::initializer_list<Index> value_inputs = {}) {
    return OperatorTraits{.inputs = inputs,
                          .value_inputs = value_inputs,
                          .half = HalfRule::move,
                          .attributes = attributes};
  };
  registry.add<FunctionOp>("Transpose", moves({1}, "perm"), transpose_op);
  registry.add<FunctionOp>("Concat", moves({1, Arity::any}, "axis"), concat_op);
  OperatorTraits split = moves({1, 2}, "axis num_outputs split", {1});
  split.outputs = {1, Arity::any};
  registry.add<FunctionOp>("Split", split, split_op);
  registry.add<FunctionOp>("Slice", moves({1, 5}, "axes ends starts", {1, 2, 3, 4}), slice_op);
  registry.add<FunctionOp>("weft.StridedSlice",
                           {.inputs = {1, 4}, .value_inputs = {1, 2, 3}, .half = HalfRule::move},
                           strided_slice_op);
  registry.add<FunctionOp>("Pad", moves({1, 4}, "mode pads value", {1, 3}), pad_op);
  registry.add<FunctionOp>("Expand", moves({2}, "", {1}), expand_op);
  registry.add<FunctionOp>("Tile", moves({2}, "", {1}), tile_op);
  registry.add<FunctionOp>("Trilu", moves({1, 2}, "upper"), trilu_op);
  registry.add<FunctionOp>("Gather", moves({2}, "axis"), gather_op);
  registry.add<FunctionOp>("GatherElements", moves({2}, "axis"), gather_elements_op);
  registry.add<FunctionOp>("GatherND", moves({2}, "batch_dims"), gather_nd_op);
  registry.add<FunctionOp>("Scatter", {.inputs = {3}, .attributes = "axis"}, scatter_elements_op);
  registry.add<FunctionOp>("ScatterElements", {.inputs = {3}, .attributes = "axis reduction"},
                           scatter_elements_op);
  registry.add<FunctionOp>("ScatterND", {.inputs = {3}, .attributes = "reduction"}, scatter_nd_op);
  registry.add<FunctionOp>(
      "OneHot", {.inputs = {3}, .value_inputs = {1}, .attributes = "axis", .typed_like = {2}},
      one_hot_op);
  registry.add<FunctionOp>("Compress", moves({2}, "axis"), compress_op);
  registry.add<FunctionOp>("ReverseSequence", moves({2}, "batch_axis time_axis"),
                           reverse_sequence_op);
  registry.add<FunctionOp>("DepthToSpace", moves({1}, "blocksize mode"), block_shuffle_op, true);
  registry.add<FunctionOp>("SpaceToDepth", moves({1}, "blocksize mode"), block_shuffle_op, false);
}

}  // namespace weft
