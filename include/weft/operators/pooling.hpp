// Pooling over a sliding window. The global pools are among the reductions.
#pragma once

#include "weft/lowering/pooling.hpp"
#include "weft/plan/registry.hpp"

namespace weft {

/// Adds MaxPool, AveragePool and LpPool.
inline void add_pooling_operators(OperatorRegistry& registry) {
  using namespace detail;
  // Converters give every pool the same attributes. One that belongs to another kind of pool has no
  // effect on this one, whatever its value.
  OperatorTraits traits{.outputs = {1, 2},
                        .note = "One to three spatial axes.",
                        .attributes =
                            "auto_pad ceil_mode count_include_pad dilations kernel_shape "
                            "pads storage_order strides"};
  registry.add<Pool>("MaxPool", traits, PoolKind::maximum);
  traits.outputs = {1};
  registry.add<Pool>("AveragePool", traits, PoolKind::average);
  traits.attributes = *traits.attributes + " p";
  registry.add<LpPool>("LpPool", traits);
}

}  // namespace weft
