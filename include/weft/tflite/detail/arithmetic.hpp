// The element-wise operators of TFLite, its conversions between types, and its reductions.
#pragma once

#include <cmath>

#include "weft/tflite/detail/call.hpp"

namespace weft::detail::tflite {

/// An input of an element-wise operator. A constant of one element becomes a scalar if that does
/// not change the rank of the result, because passes recognize only scalars.
inline Wire operand(Call& call, Index i, Layout layout) {
  const Tensor* value = call.constant(i);
  const bool is_scalar = value != nullptr && value->shape().elements() == 1 && call.inputs() == 2 &&
                         call.constant(1 - i) == nullptr &&
                         value->shape().rank() <= call.input(1 - i).shape.rank();
  return is_scalar ? reals_of(call.writer.constant(value->reshaped({})), call.input(i))
                   : call.real(i, layout);
}

/// `formula(a, b)`, with the fused activation of the operators that have one.
template <class Formula>
void of_two(Call& call, const Formula& formula) {
  const Layout layout = call.layout_of_inputs(2);
  const Wire a = operand(call, 0, layout);
  call.give_real(call.activated(formula(a, operand(call, 1, layout)), 0), layout);
}

template <class Formula>
void of_one(Call& call, const Formula& formula) {
  const Layout layout = call.value(0).layout;
  call.give_real(formula(call.real(0, layout)), layout);
}

inline void binary(Call& call, const char* node) {
  of_two(call, [&](Wire a, Wire b) { return op(node, {a, b}); });
}

inline void unary(Call& call, const char* node) {
  of_one(call, [&](Wire x) { return op(node, {x}); });
}

template <int low, int high>
void clamp(Call& call, const char* /*node*/) {
  of_one(call, [](Wire x) { return clamped(x, low, high); });
}

inline void leaky_relu(Call& call, const char* node) {
  of_one(call, [&](Wire x) { return op(node, {x}, {{"alpha", call.options.number<float>(0)}}); });
}

inline void gelu(Call& call, const char* node) {
  const std::string form = call.options.flag(0) ? "tanh" : "none";
  of_one(call, [&](Wire x) { return op(node, {x}, {{"approximate", form}}); });
}

inline void square(Call& call, const char* /*node*/) {
  of_one(call, [](Wire x) { return x * x; });
}

inline void inverse_root(Call& call, const char* /*node*/) {
  of_one(call, [](Wire x) { return op("Reciprocal", {op("Sqrt", {x})}); });
}

inline void not_equal(Call& call, const char* /*node*/) {
  of_two(call, [](Wire a, Wire b) { return op("Not", {op("Equal", {a, b})}); });
}

inline void squared_difference(Call& call, const char* /*node*/) {
  of_two(call, [](Wire a, Wire b) {
    const Wire difference = a - b;
    return difference * difference;
  });
}

inline void shift_right(Call& call, const char* node) {
  of_two(call, [&](Wire a, Wire b) { return op(node, {a, b}, {{"direction", "RIGHT"}}); });
}

/// The remainder has the sign of the divisor.
inline void floor_mod(Call& call, const char* node) {
  of_two(call, [&](Wire a, Wire b) {
    if (!is_floating(call.output().type())) return op(node, {a, b});
    const Wire rest = op(node, {a, b}, {{"fmod", Index{1}}});
    return op("Where", {op("Less", {op("Sign", {rest}) * b, call.writer.real(0)}), rest + b, rest});
  });
}

inline void floor_divide(Call& call, const char* /*node*/) {
  of_two(call, [&](Wire a, Wire b) {
    return is_floating(call.output().type()) ? op("Floor", {a / b}) : (a - op("Mod", {a, b})) / b;
  });
}

inline void add_all(Call& call, const char* /*node*/) {
  const Layout layout = call.layout_of_inputs(call.inputs());
  Wire sum = call.real(0, layout);
  for (Index i = 1; i < call.inputs(); ++i) sum = sum + call.real(i, layout);
  call.give_real(sum, layout);
}

/// The condition of the older SELECT may be a list that chooses along the first axis.
template <bool is_older>
void select(Call& call, const char* node) {
  Wire condition = call.raw(0);
  if (is_older && call.input(0).shape.rank() == 1) {
    for (Index axis = 1; axis < call.input(1).shape.rank(); ++axis)
      condition = unsqueezed(condition, axis);
  }
  call.give_raw(op(node, {condition, call.moved(1), call.moved(2)}));
}

/// QUANTIZE, DEQUANTIZE and DENSIFY keep the numbers. Sparse constants are dense once they are
/// read.
inline void convert(Call& call, const char* /*node*/) {
  const bool widens =
      call.input(0).type() == DataType::f16 && call.output().type() != DataType::f16;
  if (call.input(0).quantization == call.output().quantization &&
      call.input(0).type() == call.output().type()) {
    return call.define(0, call.value(0));
  }
  of_one(call, [&](Wire x) { return widens ? cast(x, DataType::f32) : x; });
}

inline void cast_elements(Call& call, const char* /*node*/) {
  const Layout layout = call.value(0).layout;
  call.give_raw(cast(call.raw(0, layout), call.output().type()), layout);
}

/// Rounds to a grid of so many bits, which is moved until 0 lies on it.
inline void fake_quantize(Call& call, const char* /*node*/) {
  const Index bits = call.options.integer(2);
  require(bits >= 2 && bits <= 16, "num_bits is ", bits, ", outside 2 to 16");
  const auto low = call.options.number<float>(0);
  const auto steps = static_cast<float>((1 << bits) - (call.options.flag(3) ? 2 : 1));
  const float scale = (call.options.number<float>(1) - low) / steps;
  require(scale > 0, "its range is empty");
  const float start = -std::round(std::clamp(-low / scale, 0.0F, steps)) * scale;
  of_one(call, [&](Wire x) {
    const Wire distance = clamped((x + -start) * (1 / scale), 0, steps);
    return op("Floor", {distance + 0.5F}) * scale + start;
  });
}

/// A list of axes in which each counts from the front and occurs once.
inline Ints axes_of(Call& call, Index i) {
  Ints axes = call.ints(i);
  for (Index& axis : axes) axis += axis < 0 ? call.input(0).shape.rank() : 0;
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  return axes;
}

inline void reduce(Call& call, const char* node) {
  const bool keeps_axes = call.options.flag(0);
  const Wire axes = call.constant(1) != nullptr ? call.writer.list(axes_of(call, 1))
                                                : reshaped(call.indices(1), {-1});
  const bool is_logical = call.input(0).type() == DataType::boolean;
  const Wire x = is_logical ? cast(call.raw(0), DataType::s32) : call.real(0);
  const Wire result =
      op(node, {x, axes}, {{"keepdims", Index{keeps_axes ? 1 : 0}}, {"noop_with_empty_axes", 1}});
  call.give_real(is_logical ? cast(result, DataType::boolean) : result);
}

/// The mean over the pixels of an image is a pool, which has an 8-bit form.
inline void mean(Call& call, const char* node) {
  const bool is_real = call.input(0).is_quantized() || is_floating(call.input(0).type());
  if (!is_real || call.input(0).shape.rank() != 4 || call.constant(1) == nullptr ||
      axes_of(call, 1) != Ints{1, 2}) {
    return reduce(call, node);
  }
  const Wire means =
      codes_of(op("GlobalAveragePool", {call.real(0, Layout::channels_first)}), call.output());
  if (call.options.flag(0)) return call.give_raw(means, Layout::channels_first);
  call.give_raw(reshaped(means, {0, 0}));
}

/// Scales are positive, so the order of codes is that of their numbers.
inline void find_extreme(Call& call, const char* node) {
  const Wire found = op(node, {call.raw(0)}, {{"axis", call.integer(1)}, {"keepdims", Index{0}}});
  call.give_raw(cast(found, call.output().type()));
}

inline void top_k(Call& call, const char* node) {
  const Wires found = call.writer.add(node, {call.moved(0), reshaped(call.indices(1), {1})}, 2);
  call.give_raw(found[0]);
  call.give_raw(cast(found[1], call.output(1).type()), Layout::file, 1);
}

inline void cumulative_sum(Call& call, const char* node) {
  call.give_real(op(
      node, {call.real(0), reshaped(call.indices(1), {})},
      {{"exclusive", Index{call.options.choice(0)}}, {"reverse", Index{call.options.choice(1)}}}));
}

inline constexpr Rule arithmetic_rules[] = {
    {"ABS", unary, 0, "Abs"},
    {"ADD", binary, 11, "Add"},
    {"ADD_N", add_all},
    {"ARG_MAX", find_extreme, 0, "ArgMax"},
    {"ARG_MIN", find_extreme, 0, "ArgMin"},
    {"ATAN2", binary, 0, "weft.Atan2"},
    {"BITWISE_XOR", binary, 0, "BitwiseXor"},
    {"CAST", cast_elements},
    {"CEIL", unary, 0, "Ceil"},
    {"COS", unary, 0, "Cos"},
    {"CUMSUM", cumulative_sum, 102, "CumSum"},
    {"DENSIFY", convert, 0, "", "Sparse weights are made dense when they are loaded."},
    {"DEQUANTIZE", convert},
    {"DIV", binary, 29, "Div"},
    {"ELU", unary, 0, "Elu"},
    {"EQUAL", binary, 0, "Equal"},
    {"EXP", unary, 0, "Exp"},
    {"FAKE_QUANT", fake_quantize, 58},
    {"FLOOR", unary, 0, "Floor"},
    {"FLOOR_DIV", floor_divide},
    {"FLOOR_MOD", floor_mod, 0, "Mod"},
    {"GELU", gelu, 116, "Gelu"},
    {"GREATER", binary, 0, "Greater"},
    {"GREATER_EQUAL", binary, 0, "GreaterOrEqual"},
    {"HARD_SWISH", unary, 0, "HardSwish"},
    {"LEAKY_RELU", leaky_relu, 75, "LeakyRelu"},
    {"LESS", binary, 0, "Less"},
    {"LESS_EQUAL", binary, 0, "LessOrEqual"},
    {"LOG", unary, 0, "Log"},
    {"LOGICAL_AND", binary, 0, "And"},
    {"LOGICAL_NOT", unary, 0, "Not"},
    {"LOGICAL_OR", binary, 0, "Or"},
    {"LOGISTIC", unary, 0, "Sigmoid"},
    {"MAXIMUM", binary, 0, "Max"},
    {"MEAN", mean, 27, "ReduceMean"},
    {"MINIMUM", binary, 0, "Min"},
    {"MUL", binary, 21, "Mul"},
    {"NEG", unary, 0, "Neg"},
    {"NOT_EQUAL", not_equal},
    {"POW", binary, 0, "Pow"},
    {"PRELU", binary, 0, "PRelu"},
    {"QUANTIZE", convert},
    {"REDUCE_ALL", reduce, 27, "ReduceMin"},
    {"REDUCE_ANY", reduce, 27, "ReduceMax"},
    {"REDUCE_MAX", reduce, 27, "ReduceMax"},
    {"REDUCE_MIN", reduce, 27, "ReduceMin"},
    {"REDUCE_PROD", reduce, 27, "ReduceProd"},
    {"RELU", unary, 0, "Relu"},
    {"RELU6", clamp<0, 6>},
    {"RELU_0_TO_1", clamp<0, 1>},
    {"RELU_N1_TO_1", clamp<-1, 1>},
    {"RIGHT_SHIFT", shift_right, 0, "BitShift"},
    {"ROUND", unary, 0, "Round"},
    {"RSQRT", inverse_root},
    {"SELECT", select<true>, 0, "Where"},
    {"SELECT_V2", select<false>, 0, "Where"},
    {"SIGN", unary, 0, "Sign"},
    {"SIN", unary, 0, "Sin"},
    {"SQRT", unary, 0, "Sqrt"},
    {"SQUARE", square},
    {"SQUARED_DIFFERENCE", squared_difference},
    {"SUB", binary, 28, "Sub"},
    {"SUM", reduce, 27, "ReduceSum"},
    {"TANH", unary, 0, "Tanh"},
    {"TOPK_V2", top_k, 0, "TopK"},
};

}  // namespace weft::detail::tflite
