// What the server's process and the steady client hold, and whether that levels off.
#pragma once

#include <array>
#include <span>
#include <string>

#include "weft/core/arithmetic.hpp"

namespace weft::soak {

inline constexpr std::size_t gauge_count = 7;
using Readings = std::array<float, gauge_count>;

Readings read_gauges(int client_process);

/// The names of the gauges, and the median of each, as lines of one table.
std::string gauge_titles();
std::string gauge_medians(std::span<const Readings> samples);

/// Reports a fault for each gauge whose median has grown from the second quarter to the last.
void judge_levels(std::span<const Readings> samples);

/// What this process must have given back, to the last one, once all clients have gone.
struct Leftovers {
  static Leftovers now();

  Index descriptors = 0;
  Index shared_mappings = 0;
  Index threads = 0;

  friend bool operator==(const Leftovers&, const Leftovers&) = default;
  friend std::string to_string(const Leftovers& leftovers);
};

}  // namespace weft::soak
