// Tells the passes the type and shape of a value, while a model is loaded.
//
// Weft has no separate rules for shape inference: an operator's `plan` returns operands, and those
// have a type and a shape. So this file plans the nodes that lead to a value, each on its own, and
// throws their steps away. It does so only for values that a pass asks about, and remembers the
// answers, so a pass plans no node more than once per trial.
//
// Two kinds of "stand-in" make that possible before there is a request:
// - An operand without contents stands in for each tensor, weights included. Steps that would pack
//   weights then never run, and nothing large is allocated. Only short constants keep their values,
//   so that arithmetic on shapes still folds.
// - A stand-in size replaces each open size of the graph's inputs. One such choice is a "trial". If
//   a node does not accept the sizes of a trial, the next trial is made.
//
// Where stand-in sizes were used, the type and the rank are reported, but no size: even sizes on
// which all trials agree may differ for a real request.
//
// A value is unknown if its node cannot be planned this way, and then so is all that is computed
// from it. That is the case for a node that is invalid, has a subgraph or has a shape that depends
// on data, and for one that reads an input of undeclared type or rank, as all inputs of subgraphs
// are.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "weft/passes/rewriter.hpp"
#include "weft/plan/detail/assembler.hpp"
#include "weft/plan/detail/sequence.hpp"
#include "weft/plan/registry.hpp"

namespace weft::detail {

/// The size that replaces every open size, for each trial. Many graphs accept only a batch of 1,
/// and image networks usually want multiples of 32, their total stride.
inline constexpr std::array<Index, 3> stand_in_sizes = {1, 32, 96};

inline Shape with_stand_in_sizes(Shape shape, std::size_t trial) {
  std::replace(shape.begin(), shape.end(), open_size, stand_in_sizes[trial]);
  return shape;
}

/// A `Rewriter::Infer`, for one run of one pass.
class TypeInference {
 public:
  TypeInference(const OperatorRegistry& registry, Index max_plan_bytes)
      : registry_(&registry), max_plan_bytes_(max_plan_bytes) {}

  ValueInfo operator()(Rewriter& graph, const std::string& name) {
    // The largest size comes first, because it is the least likely to be too small for a window.
    for (std::size_t trial = stand_in_sizes.size(); trial-- > 0;) {
      const auto& [value, is_exact] = infer(graph, name, trial);
      if (value) {
        return {name, value.type(),
                is_exact ? value.shape() : Shape::filled(value.rank(), open_size)};
      }
      if (is_exact) break;  // Another trial would fail in the same way.
    }
    return {name};
  }

 private:
  /// Enough for the longest list that usually decides a shape: two pads for each axis.
  static constexpr Index most_kept_elements = 2 * Shape::max_rank;

  struct Inferred {
    Operand value{};       ///< Absent if it is unknown.
    bool is_exact = true;  ///< No stand-in size has had a part in it.
  };

  using Values = std::unordered_map<std::string, Inferred>;

  /// Offers constants as their stand-ins. An operator that packs them adds steps that never run,
  /// and one that insists on reading a long constant throws.
  class StandInSetup final : public Setup {
   public:
    StandInSetup(const Rewriter& graph, const Node& source, const Values& values, Planner& packer)
        : graph_(graph), node_(source), values_(values), planner_(packer) {
      for (const std::string& name : source.inputs) inputs.push_back(values.at(name).value);
    }

    [[nodiscard]] const Node& node() const noexcept override { return node_; }
    [[nodiscard]] Operand constant(Index position) const override {
      const bool is_constant = graph_.constant(node_, to_size(position)) != nullptr;
      return is_constant ? values_.at(node_.inputs[to_size(position)]).value : Operand();
    }
    void release_input(Index position) override {
      if (has_input(position)) inputs[to_size(position)] = {};
    }
    Planner& planner() override { return planner_; }
    [[nodiscard]] bool allows(std::string_view /*optimization*/) const override { return false; }
    std::shared_ptr<const CompiledSubgraph> subgraph(std::string_view /*attribute*/) override {
      fail_unsupported("types are not inferred through a subgraph");
    }

    std::vector<Operand> inputs;  ///< For `plan`.

   private:
    const Rewriter& graph_;
    const Node& node_;
    const Values& values_;
    Planner& planner_;
  };

  /// Operators compute float16 in float32, so that is all that inference has to follow.
  static Operand stand_in(DataType type, const Shape& shape) {
    return SegmentAssembler::input(0, type == DataType::f16 ? DataType::f32 : type, shape);
  }

  static Operand stand_in(const Operand& value) {
    const bool is_kept = value.is_constant() && value.elements() <= most_kept_elements &&
                         value.type() != DataType::f16;
    return is_kept ? value : like_sequence(value, stand_in(value.type(), value.shape()));
  }

  /// Plans the producers of `name` depth first. It has a stack of its own, since a graph may be far
  /// deeper than the call stack.
  const Inferred& infer(Rewriter& graph, const std::string& name, std::size_t trial) {
    Values& values = trials_[trial];
    std::vector<std::pair<const std::string*, bool>> stack = {{&name, false}};
    while (!stack.empty()) {
      const auto [next, has_inputs] = stack.back();
      stack.pop_back();
      if (values.contains(*next)) continue;
      const Node* node = graph.producer(*next);
      if (node != nullptr && !has_inputs) {
        stack.emplace_back(next, true);
        for (const std::string& input : node->inputs) stack.emplace_back(&input, false);
        continue;
      }
      try {
        node != nullptr ? plan(graph, *node, values) : define(graph, *next, trial, values[*next]);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the value stays unknown.
      }
    }
    return values.at(name);
  }

  /// For a constant or a graph input.
  static void define(Rewriter& graph, const std::string& name, std::size_t trial,
                     Inferred& result) {
    const std::optional<DataType> type = graph.type(name);
    const std::optional<Shape> shape = graph.shape(name);
    if (const Tensor* constant = graph.constant(name)) {
      result.value = stand_in(Operand(*constant));
    } else if (type && shape) {
      const Shape sizes = with_stand_in_sizes(*shape, trial);
      result.is_exact = sizes == *shape;
      result.value = stand_in(*type, sizes);
    }
  }

  /// Enters all outputs of `node` in `values`, even if it throws. Its inputs are there already.
  void plan(const Rewriter& graph, const Node& node, Values& values) const {
    bool is_known = true;
    bool is_exact = true;
    for (const std::string& name : node.inputs) {
      is_known = is_known && (name.empty() || values.at(name).value);
      is_exact = is_exact && values.at(name).is_exact;
    }
    for (const std::string& name : node.outputs) {
      if (!name.empty()) values[name] = {{}, is_exact};
    }
    const OperatorEntry* entry = find_entry(*registry_, node.op);
    if (!is_known || entry == nullptr) return;
    const auto is_sequence = [&](const std::string& name) {
      return sequence_layout(values.at(name).value) != nullptr;
    };
    if (!entry->takes_sequences && std::ranges::any_of(node.inputs, is_sequence)) return;

    // Slot 0 is that of all stand-ins. An empty budget still covers arithmetic on shapes.
    SegmentAssembler assembler(1, {.bytes = 0, .nanoseconds = 0}, PlanSize(max_plan_bytes_));
    const NodeSeed seed;
    const bool varies = varies_between_runs(node, entry->traits);
    StandInSetup setup(graph, node, values,
                       assembler.begin_node(node.op, varies ? &seed : nullptr));
    const std::unique_ptr<const AnyOperator> op = entry->make(setup);
    Lowered result = op->plan(setup.planner(), Operands(std::move(setup.inputs)));
    const LoweredParts& lowered = state_of(result);
    if (lowered.continuation || (lowered.rank_depends_on_sizes && !is_exact)) return;
    assembler.end_node();
    for (std::size_t i = 0; i < std::min(node.outputs.size(), lowered.outputs.size()); ++i) {
      if (node.outputs[i].empty() || !lowered.outputs[i]) continue;
      values[node.outputs[i]].value = stand_in(lowered.outputs[i]);
    }
  }

  const OperatorRegistry* registry_;
  Index max_plan_bytes_;
  std::array<Values, stand_in_sizes.size()> trials_;
};

}  // namespace weft::detail
