// Makes a plan from the instructions of a program, for one set of input shapes.
//
// It works like an interpreter whose values are Operands instead of data. For each instruction it
// gathers the input operands and calls the operator's `plan`, which adds steps to a
// SegmentAssembler and returns the output operands.
//
// Vocabulary (see also plan.hpp and plan/detail/segment.hpp):
// - A "question" is a small operand whose contents planning needs, such as the condition of an If
//   or the target of a Reshape. Its contents are the "answer".
// - If the question is a constant, planning simply goes on. Otherwise it "pauses": the plan ends
//   there, and keeps a Pause, from which another PlanBuilder resumes for each answer that occurs.
// - A "continuation" is the rest of an operator's `plan`, if the operator asked the question itself
//   (see `Lowered::when_known`).
// - A "scope" is the model's graph, or a branch that is being planned in the place of its node.
//
// Construct it, and call `plan_more` until that returns the plan. Each call runs one short "stage",
// a member function that names the next:
//
//     define_inputs
//     for each instruction:
//         begin_instruction -> gather_operands -> define_outputs -> forget_operands
//         with a question:  answer_or_pause -> begin_instruction again, or finish
//         with a branch:    enter_branch -> its instructions -> gather_results -> define_outputs
//     gather_results -> place_outputs -> finish
//
// It is a state machine, and not a loop, because a request plans new shapes on a worker, at its own
// priority. Between any two calls the worker may leave for urgent work, and another may carry on.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weft/plan/detail/assembler.hpp"
#include "weft/runtime/detail/code.hpp"
#include "weft/runtime/detail/program.hpp"

namespace weft::detail {

/// All that is needed to resume planning. Copying it takes the same short time whatever the size of
/// the graph, because the large parts are persistent arrays.
struct Pause {
  struct Scope {
    const Code* code;
    PersistentArray<Operand> values{};  ///< The live ones, without the code's constants.
    std::size_t next = 0;               ///< The instruction that is being planned.
    HalfOutputs halves{};               ///< Those of that instruction.
  };

  std::vector<Scope> scopes;  ///< The model, and the branches within it that have been entered.
  Operand question;
  Continuation continuation;  ///< Takes the answer, if it is set.
  std::size_t value = 0;      ///< Otherwise the answer replaces the value with this number.
  FoldBudget budget;          ///< What the plans so far have left.
  PlanSize size{0};
  ArenaState arena;
};

inline double folding_nanoseconds(const ModelOptions& options) noexcept {
  return std::chrono::duration<double, std::nano>(options.max_folding_time).count();
}

class PlanBuilder final : public Planning {
 public:
  /// Starts the first plan of a request whose inputs have these types.
  PlanBuilder(const Program& program, const Code& code, std::vector<TensorType> types)
      : program_(program),
        assembler_(std::ssize(types), first_budget(program.options),
                   PlanSize(program.options.max_plan_bytes)),
        input_types_(std::move(types)) {
    state_.scopes.push_back({&code});
  }

  /// Resumes at the pause of `previous`.
  PlanBuilder(const Program& program, const Plan& previous, const Tensor& answer)
      : program_(program),
        origin_(previous.pause),
        assembler_(previous.segment.first_slot + std::ssize(previous.segment.slots),
                   origin_->budget, origin_->size, origin_->arena),
        state_(*origin_) {
    plan_->total_bytes = previous.total_bytes;
    if (!state_.continuation) assembler_.release_pinned();
    take_answer(Operand(answer));
  }

  /// Makes an input a constant. This is for GraphBuilder, which knows the values of some.
  void assume(std::size_t input, const Operand& constant) { define(input, constant); }

  /// The model's outputs as operands, once the last plan is complete.
  [[nodiscard]] const std::vector<Operand>& results() const noexcept { return results_; }

  Owned<Plan> plan_more(Scratch& scratch) override {
    WEFT_ASSERT(stage_ != nullptr);
    try {
      if (is_ending_node_ && !assembler_.advance_end_of_node(scratch)) return nullptr;
      is_ending_node_ = false;
      (this->*stage_)();
    } catch (const Error& error) {
      if (label_ == nullptr) throw;
      throw error.within(*label_);
    }
    return stage_ == nullptr ? std::move(plan_) : nullptr;
  }

 private:
  using Stage = void (PlanBuilder::*)();

  /// How many inputs or outputs one piece handles, of a node or a model that has thousands.
  static constexpr std::size_t operands_per_piece = 64;

  /// A folded result stays in the plan for good, so requests compute the larger ones.
  static constexpr Index largest_folded_bytes = Index{256} << 10;

  /// Folding uses one thread. A node that takes longer is left to the requests, whose workers share
  /// it.
  static constexpr double longest_fold_nanoseconds = 20e6;

  static FoldBudget first_budget(const ModelOptions& options) noexcept {
    return {.result_bytes = largest_folded_bytes,
            .bytes = options.max_folded_bytes,
            .node_nanoseconds = longest_fold_nanoseconds,
            .nanoseconds = folding_nanoseconds(options)};
  }

  bool destroy_part() noexcept override {
    const auto some = [](auto& items) {
      return destroy_last_items(items, items_destroyed_per_piece);
    };
    return assembler_.destroy_part_of_lists(some) || some(operands_) || some(results_) ||
           some(input_types_);
  }

  Pause::Scope& scope() noexcept { return state_.scopes.back(); }
  const Instruction& instruction() noexcept { return scope().code->instructions[scope().next]; }

  const Operand& value(std::size_t number) noexcept {
    const Operand* live = scope().values.find(number);
    return live != nullptr ? *live : scope().code->values[number];
  }

  void define(std::size_t number, const Operand& operand) {
    assembler_.hold(operand);
    forget(number);
    scope().values.set(number, operand);
  }

  void forget(std::size_t number) {
    if (const Operand* live = scope().values.find(number)) assembler_.release(*live);
    scope().values.erase(number);
  }

  /// Has the next calls of `plan_more` fold the current node, and then go on with `next`.
  void end_node_then(Stage next) noexcept {
    is_ending_node_ = true;
    stage_ = next;
  }

  /// Calls `visit` for the next few of the numbers below `count`. Returns true after the last.
  template <class Visit>
  bool visit_some(std::size_t count, Visit visit) {
    const std::size_t end = std::min(count, visited_ + operands_per_piece);
    while (visited_ < end) visit(visited_++);
    if (end < count) return false;
    visited_ = 0;
    return true;
  }

  void define_inputs() {
    const auto define_input = [&](std::size_t i) {
      const auto& [type, shape] = input_types_[i];
      if (!value(i)) define(i, SegmentAssembler::input(static_cast<Index>(i), type, shape));
    };
    if (visit_some(input_types_.size(), define_input)) stage_ = &PlanBuilder::begin_instruction;
  }

  void begin_instruction() {
    if (scope().next == scope().code->instructions.size()) {
      label_ = nullptr;
      results_.reserve(scope().code->results.size());
      stage_ = &PlanBuilder::gather_results;
      return;
    }
    const Instruction& current = instruction();
    label_ = &current.label;
    planner_ = &assembler_.begin_node(current.label, current.seed.get());
    if (const auto continuation = std::exchange(state_.continuation, {})) {
      return accept(continuation(*planner_, state_.question));
    }
    for (const Index position : current.value_inputs) {
      if (position >= std::ssize(current.inputs)) continue;
      state_.value = current.inputs[to_size(position)];
      if (state_.value == Instruction::no_value) continue;
      if (!value(state_.value).is_constant()) return ask(value(state_.value));
    }
    operands_.reserve(current.inputs.size());
    stage_ = &PlanBuilder::gather_operands;
    gather_operands();
  }

  void gather_operands() {
    const Instruction& current = instruction();
    const auto gather = [&](std::size_t i) {
      const std::size_t number = current.inputs[i];
      operands_.push_back(number == Instruction::no_value ? Operand() : value(number));
      if (sequence_layout(operands_.back()) != nullptr && !current.takes_sequences) {
        fail_unsupported("input ", i, " is a sequence, which is not supported here");
      }
    };
    if (!visit_some(current.inputs.size(), gather)) return;
    scope().halves = widen_halves(*planner_, operands_, current);
    if (!scope().halves.has_half_input) return plan_operator();
    end_node_then(&PlanBuilder::plan_widened);  // so that widened constants are constants
  }

  void plan_widened() {
    assembler_.begin_node(instruction().label, instruction().seed.get());
    plan_operator();
  }

  void plan_operator() {
    accept(instruction().op->plan(*planner_, Operands(std::exchange(operands_, {}))));
  }

  /// Handles what an operator or its continuation has returned.
  void accept(Lowered result) {
    LoweredParts& lowered = state_of(result);
    if (lowered.continuation) {
      state_.continuation = std::move(lowered.continuation);
      return ask(lowered.outputs.front());
    }
    operands_ = std::move(lowered.outputs);
    branch_ = lowered.branch;
    end_node_then(branch_ == nullptr ? &PlanBuilder::define_outputs : &PlanBuilder::enter_branch);
  }

  /// Makes `question` dense, so that a request can read it as the key of the next plan.
  void ask(const Operand& question) {
    if (question.elements() > most_planned_elements) {
      fail(ErrorKind::limit, question, " is too large to be read while planning");
    }
    state_.question = dense(*planner_, question).standing_for_f16(question.stands_for_f16());
    plan_->question_type = {question.type(), question.shape()};
    plan_->question = planner_->read<std::byte>(state_.question);
    end_node_then(&PlanBuilder::answer_or_pause);
  }

  void answer_or_pause() {
    pauses_ = !state_.question.is_constant();
    if (!pauses_) take_answer(state_.question);
    stage_ = pauses_ ? &PlanBuilder::finish : &PlanBuilder::begin_instruction;
  }

  void take_answer(const Operand& answer) {
    state_.question = answer.standing_for_f16(state_.question.stands_for_f16());
    if (!state_.continuation) define(state_.value, state_.question);
  }

  void enter_branch() {
    Pause::Scope inner{&branch_->code()};
    for (std::size_t i = 0; const Index position : branch_->captures()) {
      const Operand& captured = value(instruction().inputs[to_size(position)]);
      assembler_.hold(captured);
      inner.values.set(i++, captured);
    }
    state_.scopes.push_back(std::move(inner));
    stage_ = &PlanBuilder::begin_instruction;
  }

  /// Takes the instruction's outputs from `operands_`.
  void define_outputs() {
    const Instruction& current = instruction();
    const auto define_output = [&](std::size_t i) {
      if (current.outputs[i] == Instruction::no_value) return;
      require(i < operands_.size() && operands_[i], "there is no output ", i);
      check_extent(operands_[i].shape());
      define(current.outputs[i], marked(operands_[i], i, current, scope().halves));
    };
    if (!visit_some(current.outputs.size(), define_output)) return;
    // The values of a branch are released only now that its results have been defined. Otherwise
    // the slot of a result would have no holder for a moment, and would be freed.
    std::exchange(branch_values_, {}).for_each([&](const Operand& old) {
      assembler_.release(old);
    });
    assembler_.release_pinned();
    operands_.clear();
    stage_ = &PlanBuilder::forget_operands;
    forget_operands();
  }

  void forget_operands() {
    const std::vector<std::size_t>& dead = instruction().last_uses;
    if (!visit_some(dead.size(), [&](std::size_t i) { forget(dead[i]); })) return;
    ++scope().next;
    stage_ = &PlanBuilder::begin_instruction;
  }

  void gather_results() {
    const std::vector<std::size_t>& numbers = scope().code->results;
    const auto gather = [&](std::size_t i) { results_.push_back(value(numbers[i])); };
    if (!visit_some(numbers.size(), gather)) return;
    if (state_.scopes.size() == 1) {
      plan_->outputs.reserve(results_.size());
      stage_ = &PlanBuilder::place_outputs;
      return;
    }
    branch_values_ = std::move(scope().values);
    state_.scopes.pop_back();
    operands_ = std::exchange(results_, {});
    stage_ = &PlanBuilder::define_outputs;
  }

  /// The type in which the caller gets an output. A result that was computed in float32 is narrowed
  /// if the model declares float16.
  [[nodiscard]] DataType output_type(std::size_t position) const {
    const Operand& result = results_[position];
    if (result.type() != DataType::f16 && result.type() != DataType::f32) return result.type();
    const std::optional<DataType> declared = program_.planned_output(position).type;
    const bool is_f16 = declared ? declared == DataType::f16 : result.stands_for_f16();
    return is_f16 ? DataType::f16 : result.type();
  }

  /// Has each result computed straight into its output buffer if it can, and otherwise adds a copy.
  /// The copies share a step, since the many small states of a streaming model cost little else.
  void place_outputs() {
    Planner& planner = assembler_.begin_node(program_.outputs_label);
    std::vector<std::pair<Operand, Operand>> copies;
    const auto place = [&](std::size_t i) {
      const Operand& result = results_[i];
      if (sequence_layout(result) != nullptr) {
        fail_unsupported("output ", quote(program_.planned_output(i).name),
                         " is a sequence, which is not supported");
      }
      const DataType type = output_type(i);
      plan_->outputs.push_back({type, result.shape()});
      output_bytes_ = checked_sum(output_bytes_, size_of(type, result.shape()));
      const auto position = static_cast<Index>(i);
      if (type == result.type() && assembler_.place_in_output(result, position)) return;
      const Operand target = planner.allocate(type, result.shape());
      assembler_.place_in_output(target, position);
      if (type != result.type()) return copy(planner, result, target);
      copies.emplace_back(result, target);
    };
    const bool is_done = visit_some(results_.size(), place);
    CopyStep step(planner);
    for (const auto& [source, target] : copies) step.add(source, target);
    step.finish();
    end_node_then(is_done ? &PlanBuilder::finish : &PlanBuilder::place_outputs);
  }

  void finish() {
    std::optional<Segment> segment = assembler_.advance_finish(pauses_);
    if (!segment) return;
    plan_->segment = std::move(*segment);
    plan_->total_bytes =
        std::max(plan_->total_bytes, checked_sum(assembler_.arena().bytes, output_bytes_));
    if (plan_->total_bytes > program_.options.max_workspace_bytes) {
      fail(ErrorKind::limit, "a request would need ", plan_->total_bytes,
           " bytes, but max_workspace_bytes is ", program_.options.max_workspace_bytes);
    }
    stage_ = nullptr;
    if (!pauses_) return;
    state_.budget = assembler_.budget();
    state_.arena = assembler_.arena();
    state_.size = assembler_.size();
    state_.size.add(PlanSize::bytes_per_pause);
    // The answer is stored twice: in the key of the next plan, and as a constant.
    state_.size.add(2 * size_of(plan_->question_type.type, plan_->question_type.shape));
    plan_->pause = std::make_shared<const Pause>(std::move(state_));
  }

  const Program& program_;
  /// The pause from which it resumes. The persistent arrays that were copied from it need it alive.
  std::shared_ptr<const Pause> origin_;
  SegmentAssembler assembler_;
  Pause state_;
  std::vector<TensorType> input_types_;
  Owned<Plan> plan_ = make_owned<Plan>();

  Stage stage_ = &PlanBuilder::define_inputs;  ///< Null once the plan is complete.
  bool is_ending_node_ = false;                ///< The node must be folded before that stage runs.
  std::size_t visited_ = 0;                    ///< How far `visit_some` has come.
  const std::string* label_ = nullptr;         ///< Of the node that errors name.
  Planner* planner_ = nullptr;
  std::vector<Operand> operands_;  ///< The current instruction's inputs, and then its outputs.
  const CompiledSubgraph* branch_ = nullptr;
  PersistentArray<Operand> branch_values_;  ///< The values of a branch that has just ended.
  std::vector<Operand> results_;
  Index output_bytes_ = 0;
  bool pauses_ = false;
};

/// A Program whose plans a PlanBuilder makes from `code`.
class CompiledProgram final : public Program {
 public:
  explicit CompiledProgram(const ModelOptions& chosen) : Program(chosen) {}

  [[nodiscard]] Owned<Planning> start_planning(std::vector<TensorType> types) const override {
    return make_owned<PlanBuilder>(*this, code, std::move(types));
  }

  [[nodiscard]] Owned<Planning> resume_planning(const Plan& previous,
                                                const Tensor& answer) const override {
    return make_owned<PlanBuilder>(*this, previous, answer);
  }

  Code code;

 private:
  /// An operator may have packed weights and subgraphs, so fewer of them make a piece.
  bool destroy_part() noexcept override {
    return Program::destroy_part() ||
           destroy_last_items(code.instructions, items_destroyed_per_piece / 4) ||
           destroy_last_items(code.values, items_destroyed_per_piece);
  }
};

}  // namespace weft::detail
