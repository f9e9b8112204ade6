// The operators that resample images and pick out detections.
#pragma once

#include "weft/lowering/image/byte_resize.hpp"
#include "weft/lowering/image/grid.hpp"
#include "weft/lowering/image/non_zero.hpp"
#include "weft/lowering/image/resize.hpp"
#include "weft/lowering/image/roi_align.hpp"
#include "weft/lowering/image/suppression.hpp"
#include "weft/lowering/image/unfold.hpp"
#include "weft/passes/quantized/resize.hpp"
#include "weft/plan/registry.hpp"

namespace weft {

/// Adds Resize, Upsample, GridSample, AffineGrid, RoiAlign, Col2Im, MaxUnpool, NonMaxSuppression
/// and NonZero, and the pass "fuse_quantized_resize".
inline void add_image_operators(OperatorRegistry& registry) {
  using namespace detail;
  registry.add<ResizeOp>(
      "Resize",
      {.inputs = {1, 4},
       .value_inputs = {1, 2, 3},
       .attributes = "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
                     "extrapolation_value keep_aspect_ratio_policy mode nearest_mode",
       .typed_like = {0}},
      false);
  registry.add<ResizeOp>(
      "Upsample", {.inputs = {1, 2}, .value_inputs = {1}, .attributes = "mode scales"}, true);
  registry.add<QuantizedResize>("weft.QuantizedResize",
                                {.inputs = {1, 8}, .value_inputs = {1, 2, 3}});
  registry.add_pass({"fuse_quantized_resize", 5, NodePass{fuse_quantized_resize}});
  const char* const note = "One to three spatial axes.";
  registry.add<FunctionOp>("GridSample",
                           {.inputs = {2},
                            .note = note,
                            .attributes = "align_corners mode padding_mode",
                            .typed_like = {0}},
                           grid_sample_op);
  registry.add<FunctionOp>("AffineGrid",
                           {.inputs = {2}, .value_inputs = {1}, .attributes = "align_corners"},
                           affine_grid_op);
  registry.add<FunctionOp>("RoiAlign",
                           {.inputs = {3},
                            .attributes = "coordinate_transformation_mode mode output_height "
                                          "output_width sampling_ratio spatial_scale"},
                           roi_align_op);
  registry.add<FunctionOp>(
      "Col2Im",
      {.inputs = {3}, .value_inputs = {1, 2}, .note = note, .attributes = "dilations pads strides"},
      col2im_op);
  registry.add<FunctionOp>("MaxUnpool",
                           {.inputs = {2, 3},
                            .value_inputs = {2},
                            .half = HalfRule::move,
                            .attributes = "kernel_shape pads strides"},
                           max_unpool_op);
  registry.add<FunctionOp>("NonMaxSuppression",
                           {.inputs = {2, 5}, .attributes = "center_point_box"},
                           non_max_suppression_op);
  registry.add<NonZeroOp>("NonZero", {.half = HalfRule::move, .attributes = ""});
}

}  // namespace weft
