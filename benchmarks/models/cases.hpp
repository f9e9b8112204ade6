// The models to measure, and what to measure of each.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine.hpp"
#include "support/options.hpp"

namespace bench {

struct Group {
  std::string title;
  std::vector<std::string> models;
  bool is_quantized = false;
};

const std::vector<Group>& model_groups();

struct Case {
  std::string name;
  std::filesystem::path folder;
  bool wants_latency = false;
  bool wants_footprint = false;
  /// If not empty, the inputs are ten times those of the case `base`, and have this shape.
  std::string base{};
  weft::Shape grown_shape{};

  [[nodiscard]] Task task(unsigned threads) const;
};

std::vector<Case> choose_cases(const Options& options);

}  // namespace bench
