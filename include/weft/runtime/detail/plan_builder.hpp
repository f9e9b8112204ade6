// Turns a program's instructions into a plan: it feeds each operator its operands, follows
// branches, and pauses where a value is needed that only a request can tell.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weft/plan/detail/assembler.hpp"
#include "weft/plan/registry.hpp"
#include "weft/runtime/detail/program.hpp"

namespace weft::detail {

/// A node with its operator made and its values numbered. An absent value is `no_value`.
struct Instruction {
  static constexpr std::size_t no_value = SIZE_MAX;

  std::string label;
  std::unique_ptr<const AnyOperator> op;
  std::vector<Index> value_inputs;
  HalfRule half = HalfRule::widen;
  Index packed_bytes = 0;
  std::vector<std::size_t> inputs{};
  std::vector<std::size_t> outputs{};
  std::vector<std::size_t> last_uses{};  ///< The values that nothing needs after it.
};

/// Its inputs are the first values. Those of a subgraph end with its captures.
struct Code {
  std::vector<Operand> values;  ///< The constants; all others are absent.
  std::vector<Instruction> instructions;
  std::vector<std::size_t> results;
  bool is_subgraph = false;
};

/// A subgraph that a plan can take in.
class InlinableSubgraph : public CompiledSubgraph {
 public:
  [[nodiscard]] virtual const Code& code() const noexcept = 0;
};

/// A copy takes the same short time, whatever the size of the graph.
struct Pause {
  struct Scope {
    const Code* code;
    PersistentArray<Operand> values{};  ///< The live ones, without the code's constants.
    std::size_t next = 0;               ///< The instruction that is being planned.
    bool means_f16 = false;             ///< Whether its float32 outputs stand for float16.
  };

  std::vector<Scope> scopes;  ///< The model, and the branches within it that have been entered.
  Operand question;
  Continuation continuation;  ///< Takes the answer. Without one, it goes to `value`.
  std::size_t value = 0;
  FoldBudget budget;  ///< What the plans so far have left.
  PlanSize size{0};
  ArenaState arena;
};

inline double folding_nanoseconds(const ModelOptions& options) noexcept {
  return std::chrono::duration<double, std::nano>(options.max_folding_time).count();
}

inline Operand converted(Planner& planner, const Operand& operand, DataType type,
                         const Shape& order) {
  Operand result = planner.allocate(type, operand.shape(), order);
  copy(planner, operand, result);
  return result;
}

/// Widens float16 inputs as `rule` says. Returns whether the outputs then stand for float16.
inline bool widen_halves(Planner& planner, std::vector<Operand>& inputs, HalfRule rule) {
  if (rule == HalfRule::convert) return false;
  bool means_f16 = std::any_of(inputs.begin(), inputs.end(),
                               [](const Operand& input) { return input.stands_for_f16(); });
  if (rule == HalfRule::move && !means_f16) return false;
  for (Operand& input : inputs) {
    if (!input || input.type() != DataType::f16) continue;
    input = converted(planner, input, DataType::f32, input.order()).standing_for_f16(true);
    means_f16 = true;
  }
  return means_f16;
}

/// Its work is a chain of short stages. Each does one piece, and says which comes next.
class PlanBuilder final : public Planning {
 public:
  PlanBuilder(const Program& program, const Code& code, std::vector<TensorType> types)
      : program_(program),
        assembler_(std::ssize(types), first_budget(program.options),
                   PlanSize(program.options.max_plan_bytes)),
        input_types_(std::move(types)) {
    state_.scopes.push_back({&code});
  }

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

  /// For the builder, which knows the values of some inputs.
  void assume(std::size_t input, const Operand& constant) { define(input, constant); }

  /// The model's outputs as operands, once the last plan is complete.
  [[nodiscard]] const std::vector<Operand>& results() const noexcept { return results_; }

  Owned<Plan> plan_more(Scratch& scratch) override {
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

  /// A folded result stays in the plan for good, so requests compute the large ones. A node that
  /// takes long is left to them too, since all workers share that work.
  static FoldBudget first_budget(const ModelOptions& options) noexcept {
    return {.result_bytes = Index{1} << 18,
            .bytes = options.max_folded_bytes,
            .node_nanoseconds = 20e6,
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
    planner_ = &assembler_.begin_node(current.label);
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
    };
    if (!visit_some(current.inputs.size(), gather)) return;
    scope().means_f16 = widen_halves(*planner_, operands_, current.half);
    if (!scope().means_f16) return plan_operator();
    end_node_then(&PlanBuilder::plan_widened);  // so that widened constants are constants
  }

  void plan_widened() {
    assembler_.begin_node(instruction().label);
    plan_operator();
  }

  void plan_operator() {
    accept(instruction().op->plan(*planner_, Operands(std::exchange(operands_, {}))));
  }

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
    Pause::Scope inner{&static_cast<const InlinableSubgraph&>(*branch_).code()};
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
      define(current.outputs[i], current.half == HalfRule::convert
                                     ? operands_[i]
                                     : operands_[i].standing_for_f16(scope().means_f16));
    };
    if (!visit_some(current.outputs.size(), define_output)) return;
    // Only now, so that no result of a branch is without a holder for a moment.
    std::exchange(left_behind_, {}).for_each([&](const Operand& old) { assembler_.release(old); });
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
    left_behind_ = std::move(scope().values);
    state_.scopes.pop_back();
    operands_ = std::exchange(results_, {});
    stage_ = &PlanBuilder::define_outputs;
  }

  [[nodiscard]] DataType output_type(std::size_t position) const {
    const Operand& result = results_[position];
    if (result.type() != DataType::f16 && result.type() != DataType::f32) return result.type();
    if (state_.scopes.front().code->is_subgraph) return DataType::f32;
    const std::optional<DataType> declared = program_.outputs[position].type;
    const bool is_f16 = declared ? declared == DataType::f16 : result.stands_for_f16();
    return is_f16 ? DataType::f16 : result.type();
  }

  void place_outputs() {
    Planner& planner = assembler_.begin_node(program_.outputs_label);
    const auto place = [&](std::size_t i) {
      const Operand& result = results_[i];
      const DataType type = output_type(i);
      plan_->outputs.push_back({type, result.shape()});
      output_bytes_ = checked_sum(output_bytes_, size_of(type, result.shape()));
      const auto position = static_cast<Index>(i);
      if (type == result.type() && assembler_.place_in_output(result, position)) return;
      const Shape order = natural_order(result.rank());
      assembler_.place_in_output(converted(planner, result, type, order), position);
    };
    const bool is_done = visit_some(results_.size(), place);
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
    // The next plan's key has the answer.
    state_.size.add(2 * size_of(plan_->question_type.type, plan_->question_type.shape));
    plan_->pause = std::make_shared<const Pause>(std::move(state_));
  }

  const Program& program_;
  /// The pause from which it goes on. The arrays that were copied from it need it alive.
  std::shared_ptr<const Pause> origin_;
  SegmentAssembler assembler_;
  Pause state_;
  std::vector<TensorType> input_types_;
  Owned<Plan> plan_ = make_owned<Plan>();

  Stage stage_ = &PlanBuilder::define_inputs;  ///< Null once the plan is complete.
  bool is_ending_node_ = false;                ///< That comes before the stage.
  std::size_t visited_ = 0;
  const std::string* label_ = nullptr;  ///< Of the node that errors name.
  Planner* planner_ = nullptr;
  std::vector<Operand> operands_;  ///< The current instruction's inputs, and then its outputs.
  const CompiledSubgraph* branch_ = nullptr;
  PersistentArray<Operand> left_behind_;  ///< The values of a branch that has just ended.
  std::vector<Operand> results_;
  Index output_bytes_ = 0;
  bool pauses_ = false;
};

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
