// Reports on a model's steps: what a plan will do, and what a profile measured.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "weft/graph/value_info.hpp"

namespace weft {

/// What a request with certain input shapes will do and need.
struct PlanInfo {
  struct Step {
    std::string node;
    std::string kernel;
    Index tiles = 0;
  };

  /// If so, a branch or a shape depends on the inputs' values. Everything here then describes the
  /// part before it, and the rest is planned by the first request that comes with those values.
  bool depends_on_data = false;
  std::vector<TensorType> outputs;  ///< Empty if it depends on data.
  Index workspace_bytes = 0;        ///< For each request that has started, with its outputs.
  std::vector<Step> steps;
};

/// Totals over all the runs that were profiled.
struct StepProfile {
  std::string node;
  std::string kernel;
  Index runs = 0;
  Index tiles = 0;
  double flops = 0;  ///< Estimated by the operator.
  double bytes = 0;  ///< Read and written, estimated by the operator.
  std::chrono::nanoseconds time{};
};

}  // namespace weft
