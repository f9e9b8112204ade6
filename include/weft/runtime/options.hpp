// The choices that are made when a graph becomes a Model.
#pragma once

#include <algorithm>
#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "weft/core/arithmetic.hpp"
#include "weft/core/precision.hpp"

namespace weft {

struct ModelOptions {
  /// Optimizations to leave out, by name: any of the registry's passes, "fold_constants",
  /// "winograd", or "int8_activations" for MatMulNBits. Results then differ by rounding only, but
  /// for "recognize_atan2".
  std::vector<std::string> disabled{};

  /// Treats denormal numbers as zero while the model runs. They can cost a hundred cycles each.
  bool flush_denormals = true;

  /// How many sets of input shapes keep their plans; the least recently used makes room. Plans for
  /// shapes that depend on data have sixteen times as many places.
  Index max_plans = 32;

  /// Constants are folded until they have grown by this much; requests compute the rest.
  Index max_folded_bytes = Index{1} << 30;

  /// Folding also stops after this much work, in loading and again in each plan. It is the
  /// planner's estimate of the time on one core, and no clock is read.
  std::chrono::milliseconds max_folding_time{10'000};

  /// The most memory that packed weights may take. Each node packs its own, even of shared weights.
  Index max_packed_bytes = Index{16} << 30;

  /// The most memory that the steps of one request's plans may take, by estimate.
  Index max_plan_bytes = Index{1} << 31;

  /// The most memory that one request may need, with its outputs and what its loops collect.
  Index max_workspace_bytes = Index{1} << 32;

  /// How deep subgraphs may nest.
  Index max_nesting = 32;

  /// With f16 or bf16, convolutions and matrix products round their operands to that type, where
  /// the CPU has instructions for it. On any other CPU nothing changes. docs/quantization.md states
  /// the error.
  Arithmetic arithmetic = Arithmetic::f32;
};

namespace detail {

inline bool is_allowed(const ModelOptions& options, std::string_view optimization) {
  return std::ranges::find(options.disabled, optimization) == options.disabled.end();
}

}  // namespace detail
}  // namespace weft
