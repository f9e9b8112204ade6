// Checks the kernels of this CPU against plain loops, on small models of awkward sizes.
#pragma once

#include <string>
#include <vector>

#include "tools/support/runner.hpp"

namespace tools {

struct KernelCheck {
  std::string name;
  std::string mismatch;  ///< Empty if the result is right.
};

std::vector<KernelCheck> check_kernels(const Runner& runner);

}  // namespace tools
