// What a Model is to the requests that run it: its inputs and outputs, its plans, and a way to make
// more. The operators are behind a virtual call, so that a server compiles none of them.
#pragma once

#include <algorithm>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/graph/graph.hpp"
#include "weft/runtime/detail/model_core.hpp"
#include "weft/runtime/detail/plan.hpp"
#include "weft/runtime/options.hpp"
#include "weft/sync/detail/guarded.hpp"

namespace weft::detail {

/// The plans that a model keeps, by key. When it is full, the least recently used is evicted.
///
/// Thread-safe. A request keeps its own plans alive, so they may be evicted at any time. Under the
/// lock it only searches a tree and relinks nodes: it neither allocates nor frees there.
class PlanCache {
 public:
  explicit PlanCache(Index capacity) : capacity_(to_size(std::max<Index>(capacity, 1))) {}

  std::shared_ptr<const Plan> find(std::string_view key) { return entries_.lock()->promote(key); }

  /// Returns `plan`, or the one with its key that another thread has made meanwhile.
  std::shared_ptr<const Plan> insert(const std::shared_ptr<const Plan>& plan) {
    // Both lists are declared before the lock, so they allocate and free outside it.
    Entries added;
    added.by_age.push_back(plan);
    added.by_key.emplace(plan->key, added.by_age.begin());
    Entries evicted;
    const auto entries = entries_.lock();
    if (auto earlier = entries->promote(plan->key)) return earlier;
    if (entries->by_age.size() == capacity_) entries->move_oldest_to(evicted);
    added.move_oldest_to(*entries);
    return plan;
  }

  /// Returns false if it is empty.
  bool drop_oldest() noexcept {
    Entries evicted;
    const auto entries = entries_.lock();
    if (entries->by_age.empty()) return false;
    entries->move_oldest_to(evicted);
    return true;
  }

 private:
  struct Entries {
    using List = std::list<std::shared_ptr<const Plan>>;

    /// Returns the plan with that key, or null, and marks it as the most recently used.
    std::shared_ptr<const Plan> promote(std::string_view key) noexcept {
      const auto found = by_key.find(key);
      if (found == by_key.end()) return nullptr;
      by_age.splice(by_age.end(), by_age, found->second);
      return by_age.back();
    }

    /// Moves the oldest entry to `other`, where it becomes the newest.
    void move_oldest_to(Entries& other) noexcept {
      WEFT_ASSERT(!by_age.empty() && by_age.size() == by_key.size());
      other.by_key.insert(by_key.extract(by_age.front()->key));
      other.by_age.splice(other.by_age.end(), by_age, by_age.begin());
    }

    List by_age;  ///< The most recently used is last.
    std::map<std::string_view, List::iterator> by_key;
  };

  Guarded<Entries> entries_;
  std::size_t capacity_;
};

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

  /// The name and the declared type of one of a plan's outputs, which end with the next state.
  [[nodiscard]] ValueInfo planned_output(std::size_t position) const {
    if (position < outputs.size()) return outputs[position];
    const StateVariable& variable = state[position - outputs.size()];
    return {variable.next, variable.initial.type()};
  }

  ModelOptions options;
  std::vector<StateVariable> state;  ///< A plan has these after the inputs and after the outputs.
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
