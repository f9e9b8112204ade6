// The quantization passes: each pattern ends up on the 8-bit kernels, and keeps its result.
#include <set>

#include "support/catch.hpp"
#include "support/graphs.hpp"
#include "weft/graph.hpp"
#include "weft/linked_operators.hpp"

namespace weft::test {
namespace {

using enum DataType;

/// Scales are powers of two, so the float graph is exact too, and both round alike.
class QuantizedNet : public GraphBuilder {
 public:
  QuantizedNet(const Shape& shape, DataType type)
      : GraphBuilder(linked_operators()),
        x(input("x", type, shape, Quantization{0.03125F, 19})),
        data_(random_tensor(shape, 1, type)) {}

  Value bytes(const Value& value, float scale, int zero = 40) {
    return quantize(value, data_.type(), {scale, zero});
  }
  Value number(float value) { return constant(Tensor::scalar(value)); }
  Value ints(std::initializer_list<Index> values) {
    return constant(Tensor::of<Index>({std::ssize(values)}, values));
  }

  Tensor random(const Shape& shape, DataType type) { return random_tensor(shape, ++seed_, type); }

  Value scales(const Shape& shape) {
    Tensor values(f32, shape);
    for (int i = 0; float& value : values.values<float>())
      value = 1.0F / static_cast<float>(256 << (i++ % 3));
    return constant(values);
  }

  /// With a scale for each position along `axis`, and no zero point.
  Value weights(const Shape& shape, Index axis = 0, DataType type = s8) {
    return add("DequantizeLinear", {constant(random(shape, type)), scales({shape[axis]})},
               {{"axis", axis}});
  }

  /// The kernels that compute `y`, but for copies, in alphabetical order. Checks `y` against the
  /// graph as it was written.
  std::string kernels_for(const Value& y, double tolerance = 0) {
    output("y", y);
    const Model fused = make_model(graph(), linked_operators());
    const Model plain = make_model(
        graph(), linked_operators(),
        {.disabled = {"sink_dequantization", "tabulate_functions", "fuse_quantized", "winograd"}});
    CHECK(difference(run_model(fused, {data_})[0], run_model(plain, {data_})[0], tolerance) == "");
    std::set<std::string> kernels;
    for (const PlanInfo::Step& step : fused.prepare({data_.shape()}).steps) {
      if (step.kernel.find("copy") == std::string::npos && step.kernel != "pad")
        kernels.insert(step.kernel);
    }
    std::string text;
    for (const std::string& kernel : kernels) text += (text.empty() ? "" : ", ") + kernel;
    return text;
  }

  Value x;

 private:
  Tensor data_;
  unsigned seed_ = 1;
};

const Attribute same = {"auto_pad", "SAME_UPPER"};

}  // namespace

TEST_CASE("a QDQ network has no float step left") {
  QuantizedNet net({2, 6, 9, 8}, GENERATE(u8, s8));
  const Value first =
      net.add("Conv", {net.x, net.weights({12, 6, 3, 3}), net.weights({12}, 0, s32)}, {same});
  const Value a = net.bytes(net.add("Clip", {first, net.number(-1), net.number(6)}), 0.0625F);
  const Value b = net.bytes(net.add("Conv", {a, net.weights({12, 1, 3, 3})}, {same, {"group", 12}}),
                            0.03125F, 99);
  const Value c = net.bytes(net.add("Relu", {net.add("Add", {a, b})}), 0.0625F);
  const Value d = net.bytes(net.add("Concat", {b, c}, {{"axis", 1}}), 0.125F);
  const Value e = net.bytes(net.add("MaxPool", {d}, {{"kernel_shape", Ints{2, 3}}}), 0.125F);
  const Value f = net.bytes(
      net.add("AveragePool", {e}, {{"kernel_shape", Ints{1, 1}}, {"strides", Ints{2, 3}}}), 0.25F);
  const Value gate = net.bytes(net.add("Conv", {f, net.weights({24, 24, 1, 1})}), 0.125F);
  CHECK(net.kernels_for(net.bytes(net.add("Mul", {f, gate}), 0.5F)) ==
        "add int8, average pool int8, depthwise int8, indirect int8, max pool int8, multiply int8, "
        "pointwise int8, requantize");
}

TEST_CASE("a convolution that no QuantizeLinear follows still multiplies bytes") {
  const Index groups = GENERATE(1, 10);
  QuantizedNet net({1, 10, 7}, u8);
  const Value y = net.add(
      "Conv", {net.x, net.weights({10, 10 / groups, 3}), net.constant(net.random({10}, f32))},
      {{"group", groups}});
  const std::string kernel = groups == 1 ? "indirect int8" : "depthwise int8";
  SECTION("with a clamp") { CHECK(net.kernels_for(net.add("Relu", {y}), 1e-6) == kernel); }
  SECTION("with another activation") {
    CHECK(net.kernels_for(net.add("Tanh", {y}), 1e-5) ==
          (groups == 1 ? kernel : "activation, " + kernel));
  }
}

TEST_CASE("a quantized transposed convolution runs on bytes") {
  const Index stride = GENERATE(1, 2, 3, 4);  // The larger ones bundle their phases.
  const Index groups = GENERATE(1, 2);
  QuantizedNet net({2, 8, 4, 5}, u8);
  const Value y = net.add(
      "ConvTranspose", {net.x, net.weights({8, 5, 3, 3}, 1), net.weights({5 * groups}, 0, s32)},
      {{"strides", Ints{stride, stride}}, {"pads", Ints{1, 0, 0, 1}}, {"group", groups}});
  const std::string kernels = net.kernels_for(net.bytes(net.add("Relu", {y}), 0.03125F));
  CHECK((kernels == "indirect int8" || kernels == "indirect int8, pointwise int8" ||
         kernels == "pointwise int8"));
}

TEST_CASE("quantized products take their bias and activation") {
  QuantizedNet net({5, 20}, GENERATE(u8, s8));
  const Value a =
      net.add("Add", {net.weights({9}, 0, s32),
                      net.add("MatMul", {net.x, net.add("Transpose", {net.weights({9, 20})})})});
  const Value b = net.bytes(net.add("LeakyRelu", {a}, {{"alpha", 0.25F}}), 0.0625F);
  const Value c = net.add("Gemm", {b, net.weights({7, 9}), net.weights({7}, 0, s32)},
                          {{"transB", 1}, {"alpha", 0.5F}});
  CHECK(net.kernels_for(c) == "gemm int8");
}

TEST_CASE("weights whose scales run along the depth are multiplied as floats") {
  QuantizedNet net({5, 8}, u8);
  CHECK(net.kernels_for(net.add("MatMul", {net.x, net.weights({8, 8}, 0)})).find("int8") ==
        std::string::npos);
}

TEST_CASE("any chain of element-wise functions of one tensor is one table") {
  QuantizedNet net({3, 100}, GENERATE(u8, s8));
  const Value gate = net.bytes(net.add("HardSigmoid", {net.x}, {{"alpha", 0.25F}}), 0.0078125F, 0);
  const Value y = net.add("Sub", {net.add("Mul", {net.x, gate}), net.number(0.5F)});
  CHECK(net.kernels_for(net.bytes(y, 0.03125F)) == "look up");
}

TEST_CASE("a change of scale after a table goes into the table") {
  QuantizedNet net({3, 100}, GENERATE(u8, s8));
  const Value y = net.bytes(net.add("Sigmoid", {net.x}), 0.0078125F, 0);
  CHECK(net.kernels_for(net.bytes(y, 0.03125F)) == "look up");
}

TEST_CASE("data moves as bytes") {
  QuantizedNet net({1, 4, 3, 5}, GENERATE(u8, s8));
  Value y = net.add("Pad", {net.x, net.ints({0, 0, 1, 0, 0, 0, 0, 1})});
  y = net.add("DepthToSpace", {y}, {{"blocksize", 2}});
  y = net.add("Split", {y}, {{"axis", 2}, {"num_outputs", 2}}, 2)[1];
  SECTION("and keeps its scale") { CHECK(net.kernels_for(net.bytes(y, 0.03125F, 19)).empty()); }
  SECTION("and changes it") { CHECK(net.kernels_for(net.bytes(y, 0.0625F)) == "requantize"); }
  SECTION("and is dequantized last") { CHECK(net.kernels_for(y) == "dequantize"); }
}

TEST_CASE("what follows a dynamically quantized product goes into its kernel") {
  const bool is_conv = GENERATE(false, true);
  const Shape vector = is_conv ? Shape{1, 7, 1} : Shape{7};
  QuantizedNet net({2, 6, 6}, u8);
  const std::vector<Value> q = net.add("DynamicQuantizeLinear", {net.x}, {}, 3);
  const Value weights = net.constant(net.random(is_conv ? Shape{7, 6, 1} : Shape{6, 7}, s8));
  Value y =
      net.add("Cast", {net.add(is_conv ? "ConvInteger" : "MatMulInteger", {q[0], weights, q[2]})},
              {{"to", 1}});
  y = net.add("Mul",
              {y, net.add("Mul", {q[1], net.scales(GENERATE(false, true) ? vector : Shape{})})});
  y = net.add("Relu", {net.add("Add", {y, net.constant(net.random(vector, f32))})});
  CHECK(net.kernels_for(y, 1e-5) ==
        detail::cat("dequantize, ", is_conv ? "pointwise" : "gemm", " int8, quantize, range"));
}

}  // namespace weft::test
