// Pooling over a sliding window. The global pools are among the reductions.
#pragma once

#include "weft/lowering/pooling.hpp"
#include "weft/plan/registry.hpp"

namespace weft {

/// Adds MaxPool, AveragePool and LpPool.
inline void add_pooling_operators(OperatorRegistry& registry) {
  using namespace detail;
  const auto traits = [](Index outputs, const char* own_attribute) {
    return OperatorTraits{
        .outputs = {1, outputs},
        .note = "One to three spatial axes.",
        .attributes =
            cat("auto_pad ceil_mode dilations kernel_shape pads strides ", own_attribute)};
  };
  registry.add<Pool>("MaxPool", traits(2, "storage_order"), PoolKind::maximum);
  registry.add<Pool>("AveragePool", traits(1, "count_include_pad"), PoolKind::average);
  registry.add<LpPool>("LpPool", traits(1, "p"));
}

}  // namespace weft
