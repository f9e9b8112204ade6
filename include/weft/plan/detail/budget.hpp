// What planning may spend, so that no graph makes it take unbounded time or memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "weft/core/arithmetic.hpp"

namespace weft::detail {

/// For steps that run while they are planned. What it does not cover is left to the requests. Times
/// are the planner's estimates, so a plan does not depend on the clock.
struct FoldBudget {
  static constexpr double forever = std::numeric_limits<double>::infinity();

  Index result_bytes = INT64_MAX;     ///< For one result.
  Index bytes = INT64_MAX;            ///< Left for all results.
  double node_nanoseconds = forever;  ///< For one node.
  double nanoseconds = forever;       ///< Left for all nodes.

  /// Takes the costs of one node, unless they are too high. Arithmetic on shapes is always covered.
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

/// The memory that plans take themselves, by estimate.
class PlanSize {
 public:
  /// For each operand that a step reads or writes.
  static constexpr Index bytes_per_access = 256;

  /// For each pause: a further plan, and what has changed in the planner's state since the last.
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
