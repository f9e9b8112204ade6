// The operators that make constants, tell shapes and change them.
#pragma once

#include "weft/lowering/shape/constants.hpp"
#include "weft/lowering/shape/reshape.hpp"
#include "weft/plan/registry.hpp"

namespace weft {

/// Adds Constant, ConstantOfShape, Shape, Size, Range, Identity, Dropout, Reshape, Flatten, Squeeze
/// and Unsqueeze.
inline void add_shape_operators(OperatorRegistry& registry) {
  constexpr HalfRule move = HalfRule::move;
  registry.add<detail::ConstantOp>("Constant", {.inputs = {0}, .note = "No sparse tensors."});
  registry.add<detail::ConstantOfShapeOp>("ConstantOfShape", {.value_inputs = {0}});
  registry.add<detail::ShapeOp>("Shape", {.half = move});
  registry.add<detail::SizeOp>("Size", {.half = move});
  registry.add<detail::RangeOp>("Range", {.inputs = {3}, .value_inputs = {0, 1, 2}});
  registry.add<detail::IdentityOp>("Identity", {.half = move});
  registry.add<detail::DropoutOp>("Dropout", {.inputs = {1, 3},
                                              .outputs = {1, 2},
                                              .value_inputs = {1, 2},
                                              .note = "In training mode, only with a ratio of 0."});
  registry.add<detail::ReshapeOp>("Reshape", {.inputs = {2}, .value_inputs = {1}, .half = move});
  registry.add<detail::FlattenOp>("Flatten", {.half = move});
  const OperatorTraits with_axes{.inputs = {1, 2}, .value_inputs = {1}, .half = move};
  registry.add<detail::SqueezeOp>("Squeeze", with_axes);
  registry.add<detail::UnsqueezeOp>("Unsqueeze", with_axes);
}

}  // namespace weft
