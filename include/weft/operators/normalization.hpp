// Softmax, and the operators that normalize by a mean and variance or by a norm.
#pragma once

#include "weft/lowering/normalization/norms.hpp"
#include "weft/lowering/normalization/softmax.hpp"
#include "weft/lowering/normalization/standardize.hpp"
#include "weft/passes/recognize_normalizations.hpp"

namespace weft {

/// Also adds the pass "recognize_normalizations", for layer and RMS normalization that are spelled
/// out.
inline void add_normalization_operators(OperatorRegistry& registry) {
  using namespace detail;
  registry.add<FunctionOp>("Softmax", {}, softmax_op, false);
  registry.add<FunctionOp>("LogSoftmax", {}, softmax_op, true);
  registry.add<FunctionOp>(
      "BatchNormalization",
      {.inputs = {5}, .outputs = {1, 5}, .note = "The training outputs need opset 14 or later."},
      batch_normalization_op);
  registry.add<FunctionOp>("LayerNormalization", {.inputs = {2, 3}, .outputs = {1, 3}},
                           layer_normalization_op, true);
  registry.add<FunctionOp>("RMSNormalization", {.inputs = {2}}, layer_normalization_op, false);
  registry.add<FunctionOp>("GroupNormalization", {.inputs = {3}}, group_normalization_op, true);
  registry.add<FunctionOp>("InstanceNormalization", {.inputs = {3}}, group_normalization_op, false);
  registry.add<FunctionOp>("LpNormalization", {}, lp_normalization_op);
  registry.add<FunctionOp>("LRN", {}, local_response_normalization_op);
  registry.add<FunctionOp>("weft.Standardize", {.inputs = {1, 3}}, standardize_op);
  registry.add_pass({"recognize_normalizations", 10, NodePass{recognize_normalizations}});
}

}  // namespace weft
