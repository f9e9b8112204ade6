// The element-wise operators of ONNX. Each is a *formula*, a function from the Terms of a node's
// inputs to the Term of its result (see term.hpp), and a *rule* gives a formula its operator's name
// and arity. A new operator needs a line in one of the three tables below.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "weft/lowering/activation.hpp"
#include "weft/lowering/elementwise/bits.hpp"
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
  const char* attributes = "";  ///< As in OperatorTraits.
  std::size_t typed_like = 0;   ///< The input that has the type of a floating-point result.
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
  const bool fits = use[1].shape().elements() == 1 ||
                    broadcast_shape(use[0].shape(), use[1].shape()) == use[0].shape();
  require(fits, "slope ", use[1].shape(), " does not broadcast to the input ", use[0].shape());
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

inline Term thresholded_relu(const Use& use) {
  const Term& x = use[0];
  require_floats(x.type());
  return where(less(x.number(use.number("alpha", 1)), x), x, x.number(0));
}

/// Integers are computed as float64.
inline Term shrink(const Use& use) {
  require_numbers(use[0].type());
  const Term x = is_floating(use[0].type()) ? use[0] : cast(use[0], DataType::f64);
  const double edge = use.number("lambd", 0.5F);
  const double bias = use.number("bias", 0);
  const Term above = where(less(x.number(edge), x), x + -bias, x.number(0));
  return cast(where(less(x, x.number(-edge)), x + bias, above), use[0].type());
}

inline Term swish(const Term& x, double alpha) {
  return alpha == 1 ? activate(x, Activation::silu())
                    : x * activate(x * alpha, Activation::sigmoid());
}

inline Term swish(const Use& use) { return swish(use[0], use.number("alpha", 1)); }
inline Term quick_gelu(const Use& use) { return swish(use[0], use.number("alpha", 1.702F)); }

/// Input 1 times a function of input 0.
template <Term (*gate)(const Use&)>
Term gated(const Use& use) {
  require(use[0].shape() == use[1].shape(), "the gate is ", use[0].shape(), ", but the values are ",
          use[1].shape());
  return gate(use) * use[1];
}

inline Term gelu(const Use& use) { return activate(use[0], gelu_form(use.node.attributes)); }

template <ActivationKind kind>
Term gelu_with_bias(const Use& use) {
  const Term& x = use[0];
  if (!use[1]) return activate(x, {kind});
  require(x.rank() > 0 && use[1].shape() == Shape{x.shape().back()}, "the bias ", use[1].shape(),
          " does not fit the last axis of ", x.shape());
  return activate(x + use[1], {kind});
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

/// For float32. Adding 0 makes a negative zero count as a positive one.
inline Term atan2(const Use& use) {
  using Angle = decltype([](float y, float x) { return std::atan2(y + 0.0F, x + 0.0F); });
  require_same(DataType::f32, use[0].type());
  require_same(DataType::f32, use[1].type());
  return {{"atan2", scalar_map<Angle, float, float>, DataType::f32, false, 60}, {use[0], use[1]}};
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

template <Bitwise op>
Term of_bits(const Use& use) {
  return bitwise<op>(use[0], use[1]);
}

inline Term bit_shift(const Use& use) {
  const auto& direction = use.node.attributes.get<std::string>("direction");
  require(direction == "LEFT" || direction == "RIGHT", "direction is ", quote(direction),
          ", not LEFT or RIGHT");
  return direction == "LEFT" ? of_bits<Bitwise::left>(use) : shifted_right(use[0], use[1]);
}

inline Term pow(const Use& use) {
  require_numbers(use[0].type());
  require_numbers(use[1].type());
  return power(use[0], use[1]);
}

inline constexpr Rule activation_rules[] = {
    {"Relu", activation},
    {"LeakyRelu", activation, {}, "alpha"},
    {"Elu", activation, {}, "alpha"},
    {"Sigmoid", activation},
    {"HardSigmoid", activation, {}, "alpha beta"},
    {"HardSwish", activation},
    {"Tanh", activation},
    {"Gelu", activation, {}, "approximate"},
    {"weft.Activation", activation},
    {"Clip", clip, {1, 3}, "max min"},
    {"PRelu", prelu, {2}},
    {"Selu", selu, {}, "alpha gamma"},
    {"Celu", celu, {}, "alpha"},
    {"ThresholdedRelu", thresholded_relu, {}, "alpha"},
    {"Shrink", shrink, {}, "bias lambd"},
    {"Swish", swish, {}, "alpha"},
    {"SwiGLU", gated<swish>, {2}, "alpha"},
    {"GeGLU", gated<gelu>, {2}, "approximate"},
    {"Mish", of_input<mish>},
    {"Softplus", of_input<real::softplus>},
    {"Softsign", of_input<softsign>},
    {"com.microsoft.Gelu", activation},
    {"com.microsoft.BiasGelu", gelu_with_bias<ActivationKind::gelu>, {2}},
    {"com.microsoft.FastGelu", gelu_with_bias<ActivationKind::gelu_tanh>, {1, 2}},
    {"com.microsoft.QuickGelu", quick_gelu, {}, "alpha"},
};

inline constexpr Rule unary_rules[] = {
    {"Abs", of_input<magnitude>},
    {"Neg", of_input<negate>},
    {"Sign", of_any_number<real::sign>},
    {"Floor", of_input<real::floor>},
    {"Ceil", of_input<real::ceil>},
    {"Round", of_input<real::round>},
    {"Reciprocal", of_input<reciprocal>},
    {"Sqrt", of_input<real::sqrt>},
    {"Exp", of_input<real::exp>},
    {"Expm1", of_input<real::expm1>},
    {"Log", of_input<real::log>},
    {"Log1p", of_input<real::log1p>},
    {"Erf", of_any_number<real::erf>},
    {"Sin", of_input<real::sin>},
    {"Cos", of_input<real::cos>},
    {"Tan", of_input<real::tan>},
    {"Asin", of_input<real::asin>},
    {"Acos", of_input<real::acos>},
    {"Atan", of_input<real::atan>},
    {"Sinh", of_input<real::sinh>},
    {"Cosh", of_input<real::cosh>},
    {"Asinh", of_input<real::asinh>},
    {"Acosh", of_input<real::acosh>},
    {"Atanh", of_input<real::atanh>},
    {"weft.Atan2", atan2, {2}},
    {"Not", of_input<logical_not>},
    {"BitwiseNot", of_input<inverted_bits>},
    {"IsNaN", of_input<is_nan>},
    {"IsInf", is_inf, {}, "detect_negative detect_positive"},
};

/// Before opset 7, "broadcast" turned on what is now always done.
inline constexpr Rule binary_rules[] = {
    {"Add", arithmetic<Binary::add>, {2}, "broadcast"},
    {"Sub", arithmetic<Binary::subtract>, {2}, "broadcast"},
    {"Mul", arithmetic<Binary::multiply>, {2}, "broadcast"},
    {"Div", arithmetic<Binary::divide>, {2}, "broadcast"},
    {"Pow", pow, {2}},
    {"Mod", mod, {2}, "fmod"},
    {"Min", arithmetic<Binary::minimum>, {1, Arity::any}},
    {"Max", arithmetic<Binary::maximum>, {1, Arity::any}},
    {"Sum", arithmetic<Binary::add>, {1, Arity::any}},
    {"Mean", mean, {1, Arity::any}},
    {"And", logical<Binary::minimum>, {2}},
    {"Or", logical<Binary::maximum>, {2}},
    {"Xor", logical_xor, {2}},
    {"BitwiseAnd", of_bits<Bitwise::both>, {2}},
    {"BitwiseOr", of_bits<Bitwise::either>, {2}},
    {"BitwiseXor", of_bits<Bitwise::one>, {2}},
    {"BitShift", bit_shift, {2}, "direction"},
    {"Equal", equality, {2}},
    {"Less", arithmetic<Binary::less>, {2}},
    {"LessOrEqual", arithmetic<Binary::less_or_equal>, {2}},
    {"Greater", reversed<Binary::less>, {2}},
    {"GreaterOrEqual", reversed<Binary::less_or_equal>, {2}},
    {"Where", choice, {3}, "", 1},
};

}  // namespace formula

/// The operator of one Rule.
inline Lowering elementwise_op(const Setup& setup, const Rule* rule) {
  const Node& node = setup.node();
  return [=](Planner& planner, const Operands& in) -> Lowered {
    return rule->formula({node, terms_of(planner, in)}).operand();
  };
}

inline void add_rules(OperatorRegistry& registry, std::span<const Rule> rules) {
  for (const Rule& rule : rules) {
    const OperatorTraits traits{.inputs = rule.inputs,
                                .attributes = rule.attributes,
                                .typed_like = {static_cast<Index>(rule.typed_like)}};
    registry.add<FunctionOp>(std::string(rule.op), traits, elementwise_op, &rule);
  }
}

}  // namespace weft::detail
