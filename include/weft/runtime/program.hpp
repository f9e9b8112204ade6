// What a Model is to the requests that run it: its inputs and outputs, its plans, and a way to make
// more. The operators are behind a virtual call, so that a server compiles none of them.
#pragma once

#include <memory>
#include <span>
#include <utility>

#include "weft/runtime/model_core.hpp"
#include "weft/runtime/options.hpp"
#include "weft/runtime/plan.hpp"

namespace weft::detail {

/// Immutable but for its caches, and shared between all threads.
class Program : public ModelSignature {
 public:
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  virtual ~Program() = default;

  [[nodiscard]] virtual std::unique_ptr<Planning> start_planning(
      std::span<const TensorType> types) const = 0;

  /// Goes on where `previous` paused.
  [[nodiscard]] virtual std::unique_ptr<Planning> resume_planning(const Plan& previous,
                                                                  const Tensor& answer) const = 0;

  PlanCache& cache(bool is_first) const noexcept { return is_first ? first_plans_ : later_plans_; }

  ModelOptions options;
  Index constant_bytes = 0;  ///< Of constants and packed weights, with those of subgraphs.

 protected:
  explicit Program(ModelOptions chosen)
      : options(std::move(chosen)),
        first_plans_(options.max_plans),
        later_plans_(checked_product(options.max_plans, 16)) {}

 private:
  mutable PlanCache first_plans_;
  mutable PlanCache later_plans_;
};

}  // namespace weft::detail
