// What Linux says of the machine, and what in it would make timings misleading. `root` stands for
// "/", so that tests can supply their own files.
#pragma once

#include <string>
#include <vector>

#include "weft/core/arithmetic.hpp"

namespace tools {

/// The board's name, or else the processor's.
std::string machine_name(const std::string& root = "");

/// How often the kernel has slowed this process down so far.
struct Throttling {
  weft::Index by_heat = 0;
  weft::Index by_quota = 0;

  static Throttling so_far(const std::string& root = "");
};

/// A sentence for each of these that applies: a CPU quota, a slow governor, and throttling that is
/// in force or that has happened since `before`.
std::vector<std::string> machine_warnings(const Throttling& before, const std::string& root = "");

}  // namespace tools
