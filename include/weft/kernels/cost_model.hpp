// Estimates how long work takes, so that it can be cut into tiles of about 20 µs.
//
// A `Work` counts vector operations, scalar operations and bytes. Fixed rates turn those into time
// on the *reference core*, a 3 GHz x86-64 core with AVX2, and the measured `CoreSpeed` scales that
// to the core at hand. Two sizes follow from the estimate:
//
// - An *item* is the least that a loop can do at once. Its size may fix the order of a sum, so it
//   comes from `count_in_item`, which no clock influences. Results then repeat from run to run.
// - A *tile* is a run of items, and is what a worker does between two looks for urgent work. It
//   changes no result, so `choose_tiling` puts as many items into it as the measured speed allows.
#pragma once

#include <algorithm>
#include <cstdint>

#include "weft/core/work.hpp"
#include "weft/kernels/copy/memory_cost.hpp"
#include "weft/kernels/core_speed.hpp"

namespace weft::detail {

/// The time that a tile aims for, which is about how long urgent work may have to wait.
inline constexpr double tile_nanoseconds = 20'000;

/// A step shorter than this is over before a second worker could be of use.
inline constexpr double least_shared_nanoseconds = 8'000;

/// The time of one round. Without a `speed` it is that on the reference core, which is the same
/// figure in every process.
inline double estimated_nanoseconds(const Work& work, const CoreSpeed& speed = {}) {
  constexpr double flops_per_nanosecond = 64;
  constexpr double scalars_per_nanosecond = 2;
  constexpr double cached_bytes_per_nanosecond = 32;
  constexpr double memory_bytes_per_nanosecond = 10;
  const auto total = [&](Index each) {
    return static_cast<double>(each) * static_cast<double>(work.items);
  };
  const double cached = std::min(total(work.bytes), static_cast<double>(cached_bytes));
  return speed.vector_slowdown * total(work.flops) / flops_per_nanosecond +
         speed.scalar_slowdown *
             (total(work.scalars) / scalars_per_nanosecond + cached / cached_bytes_per_nanosecond +
              (total(work.bytes) - cached) / memory_bytes_per_nanosecond);
}

/// The most that an item should take on the reference core, so that it is still a short tile on the
/// slowest core that has this instruction set. Cores with AVX2 are at most about three times slower
/// than the reference. Any other may be a Cortex-A53, which is about ten times slower.
inline double item_nanoseconds() { return vector_lanes() >= 8 ? 16'000 : 5'000; }

/// How many times `unit` fits into one item, and at least 1. Its bytes may come from memory.
inline Index count_in_item(Work unit) {
  constexpr double many = 1 << 24;  // With so many, the share that is cached does not count.
  unit.items = static_cast<Index>(many);
  const double count = many * item_nanoseconds() / std::max(estimated_nanoseconds(unit), 1.0);
  return static_cast<Index>(std::clamp(count, 1.0, many));
}

/// How many times `unit` fits into a tile on this core. It is for a job that stops when a budget is
/// spent, and whose results do not depend on where that is.
inline Index count_in_tile(const Work& unit) {
  const double each = estimated_nanoseconds(unit, core_speed());
  return std::max<Index>(static_cast<Index>(tile_nanoseconds / each), 1);
}

/// The largest part of `work.grain` that still makes an acceptable tile, given the `total` time of
/// a round. Parts that divide the grain evenly keep the tiles aligned with its blocks.
inline Index affordable_grain(const Work& work, double total) noexcept {
  constexpr double longest_nanoseconds = 2.5 * tile_nanoseconds;
  const double most = longest_nanoseconds * static_cast<double>(work.items) / total;
  Index grain = std::max<Index>(work.grain, 1);
  while (grain > 1 && static_cast<double>(grain) > most) {
    grain = grain % 2 == 0 ? grain / 2 : grain % 3 == 0 ? grain / 3 : 1;
  }
  return grain;
}

/// Groups the items of one round into tiles for this core. It aims for an even number of them, so
/// that two workers finish together.
inline Tiling choose_tiling(const Work& work) {
  const double total = estimated_nanoseconds(work, core_speed());
  if (total < least_shared_nanoseconds) return {};
  // A short step gets up to this many short tiles, so that several workers can share it evenly.
  constexpr double most_short_tiles = 8;
  constexpr double most_tiles = INT32_MAX - 1;  // A StepJob counts them in 31 bits.
  const double wanted = std::max(total / tile_nanoseconds,
                                 std::min(most_short_tiles, 2 * total / least_shared_nanoseconds));
  const Index grain = affordable_grain(work, total);
  return {std::min((work.items - 1) / grain + 1,
                   round_up(static_cast<Index>(std::min(wanted, most_tiles)), 2)),
          grain};
}

}  // namespace weft::detail
