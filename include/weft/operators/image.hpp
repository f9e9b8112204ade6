// The operators that resize images and pick out detections.
#pragma once

#include "weft/lowering/image/non_zero.hpp"
#include "weft/lowering/image/resize.hpp"
#include "weft/lowering/image/suppression.hpp"
#include "weft/plan/registry.hpp"

namespace weft {

/// Adds Resize, Upsample, NonMaxSuppression and NonZero.
inline void add_image_operators(OperatorRegistry& registry) {
  registry.add<detail::ResizeOp>("Resize", {.inputs = {1, 4}, .value_inputs = {1, 2, 3}}, false);
  registry.add<detail::ResizeOp>("Upsample", {.inputs = {1, 2}, .value_inputs = {1}}, true);
  registry.add<detail::FunctionOp>("NonMaxSuppression", {.inputs = {2, 5}},
                                   detail::non_max_suppression_op);
  registry.add<detail::NonZeroOp>("NonZero", {.half = HalfRule::move});
}

}  // namespace weft
