// What planning may spend, so that no graph makes it take unbounded time or memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "weft/core/arithmetic.hpp"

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

/// An estimate of the memory that the plans of one request take themselves, apart from the arena.
class PlanSize {
 public:
  /// Charged for each operand that a step reads or writes. It stands for the step and what it
  /// captures.
  static constexpr Index bytes_per_access = 256;

  /// Charged for each pause. It stands for a further plan, and the planning state that has changed.
  static constexpr Index bytes_per_pause = 4096;

  explicit PlanSize(Index limit) noexcept : limit_(limit) {}

  void add(Index bytes) {
    bytes_ = checked_sum(bytes_, bytes);
    if (bytes_ <= limit_) return;
    fail(ErrorKind::limit, "the plan has too many steps: max_plan_bytes is ", limit_);
  }

 private:
  Index limit_;
  Index bytes_ = 0;
};

}  // namespace weft::detail
