// Runs the steps that SegmentAssembler has chosen to fold, while their node is being planned.
//
// Call `start`, and then `advance` until it returns true. Each call of `advance` does about a
// tile's work, the page faults of the results included, so that a request that is planning can look
// for urgent work in between.
#pragma once

#include <algorithm>
#include <chrono>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "weft/plan/operand.hpp"
#include "weft/plan/step.hpp"
#include "weft/platform/detail/pages.hpp"

namespace weft::detail {

/// What constant folding may spend. A step that it does not cover is left to the requests. Times
/// are the planner's estimates, so a plan does not depend on the clock.
struct FoldBudget {
  static constexpr double forever = std::numeric_limits<double>::infinity();

  Index result_bytes = INT64_MAX;     ///< For one result.
  Index bytes = INT64_MAX;            ///< Left for all results.
  double node_nanoseconds = forever;  ///< For one node.
  double nanoseconds = forever;       ///< Left for all nodes.

  /// Deducts the costs of one node, or returns false if they are too high. Trivial costs are
  /// covered even by an empty budget, since planning cannot go on without its arithmetic on shapes.
  bool try_spend(Index memory, double time) noexcept {
    constexpr Index trivial_bytes = 1024;
    constexpr double trivial_nanoseconds = 2000;
    if (memory > std::max(bytes, trivial_bytes) ||
        time > std::max(std::min(node_nanoseconds, nanoseconds), trivial_nanoseconds)) {
      return false;
    }
    bytes -= memory;
    nanoseconds -= time;
    return true;
  }
};

class ConstantFolder {
 public:
  /// Makes `results` constants, whose contents `steps` will write. Their slots are in rising order.
  /// The steps must not move until they have run.
  void start(const std::vector<Storage*>& results, std::vector<const PlanStep*> steps) {
    for (Storage* storage : results) {
      WEFT_ASSERT(results_.empty() || results_.back().slot < storage->slot);
      storage->constant = Tensor::uninitialized(storage->type, {storage->elements});
      results_.push_back({storage->slot, storage->constant->bytes()});
    }
    steps_ = std::move(steps);
  }

  /// Does the next piece, and returns true if that was the last. Throws if a step fails.
  bool advance(Scratch& scratch) {
    if (!steps_.empty() && (!prepare_results() || !run_tiles(scratch))) return false;
    results_.clear();
    steps_.clear();
    at_ = {};
    return true;
  }

 private:
  struct Result {
    Index slot;
    std::span<std::byte> memory;
  };

  /// Gives the results their addresses and their pages. Returns true once all have them.
  bool prepare_results() {
    if (at_.result == 0 && !results_.empty()) {
      // Folded steps refer to no other slots, so the rest of the table may hold anything.
      const Index needed = (results_.back().slot + 1) * Index{sizeof(std::byte*)};
      if (needed > addresses_.size()) addresses_.reserve(2 * needed);
    }
    for (Index room = touched_bytes_per_tile; at_.result < results_.size(); ++at_.result) {
      const auto [slot, memory] = results_[at_.result];
      addresses_.data<std::byte*>()[slot] = memory.data();
      const Index bytes = std::min<Index>(room, std::ssize(memory) - at_.touched);
      touch_pages(memory.data() + at_.touched, bytes);
      at_.touched += bytes;
      room -= bytes;
      if (room == 0) return false;
      at_.touched = 0;
    }
    return true;
  }

  /// Returns true once all have run.
  bool run_tiles(Scratch& scratch) {
    // Arithmetic on shapes is many tiny steps, which need no look for urgent work after each.
    constexpr std::chrono::microseconds least_piece(5);
    const Frame frame(addresses_.data<std::byte*>());
    for (std::chrono::nanoseconds spent{0}; at_.step < steps_.size() && spent < least_piece;) {
      const PlanStep& step = *steps_[at_.step];
      if (const char* cause = step.run({step.work.items, step.work.rounds, step.tiles}, at_.tile,
                                       at_.round, frame, scratch))
        fail_invalid(cause);
      spent += step.tile_time;
      if (++at_.tile < step.tiles) continue;
      at_.tile = 0;
      if (++at_.round < step.work.rounds) continue;
      at_.round = 0;
      ++at_.step;
    }
    return at_.step == steps_.size();
  }

  struct Cursor {
    std::size_t result = 0;
    Index touched = 0;
    std::size_t step = 0;
    Index round = 0;
    Index tile = 0;
  };

  std::vector<Result> results_;
  std::vector<const PlanStep*> steps_;
  AlignedBuffer addresses_;  ///< By slot.
  Cursor at_;
};

}  // namespace weft::detail
