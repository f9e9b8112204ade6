// Softmax, and the operators that normalize by a mean and variance or by a norm.
#pragma once

#include "weft/lowering/normalization/hardmax.hpp"
#include "weft/lowering/normalization/norms.hpp"
#include "weft/lowering/normalization/softmax.hpp"
#include "weft/lowering/normalization/standardize.hpp"
#include "weft/passes/recognize_softmax.hpp"

namespace weft {

/// Also adds the passes "recognize_normalizations" and "recognize_softmax", for layer
/// normalization, RMS normalization and softmax that are spelled out.
inline void add_normalization_operators(OperatorRegistry& registry) {
  using namespace detail;
  registry.add<FunctionOp>("Softmax", {.attributes = "axis"}, softmax_op, false);
  registry.add<FunctionOp>("LogSoftmax", {.attributes = "axis"}, softmax_op, true);
  registry.add<FunctionOp>("Hardmax", {.attributes = "axis"}, hardmax_op);
  registry.add<FunctionOp>("BatchNormalization",
                           {.inputs = {5},
                            .outputs = {1, 5},
                            .note = "The training outputs need opset 14 or later.",
                            .attributes = "epsilon momentum spatial training_mode",
                            .typed_like = {0, 3}},
                           batch_normalization_op);
  const char* const of_layers = "axis epsilon stash_type";
  registry.add<FunctionOp>(
      "LayerNormalization",
      {.inputs = {2, 3}, .outputs = {1, 3}, .attributes = of_layers, .typed_like = {0, -1}},
      layer_normalization_op, true);
  OperatorTraits rms{.inputs = {2}, .attributes = of_layers, .typed_like = {1, -1}};
  registry.add<FunctionOp>("RMSNormalization", rms, layer_normalization_op, false);
  rms.outputs = {1, 2};
  registry.add<FunctionOp>("SimplifiedLayerNormalization", rms, layer_normalization_op, false);
  OperatorTraits skip{
      .inputs = {3, 5}, .outputs = {1, 4}, .attributes = "epsilon", .typed_like = {0, -1, -1, 0}};
  registry.add<FunctionOp>("com.microsoft.SkipLayerNormalization", skip, skip_normalization_op,
                           true);
  skip.inputs = {3, 4};
  registry.add<FunctionOp>("com.microsoft.SkipSimplifiedLayerNormalization", skip,
                           skip_normalization_op, false);
  registry.add<FunctionOp>("GroupNormalization",
                           {.inputs = {3}, .attributes = "epsilon num_groups stash_type"},
                           group_normalization_op, true);
  registry.add<FunctionOp>("InstanceNormalization", {.inputs = {3}, .attributes = "epsilon"},
                           group_normalization_op, false);
  registry.add<FunctionOp>("MeanVarianceNormalization", {.attributes = "axes epsilon"},
                           mean_variance_normalization_op);
  registry.add<FunctionOp>("LpNormalization", {.attributes = "axis p"}, lp_normalization_op);
  registry.add<FunctionOp>("LRN", {.attributes = "alpha beta bias size"},
                           local_response_normalization_op);
  registry.add<FunctionOp>("weft.Standardize", {.inputs = {1, 3}}, standardize_op);
  registry.add_pass({"recognize_normalizations", 10, NodePass{recognize_normalizations}});
  registry.add_pass({"recognize_softmax", 10, NodePass{recognize_softmax}});
}

}  // namespace weft
