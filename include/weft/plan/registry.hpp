// The operators that a model may use, and the passes that rewrite graphs of them.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weft/core/detail/non_copyable.hpp"
#include "weft/plan/operator.hpp"

namespace weft {

/// How many inputs or outputs a node may have. The first `least` inputs cannot be left out.
struct Arity {
  static constexpr Index any = INT64_MAX;
  Index least = 1;
  Index most = least;
};

/// How an operator meets float16.
enum class HalfRule : std::uint8_t {
  widen,    ///< It sees float32 in its place, and its float32 outputs then stand for float16.
  move,     ///< It only moves data, and sees float16 as it is unless other inputs are widened.
  convert,  ///< It decides types itself: it sees inputs as they are and marks its own outputs.
};

struct OperatorTraits {
  Arity inputs{};
  Arity outputs{};
  /// The inputs that decide shapes or branches, whose values `plan` may read. Unless they are
  /// constants there is a plan for each value, so list only what cannot wait for a tile.
  std::vector<Index> value_inputs{};
  HalfRule half = HalfRule::widen;
  bool folds_after_passes = false;  ///< Passes see its nodes even if their inputs are constant.
  bool has_subgraphs = false;  ///< Without it, a node with a graph among its attributes is refused.
  std::string note{};          ///< Limits that users should know, for the manual.
  /// The names of the attributes that it accepts, separated by spaces. Loading refuses a node with
  /// any other. If this is not set, nothing is checked.
  std::optional<std::string> attributes{};
  /// For an operator whose floating-point inputs and outputs may differ in type: for each output,
  /// the input whose type it has, or -1 if it is never float16. The last entry serves all further
  /// outputs. If this is empty, one float16 input makes all float32 outputs stand for float16.
  std::vector<Index> typed_like{};
  /// Its results may differ between requests with the same inputs, so its steps are never folded
  /// into constants. They get a seed from `Tile::seed`, which honours a float attribute "seed".
  bool is_random = false;
};

/// Rewrites a graph into one with the same results. The graph is valid and sorted, and stays so;
/// its constants are folded and none is float16. Nodes and constants left unused are dropped.
struct Pass {
  std::string name;
  int stage = 0;  ///< Lower stages run first.
  std::function<void(Graph&)> run;
};

namespace detail {

/// An operator with its type erased.
class AnyOperator : public Interface {
 public:
  virtual Lowered plan(Planner& planner, const Operands& inputs) const = 0;
};

template <class Op>
class OperatorOf final : public AnyOperator {
 public:
  template <class... Arguments>
  explicit OperatorOf(Setup& setup, const Arguments&... arguments)
      : op_(make(setup, arguments...)) {}

  Lowered plan(Planner& planner, const Operands& inputs) const override {
    return op_.plan(planner, inputs);
  }

 private:
  template <class... Arguments>
  static Op make(Setup& setup, const Arguments&... arguments) {
    if constexpr (std::is_constructible_v<Op, Setup&, const Arguments&...>) {
      return Op(setup, arguments...);
    } else {
      return Op{arguments...};
    }
  }

  Op op_;
};

struct OperatorEntry {
  OperatorTraits traits;
  std::function<std::unique_ptr<const AnyOperator>(Setup&)> make;
  bool takes_sequences = false;  ///< See plan/detail/sequence.hpp.
};

/// Whether the node's steps must run anew for each request, even if they read only constants. An
/// operator without inputs has its results from somewhere else, such as a clock or a sensor.
inline bool varies_between_runs(const Node& node, const OperatorTraits& traits) noexcept {
  const auto is_left_out = [](const std::string& name) { return name.empty(); };
  return traits.is_random || std::all_of(node.inputs.begin(), node.inputs.end(), is_left_out);
}

}  // namespace detail

/// A value: copy the standard one to add to it. Only loading needs it; a Model does not keep it.
class OperatorRegistry {
 public:
  /// Each node named `name` becomes `Op(setup, arguments...)`, or `Op{arguments...}` if it needs no
  /// Setup. Replaces an earlier operator of that name. Names that begin with "weft." are those that
  /// passes introduce.
  template <Operator Op, class... Arguments>
  // NOLINTNEXTLINE(performance-unnecessary-value-param): by value, so that literals decay.
  void add(const std::string& name, OperatorTraits traits = {}, Arguments... arguments) {
    insert(name, std::move(traits), [=](Setup& setup) {
      return std::unique_ptr<const detail::AnyOperator>(
          new detail::OperatorOf<Op>(setup, arguments...));
    });
  }

  void add_pass(Pass pass) {
    std::erase_if(passes_, [&](const Pass& other) { return other.name == pass.name; });
    const auto later = [&](const Pass& other) { return other.stage > pass.stage; };
    const auto position = std::find_if(passes_.begin(), passes_.end(), later);
    passes_.insert(position, std::move(pass));
  }

  /// Null if there is no such operator.
  [[nodiscard]] const OperatorTraits* find(std::string_view name) const {
    const auto found = state_.find(name);
    return found == state_.end() ? nullptr : &found->second.traits;
  }

  /// Those of all operators, sorted.
  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> all;
    all.reserve(state_.size());
    for (const auto& [name, entry] : state_) all.push_back(name);
    return all;
  }

  /// In the order in which they run.
  [[nodiscard]] const std::vector<Pass>& passes() const noexcept { return passes_; }

 private:
  friend struct detail::Access;

  [[gnu::noinline]] void insert(const std::string& name, OperatorTraits&& traits,
                                decltype(detail::OperatorEntry::make)&& make) {
    state_[name] = {std::move(traits), std::move(make)};
  }

  std::map<std::string, detail::OperatorEntry, std::less<>> state_;
  std::vector<Pass> passes_;
};

namespace detail {

/// Null if there is none.
inline const OperatorEntry* find_entry(const OperatorRegistry& registry, std::string_view name) {
  const auto found = state_of(registry).find(name);
  return found == state_of(registry).end() ? nullptr : &found->second;
}

/// Lets an operator that has been added have sequences among its inputs.
inline void let_take_sequences(OperatorRegistry& registry, const std::string& name) {
  state_of(registry).at(name).takes_sequences = true;
}

}  // namespace detail
}  // namespace weft
