// The element-wise operators of ONNX. Each is a *formula*, a function from the Terms of a node's
// inputs to the Term of its result (see term.hpp), and a *rule* gives a formula its operator's name
// and arity. A new operator needs a line in one of the three tables below.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "weft/lowering/activation.hpp"
#include "weft/lowering/elementwise/unary.hpp"
#include "weft/plan/registry.hpp"

namespace weft::detail {

/// What a formula gets: a node, and its inputs as Terms. Those that the node left out are absent.
struct Use {
  const Node& node;
  std::vector<Term> inputs{};

  const Term& operator[](std::size_t position) const noexcept {
    static const Term absent;
    return position < inputs.size() ? inputs[position] : absent;
  }

  [[nodiscard]] double number(std::string_view attribute, float fallback) const {
    return node.attributes.get<float>(attribute, fallback);
  }
};

inline std::vector<Term> terms_of(Planner& planner, const Operands& inputs) {
  std::vector<Term> terms;
  for (const Operand& input : inputs) terms.emplace_back(planner, input);
  return terms;
}

struct Rule {
  std::string_view op;
  Term (*formula)(const Use&);
  Arity inputs{};
};

namespace formula {

template <Term (*function)(const Term&)>
Term of_input(const Use& use) {
  return function(use[0]);
}

inline Term activation(const Use& use) { return activate(use[0], *declared_activation(use.node)); }

inline Term clip(const Use& use) {
  if (use.node.opset < 11) return activation(use);
  const Term& x = use[0];
  require_numbers(x.type());
  const auto bound = [&](const Term& given) {
    if (!given) return given;
    require_same(x.type(), given.type());
    require(given.shape().elements() == 1, "min and max must be scalars, not ", given.shape());
    return given.reshaped({});
  };
  const Term low = bound(use[1]);
  const Term high = bound(use[2]);
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const auto least = low ? low.known_number() : -infinity;
  const auto most = high ? high.known_number() : infinity;
  if (x.type() != DataType::f32 || !least || !most) return detail::clip(x, low, high);
  return activate(x, Activation::clamp(static_cast<float>(*least), static_cast<float>(*most)));
}

inline Term prelu(const Use& use) {
  require_numbers(use[0].type());
  require(broadcast_shape(use[0].shape(), use[1].shape()) == use[0].shape(), "slope ",
          use[1].shape(), " does not broadcast to the input ", use[0].shape());
  return detail::prelu(use[0], use[1]);
}

inline Term selu(const Use& use) {
  const Activation elu = Activation::elu(use.node.attributes.get<float>("alpha", 1.67326319F));
  return activate(use[0], elu) * use.number("gamma", 1.05070102F);
}

inline Term celu(const Use& use) {
  const Term& x = use[0];
  const double alpha = use.number("alpha", 1);
  require_floats(x.type());
  require(alpha != 0, "alpha must not be 0");
  return activate(x, Activation::relu()) + minimum(real::expm1(x / alpha) * alpha, x.number(0));
}

inline Term mish(const Term& x) { return x * activate(real::softplus(x), Activation::tanh()); }
inline Term softsign(const Term& x) { return x / (real::abs(x) + 1); }

/// Computes integers as float64. Sign takes them, and so do the early versions of Erf.
template <Term (*function)(const Term&)>
Term of_any_number(const Use& use) {
  const Term& x = use[0];
  require_numbers(x.type());
  return is_floating(x.type()) ? function(x) : cast(function(cast(x, DataType::f64)), x.type());
}

inline Term logical_not(const Term& x) {
  require_booleans(x.type());
  return equal(x, x.number(0));
}

inline Term is_nan(const Term& x) {
  require_floats(x.type());
  return logical_not(equal(x, x));
}

inline Term is_inf(const Use& use) {
  const Term& x = use[0];
  require_floats(x.type());
  // Nothing equals NaN, so comparing with it turns one side off.
  const auto equals = [&](std::string_view attribute, double sign) {
    using Limits = std::numeric_limits<double>;
    const bool wanted = use.node.attributes.flag(attribute, true);
    return equal(x, x.number(wanted ? sign * Limits::infinity() : Limits::quiet_NaN()));
  };
  const Term positive = equals("detect_positive", 1);
  return maximum(positive, equals("detect_negative", -1));
}

/// Combines any number of inputs, from left to right.
inline Term fold(Binary op, const Use& use) {
  Term result = use[0];
  require_numbers(result.type());
  for (std::size_t i = 1; i < use.inputs.size(); ++i) {
    require(static_cast<bool>(use[i]), "input ", i, " cannot be left out");
    result = combine(op, result, use[i]);
  }
  return result;
}

template <Binary op>
Term arithmetic(const Use& use) {
  return fold(op, use);
}

template <Binary op>
Term reversed(const Use& use) {
  require_numbers(use[0].type());
  return combine(op, use[1], use[0]);
}

template <Binary op>
Term logical(const Use& use) {
  require_booleans(use[0].type());
  return combine(op, use[0], use[1]);
}

inline Term logical_xor(const Use& use) { return logical_not(logical<Binary::equal>(use)); }
inline Term equality(const Use& use) { return equal(use[0], use[1]); }
inline Term choice(const Use& use) { return where(use[0], use[1], use[2]); }

inline Term mean(const Use& use) {
  return fold(Binary::add, use) / static_cast<double>(use.inputs.size());
}

inline Term mod(const Use& use) {
  return fold(is_one(use.node.attributes, "fmod") ? Binary::remainder : Binary::modulo, use);
}

inline Term pow(const Use& use) {
  require_numbers(use[0].type());
  require_numbers(use[1].type());
  return power(use[0], use[1]);
}

inline constexpr Rule activation_rules[] = {
    {"Relu", activation},
    {"LeakyRelu", activation},
    {"Elu", activation},
    {"Sigmoid", activation},
    {"HardSigmoid", activation},
    {"HardSwish", activation},
    {"Tanh", activation},
    {"Gelu", activation},
    {"weft.Activation", activation},
    {"Clip", clip, {1, 3}},
    {"PRelu", prelu, {2}},
    {"Selu", selu},
    {"Celu", celu},
    {"Mish", of_input<mish>},
    {"Softplus", of_input<real::softplus>},
    {"Softsign", of_input<softsign>},
};

inline constexpr Rule unary_rules[] = {
    {"Abs", of_input<magnitude>},         {"Neg", of_input<negate>},
    {"Sign", of_any_number<real::sign>},  {"Floor", of_input<real::floor>},
    {"Ceil", of_input<real::ceil>},       {"Round", of_input<real::round>},
    {"Reciprocal", of_input<reciprocal>}, {"Sqrt", of_input<real::sqrt>},
    {"Exp", of_input<real::exp>},         {"Log", of_input<real::log>},
    {"Erf", of_any_number<real::erf>},    {"Sin", of_input<real::sin>},
    {"Cos", of_input<real::cos>},         {"Tan", of_input<real::tan>},
    {"Atan", of_input<real::atan>},       {"Not", of_input<logical_not>},
    {"IsNaN", of_input<is_nan>},          {"IsInf", is_inf},
};

inline constexpr Rule binary_rules[] = {
    {"Add", arithmetic<Binary::add>, {2}},
    {"Sub", arithmetic<Binary::subtract>, {2}},
    {"Mul", arithmetic<Binary::multiply>, {2}},
    {"Div", arithmetic<Binary::divide>, {2}},
    {"Pow", pow, {2}},
    {"Mod", mod, {2}},
    {"Min", arithmetic<Binary::minimum>, {1, Arity::any}},
    {"Max", arithmetic<Binary::maximum>, {1, Arity::any}},
    {"Sum", arithmetic<Binary::add>, {1, Arity::any}},
    {"Mean", mean, {1, Arity::any}},
    {"And", logical<Binary::minimum>, {2}},
    {"Or", logical<Binary::maximum>, {2}},
    {"Xor", logical_xor, {2}},
    {"Equal", equality, {2}},
    {"Less", arithmetic<Binary::less>, {2}},
    {"LessOrEqual", arithmetic<Binary::less_or_equal>, {2}},
    {"Greater", reversed<Binary::less>, {2}},
    {"GreaterOrEqual", reversed<Binary::less_or_equal>, {2}},
    {"Where", choice, {3}},
};

}  // namespace formula

/// The operator of one Rule.
inline Lowering elementwise_op(const Setup& setup, const Rule* rule) {
  const Node& node = setup.node();
  if (node.attributes.contains("broadcast") && node.attributes.contains("axis")) {
    fail_unsupported("broadcasting along an axis, as before opset 7, is not supported");
  }
  return [=](Planner& planner, const Operands& in) -> Lowered {
    return rule->formula({node, terms_of(planner, in)}).operand();
  };
}

inline void add_rules(OperatorRegistry& registry, std::span<const Rule> rules) {
  for (const Rule& rule : rules) {
    registry.add<FunctionOp>(std::string(rule.op), {.inputs = rule.inputs}, elementwise_op, &rule);
  }
}

}  // namespace weft::detail
