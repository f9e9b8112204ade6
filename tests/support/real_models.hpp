// Finds the real models. Without them, the test fails with a message that makes CTest report it as
// skipped, since Catch2 version 2 cannot skip.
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
