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
  registry.add<detail::Softmax>("Softmax", {}, false);
  registry.add<detail::Softmax>("LogSoftmax", {}, true);
  registry.add<detail::BatchNormalization>(
      "BatchNormalization",
      {.inputs = {5}, .outputs = {1, 5}, .note = "The training outputs need opset 14 or later."});
  registry.add<detail::LayerNormalization>("LayerNormalization",
                                           {.inputs = {2, 3}, .outputs = {1, 3}}, true);
  registry.add<detail::LayerNormalization>("RMSNormalization", {.inputs = {2}}, false);
  registry.add<detail::GroupNormalization>("GroupNormalization", {.inputs = {3}}, true);
  registry.add<detail::GroupNormalization>("InstanceNormalization", {.inputs = {3}}, false);
  registry.add<detail::LpNormalization>("LpNormalization");
  registry.add<detail::LocalResponseNormalization>("LRN");
  registry.add<detail::Standardize>("weft.Standardize", {.inputs = {1, 3}});
  registry.add_pass(
      {"recognize_normalizations", 10, detail::NodePass{detail::recognize_normalizations}});
}

}  // namespace weft
