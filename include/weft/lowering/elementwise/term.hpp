// Element-wise arithmetic on operands, written as formulas while a plan is made.
//
//     const Term x(planner, in[0]);
//     return (x * activate(x, Activation::sigmoid())).operand();
//
// A `Term` is a node of an expression graph: an operand, or a function of other Terms. Building one
// adds no step. Only `operand()` does, and it *fuses* the whole expression into one step, which
// passes over memory once (step.hpp). So an operator is written as its formula, and needs no
// kernel.
//
// An argument gets a step of its own, and is not fused, where fusing would repeat work. That is so
// if it is smaller than the result, or if it is constant and the result is not, since it then folds
// while planning. A Term lives only during one call of an operator's `plan`.
#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "weft/lowering/elementwise/step.hpp"

namespace weft::detail {

/// As `static_cast`, but a float beyond an integer type's range saturates, and NaN gives 0.
template <class To, class From>
constexpr To convert_number(From value) noexcept {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                !std::is_same_v<To, bool>) {
    using Limits = std::numeric_limits<To>;
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    if (value > static_cast<From>(Limits::min())) return static_cast<To>(value);
    return value < 0 ? Limits::min() : To{0};
  } else {
    return static_cast<To>(value);
  }
}

// NOLINTBEGIN(misc-no-recursion): no Term is made of more than `max_weight` others.
class Term {
 public:
  /// An optional input that was left out.
  Term() = default;

  Term(Planner& planner, const Operand& operand) {
    if (!operand) return;
    state_ = std::make_shared<State>(
        State{&planner, {"", nullptr, operand.type()}, operand.shape(), operand});
    state_->is_constant = operand.is_constant();
  }

  /// `function` of the arguments, whose types are those that its kernel reads. Throws unless their
  /// shapes broadcast.
  Term(const MapFunction& function, std::initializer_list<Term> arguments)
      : state_(std::make_shared<State>(State{&arguments.begin()->planner(), function})) {
    for (const Term& argument : arguments) {
      state_->shape = broadcast_shape(state_->shape, argument.shape());
      state_->is_constant = state_->is_constant && argument.state_->is_constant;
    }
    for (const Term& argument : arguments) {
      const State& part = *argument.state_;
      if (part.shape.elements() != shape().elements() || part.is_constant != state_->is_constant ||
          state_->weight + part.weight > max_weight) {
        argument.compute();
      }
      state_->weight += part.weight;
    }
    state_->arguments = arguments;
  }

  // Formulas copy and destroy Terms all the time, and inlining these would bloat the operator
  // library.
  [[gnu::noinline]] ~Term() = default;
  [[gnu::noinline]] Term(const Term&) = default;
  [[gnu::noinline]] Term& operator=(const Term&) = default;

  explicit operator bool() const noexcept { return state_ != nullptr; }

  [[nodiscard]] Planner& planner() const noexcept { return *state_->planner; }
  [[nodiscard]] DataType type() const noexcept { return state_->function.result; }
  [[nodiscard]] const Shape& shape() const noexcept { return state_->shape; }
  [[nodiscard]] Index rank() const noexcept { return shape().rank(); }

  /// Adds the steps that compute it, unless that has been done.
  [[nodiscard]] Operand operand() const {
    compute();
    return state_->value;
  }

  /// Its value, if it has one element and that is known.
  [[nodiscard]] std::optional<double> known_number() const {
    const Operand& value = state_->value;
    if (!value || !value.is_constant() || value.elements() != 1) return std::nullopt;
    return value.doubles().front();
  }

  /// A scalar of this Term's type.
  [[nodiscard]] Term number(double value) const {
    Tensor scalar(type(), {});
    visit_type(type(), [&]<class T>(std::type_identity<T>) {
      using Wide = std::conditional_t<std::is_same_v<T, Float16>, float, T>;
      *static_cast<T*>(scalar.data()) = static_cast<T>(convert_number<Wide>(value));
    });
    return {planner(), Operand(scalar)};
  }

  /// Wraps an operand that was derived from this Term's alone. It counts as constant if this Term
  /// does, even though the steps that make it have not been folded yet.
  [[nodiscard]] Term viewed_as(const Operand& view) const {
    const Term term(planner(), view);
    term.state_->is_constant = state_->is_constant;
    return term;
  }

  [[nodiscard]] Term reshaped(const Shape& target) const {
    return viewed_as(reshape(planner(), operand(), target));
  }

 private:
  /// The most nodes of one expression. It bounds the recursion, the scratch and an element's cost.
  static constexpr Index max_weight = 32;

  struct State {
    Planner* planner;
    MapFunction function;
    Shape shape{};
    Operand value{};  ///< Absent until it is computed.
    std::vector<Term> arguments{};
    Index weight = 1;  ///< The nodes of its expression. A computed Term counts as one.
    bool is_constant = true;
  };

  /// The Terms that a program already has, so that one which is used twice is computed once.
  using Numbers = std::vector<std::pair<const State*, std::size_t>>;

  void compute() const {
    if (state_->value) return;
    MapProgram program;
    Numbers numbers;
    write_into(program, numbers);
    if (program.inputs.size() > max_map_inputs) {
      for (const Term& argument : state_->arguments) argument.compute();
      return compute();
    }
    state_->value = add_map(planner(), std::move(program), shape());
    state_->arguments.clear();
    state_->weight = 1;
  }

  /// Appends this Term to the program, after its arguments, and returns the number of its value.
  std::size_t write_into(MapProgram& program, Numbers& numbers) const {
    for (const auto& [state, known] : numbers) {
      if (state == state_.get()) return known;
    }
    if (state_->value) {
      program.inputs.push_back(state_->value);
      return numbers.emplace_back(state_.get(), program.inputs.size() - 1).second;
    }
    MapLine line{state_->function, {}};
    for (const Term& argument : state_->arguments) {
      line.arguments.push_back(argument.write_into(program, numbers));
    }
    program.lines.push_back(std::move(line));
    return numbers.emplace_back(state_.get(), max_map_inputs + program.lines.size() - 1).second;
  }

  std::shared_ptr<State> state_;
};
// NOLINTEND(misc-no-recursion)

inline void require_floats(DataType type) {
  require(is_floating(type), "floating-point numbers are expected, not ", type);
}

inline void require_numbers(DataType type) {
  require(type != DataType::boolean, "numbers are expected, not ", type);
}

inline void require_booleans(DataType type) {
  require(type == DataType::boolean, "bool is expected, not ", type);
}

inline void require_same(DataType a, DataType b) {
  require(a == b, "the inputs must be of one type, but they are ", a, " and ", b);
}

}  // namespace weft::detail
