// Loading: turns a Graph into a Program, which has one operator for each node and can make plans.
//
// `compile_program` is the entry. For the model, and in the same way for each subgraph,
// `Compiler::compile` does this:
// 1. It sorts the nodes, drops the unused ones, and checks the rest, so that passes and operators
//    can rely on the number of their inputs and outputs.
// 2. It widens float16 constants to float32, in which operators compute.
// 3. It folds constants: a node whose inputs are all constant is planned, which runs its steps, and
//    is replaced with its results.
// 4. It runs the registry's passes, and answers their questions about types (type_inference.hpp).
// 5. It folds again, now also the operators that the passes had to see, such as DequantizeLinear.
// 6. It "emits" an Instruction for each node. That makes the node's operator, which may "pack" its
//    weights into the layout of its kernel.
//
// All that does not depend on input shapes is done here, so that a new shape is cheap to plan. Each
// constant is freed as soon as its last reader has been folded or has packed it, so the peak of
// memory is not much above one copy of the weights.
//
// An unsupported node does not stop the compilation. It is noted, so that one error can name every
// kind. Folding and packing draw on budgets that the model shares with its subgraphs, so that a
// small file cannot make loading take unbounded time or memory.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "weft/graph/detail/captures.hpp"
#include "weft/graph/detail/order.hpp"
#include "weft/plan/registry.hpp"
#include "weft/runtime/detail/inference.hpp"
#include "weft/runtime/detail/node_checks.hpp"
#include "weft/runtime/detail/plan_builder.hpp"
#include "weft/runtime/detail/type_inference.hpp"

namespace weft::detail {

inline bool has_fixed_shape(const ValueInfo& input) noexcept {
  const auto is_open = [](Index size) { return size < 0; };
  return input.shape && std::none_of(input.shape->begin(), input.shape->end(), is_open);
}

/// Implements plan/detail/subgraph.hpp. A subgraph is compiled into a Program of its own, with its
/// own plan cache. Its code is either planned in the place of its node, or run as a nested
/// Inference.
class Subprogram final : public CompiledSubgraph {
 public:
  Subprogram(std::shared_ptr<const CompiledProgram> program, std::vector<Index> positions)
      : program_(std::move(program)), captures_(std::move(positions)) {}

  [[nodiscard]] const Code& code() const noexcept override { return program_->code; }
  [[nodiscard]] const std::vector<Index>& captures() const noexcept override { return captures_; }

  [[nodiscard]] std::unique_ptr<SubgraphRun> make_run(BlockPool& pool) const override {
    return std::make_unique<Run>(program_, pool);
  }

 private:
  class Run final : public SubgraphRun {
   public:
    /// The request around it keeps the pool alive for as long as anything is borrowed.
    Run(std::shared_ptr<const Program> program, BlockPool& pool)
        : inference_(std::move(program), {std::shared_ptr<void>(), &pool}) {}

    Job& bind(std::span<const TensorView> inputs, Index allowance, RunSeed seed) override {
      inference_.bind(inputs, {});
      inference_.nest(allowance, seed);
      return inference_;
    }

    [[nodiscard]] Index bytes_taken() const noexcept override { return inference_.bytes_taken(); }

    [[nodiscard]] TensorView output(Index position) const override {
      return inference_.outputs()[to_size(position)];
    }

    void release() noexcept override { inference_.bindings().release_outputs(); }

   private:
    Inference inference_;
  };

  std::shared_ptr<const CompiledProgram> program_;
  std::vector<Index> captures_;
};

/// What the compilers of a graph and of its subgraphs share.
struct Compilation {
  const OperatorRegistry& registry;
  const ModelOptions& options;
  // What is left of the budgets.
  Index fold_budget = options.max_folded_bytes;
  double fold_nanoseconds = folding_nanoseconds(options);
  Index packing_budget = options.max_packed_bytes;

  Index constant_bytes = 0;
  bool is_random = false;
  UnsupportedList unsupported{};

  /// An assembler for steps that must all run now. Begin one node on it, and then call
  /// `finish_packing`.
  [[nodiscard]] SegmentAssembler start_packing() const {
    return {0, {.bytes = packing_budget}, PlanSize(options.max_plan_bytes)};
  }

  /// Runs the steps, and returns the size of the results that are still referred to.
  Index finish_packing(SegmentAssembler& assembler) const {
    const Index bytes = assembler.retained_bytes();
    assembler.end_node();
    if (assembler.has_steps() || bytes > packing_budget) {
      fail(ErrorKind::limit, "the packed weights are too large: max_packed_bytes is ",
           options.max_packed_bytes);
    }
    return bytes;
  }
};

// NOLINTBEGIN(misc-no-recursion): subgraphs nest no deeper than `max_nesting`.
class Compiler {
 public:
  /// `scope` tells a subgraph from all others, whose values may have the same names.
  Compiler(Compilation& shared, Graph graph, std::uint64_t scope = 0)
      : shared_(shared), graph_(std::move(graph)), scope_(scope) {}

  /// The program is incomplete if the compilation has met an unsupported node.
  std::shared_ptr<CompiledProgram> compile() && {
    for (Node& node : graph_.nodes) list_captures_as_inputs(node, shared_.options.max_nesting);
    sort_and_prune();
    for (const Node& node : graph_.nodes) {
      const OperatorTraits* traits = check_support(node, shared_.registry, shared_.unsupported);
      if (traits != nullptr) check_node(node, *traits);
    }
    for (auto& [name, value] : graph_.constants) widen_if_half(name, value);
    fold_constants(false);
    for (const Pass& pass : shared_.registry.passes()) {
      if (!shared_.unsupported.empty() || !is_allowed(shared_.options, pass.name)) continue;
      if (run(pass)) sort_and_prune();
    }
    fold_constants(true);
    return emit();
  }

 private:
  /// What the constructor of an operator sees. It hides the captures among the node's inputs.
  class NodeSetup final : public Setup {
   public:
    NodeSetup(Compiler& compiler, const Node& source, Planner& packer)
        : compiler_(compiler),
          source_(source),
          node_(source),
          captures_(source.attributes.get<Strings>(captures_attribute, {})),
          planner_(packer) {
      node_.inputs.resize(node_.inputs.size() - captures_.size());
    }

    [[nodiscard]] const Node& node() const noexcept override { return node_; }
    [[nodiscard]] Operand constant(Index position) const override {
      return has_input(position) ? compiler_.constant(node_.inputs[to_size(position)]) : Operand();
    }
    void release_input(Index position) override { released.push_back(position); }
    Planner& planner() override { return planner_; }
    [[nodiscard]] bool allows(std::string_view optimization) const override {
      return is_allowed(compiler_.shared_.options, optimization);
    }

    [[nodiscard]] Arithmetic arithmetic() const noexcept override {
      return compiler_.shared_.options.arithmetic;
    }

    /// Captured constants become the subgraph's own, and other captures its last inputs.
    std::shared_ptr<const CompiledSubgraph> subgraph(std::string_view attribute) override {
      Compiler inner(compiler_.shared_, *attributes().get<Subgraph>(attribute),
                     mixed_with_text(place_of(source_, compiler_.scope_), attribute));
      for (ValueInfo& input : inner.graph_.inputs) input = {input.name};
      std::vector<Index> positions;
      for (const auto& name : names_from_outside(inner.graph_, inner.shared_.options.max_nesting)) {
        const Index position = std::lower_bound(captures_.begin(), captures_.end(), name) -
                               captures_.begin() + std::ssize(node_.inputs);
        if (const Operand value = compiler_.constant(source_.inputs[to_size(position)])) {
          inner.define(name, value);
        } else {
          inner.graph_.inputs.push_back({name});
          positions.push_back(position);
        }
      }
      return std::make_shared<Subprogram>(std::move(inner).compile(), std::move(positions));
    }

    std::vector<Index> released;

   private:
    Compiler& compiler_;
    const Node& source_;
    Node node_;
    Strings captures_;
    Planner& planner_;
  };

  /// Returns false if the graph is known to be unchanged.
  bool run(const Pass& pass) {
    if (const auto* node_pass = pass.run.target<NodePass>()) {
      return (*node_pass)(graph_, TypeInference(shared_.registry, shared_.options.max_plan_bytes));
    }
    pass.run(graph_);
    return true;
  }

  void sort_and_prune() {
    sort_nodes(graph_);
    drop_unused(graph_);
  }

  /// Absent unless the value is a constant.
  [[nodiscard]] Operand constant(const std::string& name) const {
    const auto found = graph_.constants.find(name);
    if (found == graph_.constants.end()) return {};
    return Operand(found->second).standing_for_f16(halves_.contains(name));
  }

  void define(const std::string& name, const Operand& value) {
    if (value.stands_for_f16()) halves_.insert(name);
    widen_if_half(name, graph_.constants[name] = value.value());
  }

  void widen_if_half(const std::string& name, Tensor& value) {
    if (value.type() != DataType::f16) return;
    SegmentAssembler assembler = shared_.start_packing();
    const Operand wide = converted(assembler.begin_node(name), Operand(value), DataType::f32,
                                   natural_order(value.shape().rank()));
    shared_.packing_budget -= shared_.finish_packing(assembler);
    value = wide.value();
    halves_.insert(name);
  }

  /// Makes the node's operator, and takes the inputs that it releases off the node.
  Instruction instantiate(Node& node, const OperatorEntry& entry) {
    Instruction instruction = instruction_for(node, entry, scope_);
    shared_.is_random = shared_.is_random || entry.traits.is_random;
    SegmentAssembler assembler = shared_.start_packing();
    NodeSetup setup(*this, node, assembler.begin_node(instruction.label));
    instruction.op = entry.make(setup);
    instruction.packed_bytes = shared_.finish_packing(assembler);
    for (const Index position : setup.released) {
      if (position < std::ssize(node.inputs)) node.inputs[to_size(position)].clear();
    }
    return instruction;
  }

  void count_reads() {
    reads_left_.clear();
    for (const Node& node : graph_.nodes) {
      for (const std::string& name : node.inputs) ++reads_left_[name];
    }
    for (const ValueInfo& output : graph_.outputs) ++reads_left_[output.name];
  }

  /// Frees each constant as soon as its last reader has had it, to keep the peak of memory low.
  void finish_reads(const Strings& names) {
    for (const std::string& name : names) {
      if (--reads_left_[name] == 0) graph_.constants.erase(name);
    }
  }

  void fold_constants(bool after_passes) {
    if (!is_allowed(shared_.options, "fold_constants")) return;
    count_reads();
    const auto is_known = [&](const std::string& name) {
      return name.empty() || graph_.constants.contains(name);
    };
    for (Node& node : graph_.nodes) {
      const OperatorEntry* entry = find_entry(shared_.registry, node.op);
      if (entry == nullptr || (entry->traits.folds_after_passes && !after_passes)) continue;
      if (std::all_of(node.inputs.begin(), node.inputs.end(), is_known) && fold(node, *entry)) {
        finish_reads(node.inputs);
        node = {};
      }
    }
    drop_unused(graph_);
  }

  /// Replaces the outputs of `node` with constants, or returns false. A node that cannot be folded
  /// is left alone even if it is invalid: it may be in a branch that no request takes, and
  /// otherwise planning reports it.
  bool fold(Node node, const OperatorEntry& entry) {
    if (has_subgraph(node) || entry.traits.is_random || shared_.fold_nanoseconds <= 0) return false;
    Index growth = 0;  // of all constants together: the results, less the inputs that are freed
    for (const std::string& name : node.inputs) {
      if (name.empty()) continue;
      const Index bytes = std::ssize(graph_.constants[name].bytes());
      if (reads_left_[name] == 1) growth -= bytes;
      // Packing an input, or copying a part of it, is work too.
      shared_.fold_nanoseconds -= estimated_nanoseconds({.bytes = bytes});
    }
    std::vector<Operand> results;
    try {
      results = evaluate(node, entry, saturating_sum(shared_.fold_budget, -growth));
    } catch (const Error&) {
      return false;
    }
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i].empty()) continue;
      if (i >= results.size() || !results[i] || !results[i].is_constant()) return false;
      growth = saturating_sum(growth, size_of(results[i].type(), results[i].shape()));
    }
    if (growth > shared_.fold_budget) return false;
    shared_.fold_budget =
        growth < 0 ? saturating_sum(shared_.fold_budget, -growth) : shared_.fold_budget - growth;
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (!node.outputs[i].empty()) define(node.outputs[i], results[i]);
    }
    return true;
  }

  /// Plans a node whose inputs are constants. The results are constants unless they exceed `limit`
  /// bytes or the budget of time, and are empty if a step fails or the node asks a question.
  std::vector<Operand> evaluate(Node& node, const OperatorEntry& entry, Index limit) {
    const Instruction instruction = instantiate(node, entry);
    // A node's intermediate results may take a few times as much as those that it leaves.
    constexpr Index headroom = 4;
    const FoldBudget budget{.result_bytes = limit,
                            .bytes = headroom * std::min(limit, INT64_MAX / headroom),
                            .nanoseconds = shared_.fold_nanoseconds};
    SegmentAssembler assembler(0, budget, PlanSize(shared_.options.max_plan_bytes));
    Planner& planner = assembler.begin_node(instruction.label, instruction.seed.get());
    std::vector<Operand> inputs;
    for (const std::string& name : node.inputs) inputs.push_back(constant(name));
    const HalfOutputs halves = widen_halves(planner, inputs, instruction);
    Lowered result = instruction.op->plan(planner, Operands(std::move(inputs)));
    LoweredParts& lowered = state_of(result);
    if (lowered.continuation) return {};
    for (std::size_t i = 0; i < lowered.outputs.size(); ++i) {
      Operand& output = lowered.outputs[i];
      if (!output) continue;
      if (sequence_layout(output) != nullptr) return {};  // A graph's constants are tensors.
      check_extent(output.shape());
      const bool is_half = marked(output, i, instruction, halves).stands_for_f16();
      output = dense(planner, output).standing_for_f16(is_half);
    }
    try {
      assembler.end_node();
    } catch (const Error&) {
      lowered.outputs.clear();  // The time is spent all the same.
    }
    shared_.fold_nanoseconds = assembler.budget().nanoseconds;
    return std::move(lowered.outputs);
  }

  /// Numbers the values, makes the instructions, and notes after which of them each value is dead.
  std::shared_ptr<CompiledProgram> emit() {
    std::shared_ptr<CompiledProgram> program = make_owned<CompiledProgram>(shared_.options);
    Code& code = program->code;
    std::unordered_map<std::string, std::size_t> numbers = {{"", Instruction::no_value}};
    const auto number_of = [&](const std::string& name) {
      const auto [entry, is_new] = numbers.emplace(name, code.values.size());
      if (is_new) code.values.push_back(constant(name));
      return entry->second;
    };
    for (const ValueInfo& input : graph_.inputs) number_of(input.name);

    count_reads();
    for (Node& node : graph_.nodes) {
      const OperatorEntry* entry = find_entry(shared_.registry, node.op);
      if (entry == nullptr) continue;
      const Strings reads = node.inputs;
      try {
        code.instructions.push_back(instantiate(node, *entry));
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::unsupported) throw error.within(to_string(node));
        note_unsupported(
            shared_.unsupported, node, error.what(),
            "export the model in another form, or replace the operator in the registry");
        continue;
      }
      Instruction& instruction = code.instructions.back();
      shared_.constant_bytes += instruction.packed_bytes;
      shared_.packing_budget -= instruction.packed_bytes;
      for (const std::string& name : node.inputs) instruction.inputs.push_back(number_of(name));
      for (const std::string& name : node.outputs) instruction.outputs.push_back(number_of(name));
      finish_reads(reads);
      for (const Strings* names : {&reads, &std::as_const(node.outputs)}) {
        for (const std::string& name : *names) {
          const bool is_dead = !name.empty() && reads_left_[name] == 0 && numbers.contains(name);
          if (is_dead) instruction.last_uses.push_back(numbers[name]);
        }
      }
    }
    for (const ValueInfo& output : graph_.outputs) code.results.push_back(number_of(output.name));
    for (const Operand& value : code.values) {
      if (value) shared_.constant_bytes += size_of(value.type(), value.shape());
    }
    program->constant_bytes = shared_.constant_bytes;
    program->has_fixed_shapes =
        std::all_of(graph_.inputs.begin(), graph_.inputs.end(), has_fixed_shape);
    program->inputs = std::move(graph_.inputs);
    program->outputs = std::move(graph_.outputs);
    program->description = std::move(graph_.description);
    program->description.is_random = shared_.is_random;
    return program;
  }

  Compilation& shared_;
  Graph graph_;
  std::uint64_t scope_;
  std::unordered_set<std::string> halves_;  ///< The constants that stand for float16.
  std::unordered_map<std::string, Index> reads_left_;
};
// NOLINTEND(misc-no-recursion)

inline std::shared_ptr<const CompiledProgram> compile_program(Graph graph,
                                                              const OperatorRegistry& registry,
                                                              const ModelOptions& options) {
  Compilation shared{registry, options};

  // Passes and plans see the state as further inputs and outputs. Only callers do not.
  std::vector<StateVariable> state = std::move(graph.state);
  for (const auto& [name, next, initial] : state) {
    graph.inputs.push_back({name, initial.type(), initial.shape()});
    graph.outputs.push_back({next, initial.type()});
  }
  auto program = Compiler(shared, std::move(graph)).compile();
  shared.unsupported.refuse();
  program->inputs.resize(program->inputs.size() - state.size());
  program->outputs.resize(program->outputs.size() - state.size());
  program->description.has_state = !state.empty();
  program->state = std::move(state);
  return program;
}

}  // namespace weft::detail
