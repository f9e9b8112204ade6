// The operators that make constants, tell shapes and change them.
#pragma once

#include "weft/lowering/shape/constants.hpp"
#include "weft/lowering/shape/reshape.hpp"
#include "weft/plan/registry.hpp"

namespace weft {

/// Adds Constant, ConstantOfShape, Shape, Size, Range, EyeLike, Identity, Dropout, Reshape,
/// Flatten, Squeeze and Unsqueeze.
inline void add_shape_operators(OperatorRegistry& registry) {
  using namespace detail;
  constexpr HalfRule move = HalfRule::move;
  registry.add<FunctionOp>("Constant",
                           {.inputs = {0},
                            .attributes = "sparse_value value value_float value_floats value_int "
                                          "value_ints value_string value_strings"},
                           constant_op);
  registry.add<FunctionOp>("ConstantOfShape", {.value_inputs = {0}, .attributes = "value"},
                           constant_of_shape_op);
  registry.add<FunctionOp>("Shape", {.half = move, .attributes = "end start"}, shape_op);
  registry.add<FunctionOp>("Size", {.half = move, .attributes = ""}, size_op);
  registry.add<FunctionOp>(
      "Range", {.inputs = {3}, .value_inputs = {0, 1, 2}, .attributes = "stash_type"}, range_op);
  registry.add<FunctionOp>("EyeLike", {.half = HalfRule::convert, .attributes = "dtype k"},
                           eye_like_op);
  registry.add<FunctionOp>("Identity", {.half = move, .attributes = ""}, identity_op);
  let_take_sequences(registry, "Identity");
  registry.add<FunctionOp>("Dropout",
                           {.inputs = {1, 3},
                            .outputs = {1, 2},
                            .value_inputs = {1, 2},
                            .note = "In training mode, only with a ratio of 0.",
                            .attributes = "ratio seed",
                            .typed_like = {0}},
                           dropout_op);
  registry.add<FunctionOp>(
      "Reshape", {.inputs = {2}, .value_inputs = {1}, .half = move, .attributes = "allowzero"},
      reshape_op);
  registry.add<FunctionOp>("Flatten", {.half = move, .attributes = "axis"}, flatten_op);
  const OperatorTraits with_axes{
      .inputs = {1, 2}, .value_inputs = {1}, .half = move, .attributes = "axes"};
  registry.add<FunctionOp>("Squeeze", with_axes, squeeze_op);
  registry.add<FunctionOp>("Unsqueeze", with_axes, unsqueeze_op);
}

}  // namespace weft
