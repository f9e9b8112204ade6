// Samples of time and their percentiles.
#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

#include "weft/core/arithmetic.hpp"

namespace tools {

using Seconds = std::chrono::duration<double>;
using Microseconds = std::chrono::duration<double, std::micro>;

struct Latencies {
  weft::Index runs = 0;
  double p50_us = 0;
  double p99_us = 0;

  /// Uses the nearest rank: p99 is the smallest sample that 99% of the samples do not exceed. With
  /// no samples, all figures are 0.
  static Latencies of(std::vector<Microseconds> samples) {
    if (samples.empty()) return {};
    std::ranges::sort(samples);
    const auto percentile = [&](std::size_t percent) {
      return samples[(samples.size() * percent + 99) / 100 - 1].count();
    };
    return {std::ssize(samples), percentile(50), percentile(99)};
  }
};

}  // namespace tools
