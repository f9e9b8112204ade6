// What a Model is to the requests that run it: its inputs and outputs, its plans, and a way to make
// more. The operators are behind a virtual call, so that a server compiles none of them.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weft/runtime/detail/model_core.hpp"
#include "weft/runtime/detail/plan_cache.hpp"
#include "weft/runtime/options.hpp"

namespace weft::detail {

/// Immutable but for its caches, and shared between all threads.
class Program : public ModelSignature, public Disposable {
 public:
  [[nodiscard]] virtual Owned<Planning> start_planning(std::vector<TensorType> types) const = 0;

  /// Goes on where `previous` paused.
  [[nodiscard]] virtual Owned<Planning> resume_planning(const Plan& previous,
                                                        const Tensor& answer) const = 0;

  /// The cache of the plans that requests start with, or that of the plans after a question. They
  /// are separate so that many different answers cannot evict the plans for input shapes.
  PlanCache& cache(bool is_first) const noexcept { return is_first ? first_plans_ : later_plans_; }

  ModelOptions options;
  const std::string outputs_label = "outputs";  ///< Stands for a node in the steps that copy them.
  Index constant_bytes = 0;       ///< Of constants and packed weights, with those of subgraphs.
  bool has_fixed_shapes = false;  ///< No input has an open size.

 protected:
  explicit Program(ModelOptions chosen)
      : options(std::move(chosen)),
        first_plans_(options.max_plans),
        later_plans_(checked_product(options.max_plans, later_plans_per_first)) {}

  bool destroy_part() noexcept override {
    return first_plans_.drop_oldest() || later_plans_.drop_oldest();
  }

 private:
  /// A request may ask several questions, and each may have several answers.
  static constexpr Index later_plans_per_first = 16;

  mutable PlanCache first_plans_;
  mutable PlanCache later_plans_;
};

}  // namespace weft::detail
