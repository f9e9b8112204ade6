// Pooling over a sliding window. The global pools are among the reductions.
#pragma once

#include "weft/lowering/pooling.hpp"
#include "weft/plan/registry.hpp"

namespace weft {

/// Adds MaxPool and AveragePool.
inline void add_pooling_operators(OperatorRegistry& registry) {
  const std::string note = "One to three spatial axes.";
  registry.add<detail::Pool>("MaxPool", {.outputs = {1, 2}, .note = note},
                             detail::PoolKind::maximum);
  registry.add<detail::Pool>("AveragePool", {.note = note}, detail::PoolKind::average);
}

}  // namespace weft
