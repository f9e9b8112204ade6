// Hides the types of an executor's policies, so that the rest of the scheduler need not be a
// template.
#pragma once

#include <utility>

#include "weft/core/detail/non_copyable.hpp"
#include "weft/sched/policies.hpp"

namespace weft::detail {

/// An executor's two policies, with their types erased.
class Policies : public Interface {
 public:
  explicit Policies(bool ordering) noexcept : orders(ordering) {}

  virtual Priority next_turn(PrioritySet ready) noexcept = 0;
  [[nodiscard]] virtual bool precedes(const Urgency& a, const Urgency& b) const noexcept = 0;
  [[nodiscard]] virtual bool keep_spinning(Duration idle) const noexcept = 0;

  const bool orders;  ///< Whether `precedes` is ever true.
};

template <SchedulingPolicy Scheduling, WaitPolicy Wait>
class PoliciesOf final : public Policies {
  static_assert(
      OrderingPolicy<Scheduling> || !requires { &Scheduling::precedes; },
      "a policy's precedes must be const or static: bool(const Urgency&, const Urgency&)");

 public:
  PoliciesOf(Scheduling scheduling, Wait wait)
      : Policies(OrderingPolicy<Scheduling>),
        scheduling_(std::move(scheduling)),
        wait_(std::move(wait)) {}

  Priority next_turn(PrioritySet ready) noexcept override { return scheduling_.next_turn(ready); }

  [[nodiscard]] bool precedes([[maybe_unused]] const Urgency& a,
                              [[maybe_unused]] const Urgency& b) const noexcept override {
    if constexpr (OrderingPolicy<Scheduling>) return scheduling_.precedes(a, b);
    return false;
  }

  [[nodiscard]] bool keep_spinning(Duration idle) const noexcept override {
    return wait_.keep_spinning(idle);
  }

 private:
  Scheduling scheduling_;
  Wait wait_;
};

}  // namespace weft::detail
