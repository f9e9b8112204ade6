// The quantized operators against plain references. Scales are powers of two, so that all the
// arithmetic is exact and ties occur.
#include <cmath>
#include <functional>

#include "support/catch.hpp"
#include "support/graphs.hpp"
#include "weft/linked_operators.hpp"
#include "weft/plan/operand.hpp"

namespace weft::test {
namespace {

using enum DataType;
using Numbers = std::vector<double>;

Tensor run(const std::string& op, const std::vector<Argument>& arguments,
           const Attributes& attributes = {}) {
  return run_node(linked_operators(), {op, arguments, attributes}).front();
}

/// In row-major order, broadcast to `shape`.
Numbers numbers(const Tensor& tensor, const Shape& shape) {
  return Operand(tensor).broadcast_to(shape).doubles();
}
Numbers numbers(const Tensor& tensor) { return Operand(tensor).doubles(); }

/// Element i is `value(i)`, saturated if the type is an integer.
Tensor tensor_of(DataType type, const Shape& shape,
                 const std::function<double(std::size_t)>& value) {
  Tensor tensor(type, shape);
  visit_type(type, [&]<class T>(std::type_identity<T>) {
    if constexpr (std::is_arithmetic_v<T> && sizeof(T) <= 4 && !std::is_same_v<T, bool>) {
      for (std::size_t i = 0; T & element : tensor.values<T>()) {
        element = static_cast<T>(std::clamp<double>(value(i++), std::numeric_limits<T>::lowest(),
                                                    std::numeric_limits<T>::max()));
      }
    }
  });
  return tensor;
}

Tensor filled(DataType type, double value, const Shape& shape = {}) {
  return tensor_of(type, shape, [=](std::size_t) { return value; });
}

Tensor scales(const Shape& shape, int exponent) {
  return tensor_of(
      f32, shape, [=](std::size_t i) { return std::ldexp(1, exponent - static_cast<int>(i % 3)); });
}

/// `(codes - zero) * scale`, where both broadcast.
Tensor real(const Tensor& codes, const Tensor& scale, const Tensor& zero) {
  const Shape& shape = codes.shape();
  return tensor_of(f32, shape,
                   [q = numbers(codes), s = numbers(scale, shape),
                    z = numbers(zero, shape)](std::size_t i) { return (q[i] - z[i]) * s[i]; });
}

Tensor rounded(const Tensor& values, const Tensor& scale, const Tensor& zero) {
  const Shape& shape = values.shape();
  return tensor_of(zero.type(), shape,
                   [x = numbers(values), s = numbers(scale, shape), z = numbers(zero, shape)](
                       std::size_t i) { return std::rint(x[i] / s[i]) + z[i]; });
}

Tensor as(DataType type, const Tensor& values) {
  return run("Cast", {values}, {{"to", onnx_type_number(type)}});
}

/// The float64 operator, which shares no kernel with the 8-bit ones.
Tensor exactly(const std::string& op, const std::vector<Tensor>& inputs,
               const Attributes& attributes = {}) {
  std::vector<Argument> wide(inputs.size());
  std::transform(inputs.begin(), inputs.end(), wide.begin(),
                 [](const Tensor& x) { return as(f64, x); });
  return run(op, wide, attributes);
}

/// For a bias or a parameter that follows axis 1 of a tensor of that rank.
Tensor along_channels(const Tensor& values, Index rank) {
  Shape shape = Shape::filled(rank - 1, 1);
  shape[0] = values.shape().elements();
  return values.reshaped(shape);
}

const Tensor one = Tensor::scalar(1.0F);

}  // namespace

TEST_CASE("QuantizeLinear and DequantizeLinear: per tensor, per axis and in blocks") {
  const Shape shape = {2, 7, 19};
  struct Case {
    Shape parameters;
    Index axis = 1;
    Index block = 0;
  };
  const DataType type = GENERATE(u8, s8, u16, s16);
  for (const Case& c : std::vector<Case>{{Shape{}},
                                         {Shape{1}},
                                         {{2}, 0},
                                         {{7}, 1},
                                         {{19}, -1},
                                         {{2, 3, 19}, 1, 3},
                                         {{2, 7, 2}, 2, 10},
                                         {{1, 7, 19}, 0, 2},
                                         {{2, 7, 1}, 2, 64}}) {
    CAPTURE(to_string(type), to_string(c.parameters));
    const Tensor scale = scales(c.parameters, -4);
    const Tensor zero = random_tensor(c.parameters, 2, type);
    const Index axis = (c.axis + 3) % 3;
    const auto spread = [&](const Tensor& given) {
      return tensor_of(given.type(), shape, [&, values = numbers(given)](std::size_t number) {
        const auto i = static_cast<Index>(number);
        Shape at = {i / 133, i / 19 % 7, i % 19};
        if (c.block == 0) return values[values.size() == 1 ? 0 : detail::to_size(at[axis])];
        at[axis] /= c.block;
        return values[detail::to_size((at[0] * given.shape()[1] + at[1]) * given.shape()[2] +
                                      at[2])];
      });
    };
    const Tensor x = tensor_of(f32, shape, [](std::size_t i) {
      return i == 9 ? 1e30 : (static_cast<double>(i * 37 % 1001) - 500) / 32;
    });
    const Attributes attributes = {{"axis", c.axis}, {"block_size", c.block}};
    const Tensor codes = rounded(x, spread(scale), spread(zero));
    const Tensor back = real(codes, spread(scale), spread(zero));
    CHECK(difference(run("QuantizeLinear", {x, scale, zero}, attributes), codes) == "");
    CHECK(difference(run("QuantizeLinear", {channels_last(x), constant(scale), constant(zero)},
                         attributes),
                     codes) == "");
    CHECK(difference(run("DequantizeLinear", {codes, scale, zero}, attributes), back) == "");
    CHECK(difference(run("DequantizeLinear",
                         {channels_last(codes), constant(scale), constant(zero)}, attributes),
                     back) == "");
  }
}

TEST_CASE("quantization takes int32 and float16, and needs no zero point") {
  const Tensor whole = Tensor::of<std::int32_t>({3}, {-70000, 5, 7});
  const Tensor two = Tensor::scalar(2.0F);
  CHECK(difference(run("QuantizeLinear", {whole, two}), Tensor::of<std::uint8_t>({3}, {0, 2, 4})) ==
        "");
  CHECK(difference(run("QuantizeLinear", {whole, two}, {{"output_dtype", onnx_type_number(s16)}}),
                   Tensor::of<std::int16_t>({3}, {-32768, 2, 4})) == "");
  CHECK(difference(run("DequantizeLinear", {whole, two}),
                   Tensor::of<float>({3}, {-140000, 10, 14})) == "");
  const Tensor bytes = Tensor::of<std::int8_t>({2}, {-3, 4});
  CHECK(difference(run("DequantizeLinear", {bytes, as(f16, two)}),
                   as(f16, Tensor::of<float>({2}, {-6, 8}))) == "");
  CHECK(run("DequantizeLinear", {bytes, as(f16, two)}, {{"output_dtype", 1}}).type() == f32);
}

TEST_CASE("DynamicQuantizeLinear covers the values and zero") {
  for (const Index count : {0, 1, 37, 40'000}) {
    for (const double shift : {-2.0, 0.25, 2.0}) {
      const Tensor x = tensor_of(
          f32, {count},
          [&, v = numbers(random_tensor({count}))](std::size_t i) { return v[i] + shift; });
      float low = 0;
      float high = 0;
      for (const float value : x.values<float>()) {
        low = std::min(low, value);
        high = std::max(high, value);
      }
      const float scale = count == 0 ? 1 : (high - low) / 255;
      const float zero = std::rint(-low / scale);
      const auto got = run_node(linked_operators(),
                                {.op = "DynamicQuantizeLinear", .arguments = {x}, .outputs = 3});
      CHECK(difference(got[0], tensor_of(u8, {count}, [&](std::size_t i) {
                         return std::rint(x.values<float>()[i] / scale) + zero;
                       })) == "");
      CHECK(difference(got[1], Tensor::scalar(scale)) == "");
      CHECK(difference(got[2], filled(u8, zero)) == "");
    }
  }
}

TEST_CASE("ConvInteger and QLinearConv are exact on every path") {
  struct Case {
    Shape image;
    Shape weights;
    Attributes attributes{};
  };
  const Attribute same = {"auto_pad", "SAME_UPPER"};
  const std::vector<Case> cases = {
      {{2, 24, 5, 7}, {24, 24, 1, 1}},
      {{1, 3, 11, 13}, {10, 3, 3, 3}, {same, {"strides", Ints{2, 2}}}},
      {{1, 1, 6, 9}, {9, 1, 5, 5}, {same}},
      {{1, 40, 21}, {17, 40, 5}, {{"pads", Ints{2, 1}}, {"strides", Ints{2}}}},
      {{2, 12, 6, 6},
       {9, 4, 2, 3},
       {{"group", 3}, {"dilations", Ints{2, 1}}, {"pads", Ints{0, 1, 2, 1}}}},
      {{1, 2, 3, 4, 5}, {3, 2, 2, 2, 2}, {same}},
      {{2, 34, 11, 10}, {19, 34, 3, 3}, {same}},                        // Winograd
      {{1, 32, 14, 15}, {32, 32, 3, 3}, {{"pads", Ints{0, 2, 0, 0}}}},  // Winograd
      {{2, 24, 9, 11}, {24, 1, 3, 3}, {same, {"group", 24}}},
      {{1, 19, 40, 37}, {19, 1, 5, 5}, {same, {"group", 19}, {"strides", Ints{2, 2}}}},
      {{1, 3, 7, 300}, {6, 1, 2, 4}, {same, {"group", 3}, {"strides", Ints{1, 3}}}},
      {{1, 17, 9, 9},
       {17, 1, 3, 3},
       {{"pads", Ints{5, 5, 5, 5}}, {"group", 17}, {"dilations", Ints{2, 3}}}},
      {{1, 8, 3, 4, 5}, {8, 1, 2, 3, 1}, {same, {"group", 8}}},
      {{1, 200, 70}, {200, 1, 31}, {same, {"group", 200}}},
      // Deep sums, whose rounds are whole rows of the kernel, whole taps, and pieces of a tap.
      {{1, 130, 8, 4}, {5, 130, 7, 3}, {same}},
      {{1, 700, 3, 6}, {5, 700, 2, 5}, {same}},
      {{1, 700, 3, 6}, {5, 700, 2, 5}},
      {{1, 4400, 2, 3}, {4, 2200, 1, 2}, {{"group", 2}}},
      {{1, 4300, 3, 3}, {3, 4300, 1, 1}},
      {{1, 1, 5000}, {2, 1, 4500}, {{"strides", Ints{100}}}},
      // Depthwise, with windows that take several rounds and taps that lie far apart.
      {{1, 19, 1400}, {19, 1, 1301}, {{"group", 19}, {"pads", Ints{50, 3}}, {"strides", Ints{9}}}},
      {{1, 3, 40, 44}, {3, 1, 37, 39}, {{"group", 3}, {"pads", Ints{4, 0, 1, 3}}}},
      {{1, 18, 2200}, {18, 1, 3}, {{"group", 18}, {"dilations", Ints{1050}}, {"pads", Ints{9, 0}}}},
      {{0, 4, 3, 3}, {2, 4, 1, 1}}};
  struct Form {
    DataType x;
    DataType w;
    bool is_symmetric;
    bool is_constant;
  };
  for (const Form form : {Form{u8, s8, true, true}, Form{s8, s8, true, true},
                          Form{u8, u8, false, true}, Form{s8, u8, false, false}}) {
    const auto given = [&](const Tensor& value) {
      return form.is_constant ? constant(value) : Argument(value);
    };
    for (const Case& c : cases) {
      CAPTURE(to_string(c.image), to_string(form.x), to_string(form.w));
      const Index rank = c.image.rank();
      const Shape outputs = {c.weights[0]};
      const Tensor x = random_tensor(c.image, 1, form.x);
      const Tensor w = random_tensor(c.weights, 2, form.w);
      const Tensor x_zero = filled(form.x, 101);
      const Tensor w_zero =
          form.is_symmetric ? filled(form.w, 0) : random_tensor(outputs, 3, form.w);
      const Tensor sums =
          exactly("Conv", {real(x, one, x_zero), real(w, one, along_channels(w_zero, rank + 1))},
                  c.attributes);
      CHECK(difference(run("ConvInteger", {x, given(w), x_zero, given(w_zero)}, c.attributes),
                       as(s32, sums)) == "");

      const Tensor bias = random_tensor(outputs, 4, s32);
      const Tensor w_scale = scales(outputs, -8);
      const Tensor y_zero = filled(form.x, 31);
      const Tensor y = exactly("Mul", {exactly("Add", {sums, along_channels(bias, rank)}),
                                       along_channels(w_scale, rank)});
      const Tensor got =
          run("QLinearConv",
              {channels_last(x), given(filled(f32, 0.5)), given(x_zero), given(w), given(w_scale),
               given(w_zero), given(one), given(y_zero), given(bias)},
              c.attributes);
      CHECK(difference(got, rounded(y, filled(f32, 2), y_zero)) == "");
    }
  }
}

TEST_CASE("a 3x3 convolution is exact at the extremes, on either side of Winograd's limit") {
  for (const Index channels : {114, 116}) {
    const Tensor got = run("ConvInteger", {filled(u8, 255, {1, channels, 14, 14}),
                                           constant(filled(s8, -128, {16, channels, 3, 3}))});
    CHECK(difference(got, filled(s32, -255.0 * 128 * 9 * static_cast<double>(channels),
                                 {1, 16, 12, 12})) == "");
  }
}

TEST_CASE("8-bit matrix products, with parameters for each row and column") {
  struct Case {
    Shape a;
    Shape b;
    Shape a_parameters{};
    Shape b_parameters{};
  };
  const DataType a_type = GENERATE(u8, s8);
  const DataType b_type = GENERATE(u8, s8);
  for (const Case& c : std::vector<Case>{{{13, 37}, {37, 41}, {}, {41}},
                                         {{2, 3, 5, 8}, {8, 3}, {1}, {1}},
                                         {{2, 1, 4, 9}, {3, 9, 17}, {}, {3, 1, 17}},
                                         {{5, 7}, {7, 5}, {5}, {5}},
                                         {{2, 3, 7}, {7, 4}, {2, 3, 1}},
                                         {{6}, {2, 6, 3}},
                                         {{2, 6}, {6}},
                                         {{2, 3, 4200}, {2, 4200, 5}, {2, 3, 1}, {2, 1, 5}},
                                         {{3, 0}, {0, 2}}}) {
    CAPTURE(to_string(c.a), to_string(a_type), to_string(b_type));
    const Tensor a = random_tensor(c.a, 1, a_type);
    const Tensor b = random_tensor(c.b, 2, b_type);
    const Tensor a_scale = scales(c.a_parameters, -3);
    const Tensor b_scale = scales(c.b_parameters, -4);
    const Tensor a_zero = random_tensor(c.a_parameters, 3, a_type);
    const Tensor b_zero = random_tensor(c.b_parameters, 4, b_type);
    const auto by_row = [](const Tensor& t) {
      return t.shape().rank() == 1 ? along_channels(t, 3) : t;
    };
    const Tensor sums = exactly("MatMul", {real(a, one, by_row(a_zero)), real(b, one, b_zero)});
    const Tensor y =
        exactly("MatMul", {real(a, by_row(a_scale), by_row(a_zero)), real(b, b_scale, b_zero)});
    const Tensor y_zero = filled(a_type, 7);
    CHECK(difference(run("MatMulInteger", {a, b, a_zero, b_zero}), as(s32, sums)) == "");
    CHECK(difference(run("QLinearMatMul", {a, a_scale, a_zero, constant(b), constant(b_scale),
                                           constant(b_zero), one, y_zero}),
                     rounded(y, one, y_zero)) == "");
    CHECK(difference(run("com.microsoft.MatMulIntegerToFloat",
                         {a, constant(b), a_scale, b_scale, a_zero, b_zero, one}),
                     as(f32, exactly("Add", {y, one}))) == "");
  }
}

TEST_CASE("QGemm and DynamicQuantizeMatMul") {
  const Tensor a = random_tensor({9, 4}, 1, u8);
  const Tensor b = random_tensor({5, 9}, 2, s8);
  const Tensor a_zero = filled(u8, 90);
  const Tensor b_zero = filled(s8, 0);
  const Tensor b_scale = scales({5}, -6);
  for (const Shape& shape : {Shape{5}, Shape{}, Shape{4, 1}, Shape{4, 5}}) {
    const Tensor c = random_tensor(shape, 3, s32);
    Attributes attributes = {{"transA", 1}, {"transB", 1}};
    const Tensor sums = exactly("Gemm", {real(a, one, a_zero), b, c}, attributes);
    const Tensor y = as(f32, exactly("Mul", {sums, scales({5}, -7)}));
    attributes.set("alpha", 0.5F);
    CHECK(difference(run("com.microsoft.QGemm", {a, one, a_zero, constant(b), b_scale, b_zero, c},
                         attributes),
                     y) == "");
    CHECK(difference(run("com.microsoft.QGemm",
                         {a, one, a_zero, b, b_scale, b_zero, c, one, a_zero}, attributes),
                     rounded(y, one, a_zero)) == "");
  }

  const Tensor x = random_tensor({2, 3, 5});
  const Tensor bias = random_tensor({9});
  const auto q =
      run_node(linked_operators(), {.op = "DynamicQuantizeLinear", .arguments = {x}, .outputs = 3});
  const Tensor y = exactly("MatMul", {real(q[0], q[1], q[2]), real(b, scales({9}, -6), b_zero)});
  CHECK(difference(
            run("com.microsoft.DynamicQuantizeMatMul", {x, constant(b), scales({9}, -6), {}, bias}),
            as(f32, exactly("Add", {y, bias})), 1e-5) == "");
}

TEST_CASE("operators from bytes to bytes") {
  const DataType type = GENERATE(u8, s8);
  const Tensor x_scale = filled(f32, 0.0625);
  const Tensor y_scale = filled(f32, 0.125);
  const Tensor x_zero = filled(type, 100);
  const Tensor y_zero = filled(type, 3);
  const auto expect = [&](const Tensor& got, const Tensor& reals) {
    CHECK(difference(got, rounded(reals, y_scale, y_zero)) == "");
  };
  for (const Index channels : {1, 3, 8, 21, 70}) {
    CAPTURE(to_string(type), channels);
    const Tensor x = random_tensor({2, channels, 8, 4}, 1, type);
    const Tensor reals = real(x, x_scale, x_zero);
    const auto unary = [&](const std::string& op, const Attributes& attributes) {
      CAPTURE(op);
      expect(run("com.microsoft.QLinear" + op, {channels_last(x), x_scale, x_zero, y_scale, y_zero},
                 attributes),
             run(op, {reals}, attributes));
    };
    unary("Sigmoid", {});
    unary("LeakyRelu", {{"alpha", 0.25F}});
    unary("GlobalAveragePool", {});
    unary("AveragePool", {{"kernel_shape", Ints{2, 2}}, {"pads", Ints{1, 1, 0, 1}}});
    unary("AveragePool", {{"kernel_shape", Ints{4, 2}},
                          {"pads", Ints{1, 1, 1, 1}},
                          {"strides", Ints{2, 1}},
                          {"count_include_pad", 1}});
    const Attributes window = {{"kernel_shape", Ints{3, 2}},
                               {"pads", Ints{1, 1, 1, 1}},
                               {"dilations", Ints{1, 2}},
                               {"strides", Ints{2, 1}}};
    CHECK(difference(run("MaxPool", {x}, window), as(type, exactly("MaxPool", {x}, window))) == "");

    const Tensor last = Operand(x).transposed({0, 2, 3, 1}).value();
    expect(run("com.microsoft.QLinearGlobalAveragePool", {last, x_scale, x_zero, y_scale, y_zero},
               {{"channels_last", 1}}),
           run("GlobalAveragePool", {reals}).reshaped({2, 1, 1, channels}));

    for (const Shape& shape : {x.shape(), Shape{channels, 1, 1}, Shape{4}, Shape{}}) {
      const Tensor b = random_tensor(shape, 2, type);
      for (const char* op : {"Add", "Mul"}) {
        const std::string name = detail::cat("com.microsoft.QLinear", op);
        const Tensor y = run(op, {reals, real(b, y_scale, y_zero)});
        expect(run(name, {channels_last(x), x_scale, x_zero, b, y_scale, y_zero, y_scale, y_zero}),
               y);
        expect(run(name, {b, y_scale, y_zero, x, x_scale, x_zero, y_scale, y_zero}), y);
      }
    }
    for (const Index axis : {1, -1}) {
      expect(run("com.microsoft.QLinearConcat",
                 {constant(y_scale), constant(y_zero), channels_last(x), x_scale, x_zero, x,
                  constant(y_scale), constant(y_zero)},
                 {{"axis", axis}}),
             run("Concat", {reals, real(x, y_scale, y_zero)}, {{"axis", axis}}));
    }
  }
  const Tensor large = random_tensor({1, 2, 64, 64}, 1, type);
  expect(run("com.microsoft.QLinearGlobalAveragePool", {large, x_scale, x_zero, y_scale, y_zero}),
         run("GlobalAveragePool", {real(large, x_scale, x_zero)}));
  const Attributes wide = {{"kernel_shape", Ints{32, 32}}, {"strides", Ints{7, 9}}};
  expect(run("com.microsoft.QLinearAveragePool", {large, x_scale, x_zero, y_scale, y_zero}, wide),
         run("AveragePool", {real(large, x_scale, x_zero)}, wide));
  const Tensor peaks = tensor_of(type, large.shape(), [](std::size_t i) {
    return static_cast<double>(i * 37 % 4099) / 16 - 100;
  });
  CHECK(difference(run("MaxPool", {peaks}, wide), as(type, exactly("MaxPool", {peaks}, wide))) ==
        "");
}

TEST_CASE("wrong quantized nodes are refused with the cause") {
  const Tensor x(u8, {1, 2, 3, 3});
  const Tensor w(s8, {4, 2, 1, 1});
  const Tensor zero(u8, {});
  const Tensor three(f32, {3});
  const auto refusal = [](const std::string& op, const std::vector<Argument>& arguments,
                          const std::string& cause, const Attributes& attributes = {}) {
    std::string message;
    try {
      run(op, arguments, attributes);
    } catch (const std::exception& error) {
      message = error.what();
    }
    CAPTURE(op, cause, message);
    CHECK(message.find(cause) != std::string::npos);
  };
  refusal("DequantizeLinear", {x, three}, "axis 1 of [1,2,3,3] needs [2]");
  refusal("DequantizeLinear", {x, three}, "need [1,1,3,3]", {{"block_size", 2}});
  refusal("DequantizeLinear", {x, one, Tensor(s8, {})}, "zero point of x is int8");
  refusal("DequantizeLinear", {three, one}, "not float32");
  refusal("QuantizeLinear", {three, three, zero}, "the zero point is []", {{"axis", 0}});
  refusal("QuantizeLinear", {three, one, Tensor(s32, {})}, "y must be");
  refusal("DynamicQuantizeLinear", {x}, "needs float32");
  refusal("ConvInteger", {x, Tensor(s8, {4, 3, 1, 1})}, "expect 3 input channels");
  refusal("ConvInteger", {x, Tensor(f32, w.shape())}, "w must be int8 or uint8");
  refusal("ConvInteger", {x, w, Tensor(u8, {2})}, "one zero point");
  refusal("ConvInteger", {x, w, zero, Tensor(s8, {3})}, "scalars or [4]");
  refusal("QLinearConv", {x, one, zero, w, one, Tensor(s8, {}), one, zero, Tensor(s32, {3})},
          "bias must be [4]");
  refusal("MatMulInteger", {x, w}, "cannot multiply");
  refusal("MatMulInteger", {x, x, Tensor(u8, {2})}, "each row");
  refusal("com.microsoft.QLinearAdd", {x, one, zero}, "B and its scale");
  refusal("com.microsoft.QLinearConcat", {one, zero, x, one, zero, Tensor(u8, {2}), one, zero},
          "cannot join", {{"axis", 0}});
}

}  // namespace weft::test
