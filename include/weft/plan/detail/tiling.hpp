// The cost estimate that cuts a step into tiles.
//
// Two sizes matter. An item, or a round, is the least that an operator can do at once. It may fix
// the order of a sum, so operators size it with `count_in_item`, which no clock influences. A tile
// is a run of items, and as many go into it as the measured speed of the core allows.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "weft/kernels/copy/loop_nest.hpp"
#include "weft/kernels/copy/memory_cost.hpp"
#include "weft/kernels/core_speed.hpp"
#include "weft/plan/operand.hpp"
#include "weft/plan/step.hpp"
#include "weft/sched/step_job.hpp"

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

/// From the first to the last element along the axes from `first` up to `last`.
inline Index span_bytes(const Operand& operand, Index first = 0, Index last = Shape::max_rank) {
  if (operand.elements() == 0) return 0;
  Index elements = 1;
  for (Index axis = first; axis < std::min(last, operand.rank()); ++axis) {
    elements += (operand.shape()[axis] - 1) * std::abs(operand.strides()[axis]);
  }
  return elements * size_of(operand.type());
}

/// For each element of `nest`, its share of the scalar operations that start each row and each
/// block of rows. They outweigh the elements' own work where rows are very short.
template <std::size_t N>
Index loop_scalars(const LoopNest<N>& nest, Index per_row, Index per_block) noexcept {
  const Index width = std::max<Index>(nest.loop(0).size, 1);
  const Index height = std::max<Index>(nest.loop(1).size, 1);
  return (nest.depth() > 1 ? per_row / width : 0) +
         (nest.depth() > 2 ? per_block / width / height : 0);
}

/// The most that an item should take on the reference core, so that it is still a short tile on the
/// slowest core that has this instruction set. Cores with AVX2 are at most about three times slower
/// than the reference. Any other may be a Cortex-A53, which is about ten times slower.
inline double item_nanoseconds() { return vector_lanes() >= 8 ? 16'000 : 5'000; }

/// How many times `unit` fits into one item, and at least 1. Its bytes may come from memory.
inline Index count_in_item(Work unit) {
  constexpr double many = 1 << 24;  // so that the cached share does not count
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

/// The largest part of `work.grain` that takes at most two and a half tiles' time. Parts that
/// divide it evenly keep the tiles aligned with its blocks.
inline Index affordable_grain(const Work& work, double total) noexcept {
  const double most = 2.5 * tile_nanoseconds * static_cast<double>(work.items) / total;
  Index grain = std::max<Index>(work.grain, 1);
  while (grain > 1 && static_cast<double>(grain) > most) {
    grain = grain % 2 == 0 ? grain / 2 : grain % 3 == 0 ? grain / 3 : 1;
  }
  return grain;
}

inline void cut_into_tiles(PlanStep& step) {
  const CoreSpeed speed = core_speed();
  const double total = estimated_nanoseconds(step.work, speed);
  if (total >= least_shared_nanoseconds) {
    // A short step gets up to eight short tiles, so that several workers can share it evenly.
    const double wanted =
        std::max(total / tile_nanoseconds, std::min(8.0, 2 * total / least_shared_nanoseconds));
    const auto most = static_cast<double>(StepJob::max_tiles - 1);
    step.grain = affordable_grain(step.work, total);
    step.tiles = std::min((step.work.items - 1) / step.grain + 1,
                          round_up(static_cast<Index>(std::min(wanted, most)), 2));
  }
  // However little a step does, its body and its code have to be fetched.
  const double call_nanoseconds = 250 * speed.scalar_slowdown;
  const double each = std::min(total / static_cast<double>(step.tiles), 1e9) + call_nanoseconds;
  step.tile_time = std::chrono::nanoseconds(static_cast<Index>(each));
}

/// Several steps that together take two or three tiles' time are slower for being shared: their
/// data moves between the cores at every step. Each step is then one tile, unless that is too long.
inline void keep_short_plan_together(std::vector<PlanStep>& steps) {
  if (steps.size() < 3) return;
  const CoreSpeed speed = core_speed();
  double total = 0;
  for (const PlanStep& step : steps) {
    total += estimated_nanoseconds(step.work, speed) * static_cast<double>(step.work.rounds);
    if (total > 3 * tile_nanoseconds) return;
  }
  for (PlanStep& step : steps) {
    if (estimated_nanoseconds(step.work, speed) > 1.5 * tile_nanoseconds) continue;
    step.tile_time *= std::exchange(step.tiles, 1);
  }
}

}  // namespace weft::detail
