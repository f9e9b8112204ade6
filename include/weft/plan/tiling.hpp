// The cost estimate that cuts a step into tiles.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "weft/plan/step.hpp"
#include "weft/sched/step_job.hpp"

namespace weft::detail {

/// The time that a tile aims for, which is about how long urgent work may have to wait.
inline constexpr double tile_nanoseconds = 20'000;

/// A step shorter than this is over before a second worker could be of use.
inline constexpr double least_shared_nanoseconds = 8'000;

/// Rough rates of one core. They size tiles only, and no result depends on them.
inline double estimated_nanoseconds(const Work& work) {
  constexpr double flops_per_nanosecond = 64;
  constexpr double scalars_per_nanosecond = 2;
  constexpr double bytes_per_nanosecond = 32;
  const double per_item = static_cast<double>(work.flops) / flops_per_nanosecond +
                          static_cast<double>(work.scalars) / scalars_per_nanosecond +
                          static_cast<double>(work.bytes) / bytes_per_nanosecond;
  return per_item * static_cast<double>(work.items);
}

inline void cut_into_tiles(PlanStep& step) {
  const double total = estimated_nanoseconds(step.work);
  if (total >= least_shared_nanoseconds) {
    // A short step gets up to eight short tiles, so that several workers can share it evenly.
    const double wanted =
        std::max(total / tile_nanoseconds, std::min(8.0, 2 * total / least_shared_nanoseconds));
    const auto most = static_cast<double>(StepJob::max_tiles - 1);
    step.tiles = std::min(step.work.items, round_up(static_cast<Index>(std::min(wanted, most)), 2));
  }
  constexpr double call_nanoseconds = 100;
  const double each = std::min(total / static_cast<double>(step.tiles), 1e9) + call_nanoseconds;
  step.tile_time = std::chrono::nanoseconds(static_cast<Index>(each));
}

/// Several steps that together take two or three tiles' time are slower for being shared: their
/// data moves between the cores at every step. Each step is then one tile.
inline void keep_short_plan_together(std::vector<PlanStep>& steps) {
  double total = 0;
  for (const PlanStep& step : steps)
    total += estimated_nanoseconds(step.work) * static_cast<double>(step.work.rounds);
  if (steps.size() < 3 || total > 3 * tile_nanoseconds) return;
  for (PlanStep& step : steps) step.tile_time *= std::exchange(step.tiles, 1);
}

}  // namespace weft::detail
