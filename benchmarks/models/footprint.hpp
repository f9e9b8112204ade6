// What it costs a fresh process to load a model and run it once.
#pragma once

#include <optional>

#include "engine.hpp"

namespace bench {

struct Footprint {
  double milliseconds = 0;
  double peak_mib = 0;  ///< How far resident memory rose, the pages of the runtime's code included.
};

/// The best of `tries` child processes. Absent if the runtime fails. Call it before any runtime has
/// started a thread in this process.
std::optional<Footprint> measure_footprint(MakeEngine make, const Task& task, int tries);

}  // namespace bench
