// Turns the samples into figures, holds them against the targets, and presents them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "mixed/harness.hpp"
#include "support/options.hpp"

namespace bench {

using Measurements = std::map<Load, Samples>;

struct Results {
  std::vector<Load> cells;
  /// Of the cells, and of their baselines unless those were left out.
  Measurements weft{};
  /// By set-up, under the loads that `onnxruntime_form` gives.
  std::map<PeerSetup, Measurements> peers{};
};

/// Prints and writes a row for each figure, draws the plot, and ends with the matrix and the cells
/// that miss a target.
void present(const Results& results, const Options& options);

}  // namespace bench
