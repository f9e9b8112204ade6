// Turns a program's instructions into a plan: it feeds each operator its operands, follows
// branches, and pauses where a value is needed that only a request can tell.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "weft/plan/assembler.hpp"
#include "weft/plan/registry.hpp"
#include "weft/runtime/program.hpp"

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

struct Pause {
  struct Scope {
    const Code* code;
    std::vector<Operand> values;
    std::size_t next = 0;    ///< The instruction that is being planned.
    bool means_f16 = false;  ///< Whether its float32 outputs stand for float16.
  };

  std::vector<Scope> scopes;  ///< The model, and the branches within it that have been entered.
  Operand question;
  Continuation continuation;  ///< Takes the answer. Without one, it goes to `value`.
  std::size_t value = 0;
  FoldBudget budget;  ///< What the plans so far have left.
  PlanSize size{0};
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

class Lowering final : public Planning {
 public:
  Lowering(const Program& program, const Code& code, std::span<const TensorType> types)
      : program_(program),
        assembler_(std::ssize(types), first_budget(program.options),
                   PlanSize(program.options.max_plan_bytes)) {
    state_.scopes.push_back({&code, code.values});
    for (Index slot = 0; const TensorType& input : types) {
      scope().values[to_size(slot)] = PlanAssembler::input(slot, input.type, input.shape);
      ++slot;
    }
  }

  Lowering(const Program& program, const Plan& previous, const Tensor& answer)
      : program_(program),
        assembler_(previous.segment.first_slot + std::ssize(previous.segment.slots),
                   previous.pause->budget, previous.pause->size),
        state_(*previous.pause) {
    plan_->total_bytes = previous.total_bytes;
    take_answer(Operand(answer));
  }

  /// For the builder, which knows the values of some inputs.
  void assume(std::size_t input, const Operand& constant) { scope().values[input] = constant; }

  /// The model's outputs as operands, once the last plan is complete.
  [[nodiscard]] const std::vector<Operand>& results() const noexcept { return results_; }

  std::unique_ptr<Plan> advance() override {
    if (scope().next < scope().code->instructions.size()) {
      const Instruction& current = instruction();
      try {
        if (!plan_instruction(current)) return finish(true);
      } catch (const Error& error) {
        throw error.within(current.label);
      }
      return nullptr;
    }
    for (const std::size_t value : scope().code->results) results_.push_back(scope().values[value]);
    if (state_.scopes.size() > 1) {
      state_.scopes.pop_back();
      complete(std::exchange(results_, {}));
      return nullptr;
    }
    place_outputs();
    return finish(false);
  }

 private:
  /// Planning gives way between nodes only, so it leaves larger constants to tiles.
  static FoldBudget first_budget(const ModelOptions& options) noexcept {
    return {.result_bytes = Index{1} << 18,
            .bytes = options.max_folded_bytes,
            .node_nanoseconds = 20e6,
            .nanoseconds = folding_nanoseconds(options)};
  }

  Pause::Scope& scope() noexcept { return state_.scopes.back(); }
  const Instruction& instruction() noexcept { return scope().code->instructions[scope().next]; }

  /// Returns false if the plan must pause.
  bool plan_instruction(const Instruction& current) {
    Planner& planner = assembler_.begin_node(current.label);
    if (const auto continuation = std::exchange(state_.continuation, {})) {
      return accept(planner, continuation(planner, state_.question));
    }
    for (const Index position : current.value_inputs) {
      if (position >= std::ssize(current.inputs)) continue;
      state_.value = current.inputs[to_size(position)];
      if (state_.value == Instruction::no_value) continue;
      const Operand& input = scope().values[state_.value];
      if (!input.is_constant()) return ask(planner, input);
    }
    std::vector<Operand> inputs;
    for (const std::size_t value : current.inputs) {
      inputs.push_back(value == Instruction::no_value ? Operand() : scope().values[value]);
    }
    scope().means_f16 = widen_halves(planner, inputs, current.half);
    if (scope().means_f16) {
      assembler_.end_node();  // so that widened constants are constants
      assembler_.begin_node(current.label);
    }
    return accept(planner, current.op->plan(planner, Operands(std::move(inputs))));
  }

  bool accept(Planner& planner, Lowered result) {
    LoweredParts& lowered = state_of(result);
    if (lowered.continuation) {
      state_.continuation = std::move(lowered.continuation);
      return ask(planner, lowered.outputs.front());
    }
    assembler_.end_node();
    if (lowered.branch == nullptr) {
      complete(lowered.outputs);
      return true;
    }
    const Code& code = static_cast<const InlinableSubgraph&>(*lowered.branch).code();
    Pause::Scope inner{&code, code.values};
    for (std::size_t i = 0; const Index position : lowered.branch->captures()) {
      inner.values[i++] = scope().values[instruction().inputs[to_size(position)]];
    }
    state_.scopes.push_back(std::move(inner));
    return true;
  }

  /// Returns true if the answer is known without a request.
  bool ask(Planner& planner, const Operand& question) {
    if (question.elements() > most_planned_elements) {
      fail(ErrorKind::limit, question, " is too large to be read while planning");
    }
    state_.question = dense(planner, question).standing_for_f16(question.stands_for_f16());
    plan_->question_type = {question.type(), question.shape()};
    plan_->question = planner.read<std::byte>(state_.question);
    assembler_.end_node();
    if (state_.question.is_constant()) take_answer(state_.question);
    return state_.question.is_constant();
  }

  void take_answer(const Operand& answer) {
    state_.question = answer.standing_for_f16(state_.question.stands_for_f16());
    if (!state_.continuation) scope().values[state_.value] = state_.question;
  }

  void complete(const std::vector<Operand>& outputs) {
    const Instruction& current = instruction();
    for (std::size_t i = 0; i < current.outputs.size(); ++i) {
      if (current.outputs[i] == Instruction::no_value) continue;
      require(i < outputs.size() && outputs[i], "there is no output ", i);
      check_extent(outputs[i].shape());
      scope().values[current.outputs[i]] = current.half == HalfRule::convert
                                               ? outputs[i]
                                               : outputs[i].standing_for_f16(scope().means_f16);
    }
    for (const std::size_t value : current.last_uses) scope().values[value] = {};
    ++scope().next;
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
    static const std::string label = "outputs";
    Planner& planner = assembler_.begin_node(label);
    for (std::size_t i = 0; i < results_.size(); ++i) {
      const Operand& result = results_[i];
      const DataType type = output_type(i);
      plan_->outputs.push_back({type, result.shape()});
      plan_->total_bytes = checked_sum(plan_->total_bytes, size_of(type, result.shape()));
      const auto position = static_cast<Index>(i);
      if (type == result.type() && assembler_.place_in_output(result, position)) continue;
      const Shape order = natural_order(result.rank());
      assembler_.place_in_output(converted(planner, result, type, order), position);
    }
    assembler_.end_node();
  }

  std::unique_ptr<Plan> finish(bool pauses) {
    plan_->segment = assembler_.finish(pauses);
    plan_->total_bytes = checked_sum(plan_->total_bytes, plan_->segment.arena_bytes);
    if (plan_->total_bytes > program_.options.max_workspace_bytes) {
      fail(ErrorKind::limit, "a request would need ", plan_->total_bytes,
           " bytes, but max_workspace_bytes is ", program_.options.max_workspace_bytes);
    }
    if (!pauses) return std::move(plan_);
    state_.budget = assembler_.budget();
    state_.size = assembler_.size();
    // The pause keeps every value, and the next plan's key has the answer.
    for (const Pause::Scope& each : state_.scopes) {
      state_.size.add(std::ssize(each.values) * Index{sizeof(Operand)});
    }
    state_.size.add(2 * size_of(plan_->question_type.type, plan_->question_type.shape));
    plan_->pause = std::make_shared<const Pause>(std::move(state_));
    return std::move(plan_);
  }

  const Program& program_;
  PlanAssembler assembler_;
  Pause state_;
  std::vector<Operand> results_;
  std::unique_ptr<Plan> plan_ = std::make_unique<Plan>();
};

class CompiledProgram final : public Program {
 public:
  explicit CompiledProgram(const ModelOptions& chosen) : Program(chosen) {}

  [[nodiscard]] std::unique_ptr<Planning> start_planning(
      std::span<const TensorType> types) const override {
    return std::make_unique<Lowering>(*this, code, types);
  }

  [[nodiscard]] std::unique_ptr<Planning> resume_planning(const Plan& previous,
                                                          const Tensor& answer) const override {
    return std::make_unique<Lowering>(*this, previous, answer);
  }

  Code code;
};

}  // namespace weft::detail
