// Where the real models are. Without them a test ends with words that CTest takes as a skip.
#pragma once

#include <cstdlib>
#include <filesystem>

#include "support/catch.hpp"

namespace weft::test {

inline std::filesystem::path models_folder() {
  const char* shared = std::getenv("WEFT_SHARED");
  if (shared == nullptr || *shared == 0) FAIL("Skipped: WEFT_SHARED names no folder of models");
  return std::filesystem::path(shared) / "models";
}

}  // namespace weft::test
