// For the pages of the manual that a test generates. With WEFT_WRITE_MANUAL set, it rewrites them.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "support/catch.hpp"

namespace weft::test {

inline void check_generated_page(const std::filesystem::path& page, const std::string& expected) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread runs.
  if (std::getenv("WEFT_WRITE_MANUAL") != nullptr) std::ofstream(page) << expected;
  std::ostringstream stored;
  stored << std::ifstream(page).rdbuf();
  CHECK(stored.str() == expected);
}

}  // namespace weft::test
