// Applies the cost model of kernels/cost_model.hpp to the operands and the steps of a plan.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "weft/kernels/copy/loop_nest.hpp"
#include "weft/kernels/cost_model.hpp"
#include "weft/plan/operand.hpp"
#include "weft/plan/step.hpp"
#include "weft/sched/step_job.hpp"

namespace weft::detail {

/// The bytes from the first to the last element of `operand`, counting only the axes from `first`
/// up to `last`.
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

inline void cut_into_tiles(PlanStep& step) {
  const CoreSpeed speed = core_speed();
  const double total = estimated_nanoseconds(step.work, speed);
  const Tiling tiling = choose_tiling(step.work);
  step.tiles = tiling.tiles;
  step.grain = tiling.grain;
  // However little a step does, its body and its code have to be fetched.
  const double call_nanoseconds = 250 * speed.scalar_slowdown;
  constexpr double longest_estimate = 1e9;  // so that the conversion below cannot overflow
  const double each =
      std::min(total / static_cast<double>(step.tiles), longest_estimate) + call_nanoseconds;
  step.tile_time = std::chrono::nanoseconds(static_cast<Index>(each));
}

/// Gives each step of a short plan a single tile, so that one worker runs them all. Shared between
/// workers, such a plan is slower, because its data moves between the cores at every step.
inline void keep_short_plan_together(std::vector<PlanStep>& steps) {
  constexpr std::size_t fewest_steps = 3;  // With fewer, little is handed from step to step.
  constexpr double longest_plan = 3 * tile_nanoseconds;
  constexpr double longest_step = 1.5 * tile_nanoseconds;  // A longer one would delay urgent work.
  if (steps.size() < fewest_steps) return;
  const CoreSpeed speed = core_speed();
  double total = 0;
  for (const PlanStep& step : steps) {
    total += estimated_nanoseconds(step.work, speed) * static_cast<double>(step.work.rounds);
    if (total > longest_plan) return;
  }
  for (PlanStep& step : steps) {
    if (estimated_nanoseconds(step.work, speed) > longest_step) continue;
    step.tile_time *= std::exchange(step.tiles, 1);
  }
}

}  // namespace weft::detail
