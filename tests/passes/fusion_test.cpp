// The passes that make one step of several nodes: each fires where it should, and changes no
// result.
#include <set>

#include "support/catch.hpp"
#include "support/graph_text.hpp"
#include "support/graphs.hpp"
#include "support/looks.hpp"
#include "weft/linked_operators.hpp"
#include "weft/lowering/product/halves.hpp"

namespace weft::test {
namespace {

/// The kernels of a graph but for copies, in alphabetical order. Checks its results against those
/// without the optimizations `left_out`. Constants of more than 8 elements become random.
std::string fused_kernels(const std::string& text, const Strings& left_out, double tolerance = 0,
                          Arithmetic arithmetic = Arithmetic::f32) {
  const ForcedSlowdown reference_core(1);
  Graph graph = GraphText::parse(text);
  unsigned seed = 0;
  for (auto& [name, value] : graph.constants) {
    if (value.shape().elements() > 8) value = random_tensor(value.shape(), ++seed, value.type());
  }
  std::vector<Tensor> inputs;
  std::vector<Shape> shapes;
  for (const ValueInfo& input : graph.inputs) {
    inputs.push_back(random_tensor(*input.shape, ++seed, *input.type));
    shapes.push_back(*input.shape);
  }
  const Model fused = make_model(graph, linked_operators(), {.arithmetic = arithmetic});
  const std::vector<Tensor> got = run_model(fused, inputs);
  const std::vector<Tensor> expected =
      run_model(make_model(graph, linked_operators(), {.disabled = left_out}), inputs);
  for (std::size_t i = 0; i < got.size(); ++i)
    CHECK(difference(got[i], expected[i], tolerance) == "");

  std::set<std::string> kernels;
  for (const PlanInfo::Step& step : fused.prepare(shapes).steps) {
    if (step.kernel != "copy" && !step.kernel.starts_with("winograd ")) kernels.insert(step.kernel);
    if (step.kernel.starts_with("winograd ")) kernels.insert("winograd");
  }
  std::string list;
  for (const std::string& kernel : kernels) list += (list.empty() ? "" : ", ") + kernel;
  return list;
}

const std::string coded =
    "let s #f32[]=0.0625 ; let t #f32[]=32 ; let z #u8[]=101 ; let ws #f32[]=0.5 ; let wz #s8[]=0 "
    "; ";

TEST_CASE("a PRelu, a scale, a shift and an addend after the activation go into any convolution") {
  const auto [convolution, kernel] = GENERATE(
      table<std::string, std::string>({{"#f32[32,32,1,1]", "pointwise f32"},
                                       {"#f32[32,1,3,3] group=32 pads=[1,1,1,1]", "depthwise f32"},
                                       {"#f32[32,32,3,3] pads=[1,1,1,1]", "winograd"},
                                       {"#f32[32,32,1,5] pads=[0,2,0,2]", "winograd"}}));
  const std::string start = "in x f32[2,32,23,26] ; Conv x " + convolution + " > c ; ";
  const std::string tail =
      "Tanh c > a ; PRelu a #f32[32,1,1] > p ; Mul p #f32[1]=3 > m ; Sub m #f32[]=2 > b ; ";
  CHECK(fused_kernels(start + tail + "Add x b", {"fuse_epilogues"}, 1e-5) == kernel);
  CHECK(fused_kernels(start + "Add c x", {"fuse_epilogues"}, 1e-5) == kernel);
  CHECK(fused_kernels(start + tail + "Add b f32[26]", {"fuse_epilogues"}, 1e-5).size() >
        kernel.size());
}

TEST_CASE(
    "a depthwise convolution runs within the pointwise one after it, if its result is large") {
  const std::string window =
      GENERATE("pads=[1,1,1,1]", "pads=[2,2,2,2] dilations=[2,2]", "pads=[1,0,0,1] strides=[2,2]");
  const auto floats = [&](const char* image) {
    return fused_kernels(detail::cat("Conv ", image, " #f32[20,1,3,3] group=20 ", window,
                                     " > d ; HardSwish d > a ; Conv a #f32[9,20,1,1] > p ; Relu p"),
                         {"fuse_separable"});
  };
  CHECK(floats("f32[2,20,60,470]") == "separable f32");
  CHECK(floats("f32[3,20,700,27]") == "separable f32");
  CHECK(floats("f32[1,20,9,9]") == "depthwise f32, pointwise f32");
  CHECK(fused_kernels(coded + "QLinearConv u8[2,20,240,230] s z #s8[20,1,3,3] ws wz t z group=20 " +
                          window +
                          " > d ; QLinearConv d t z #s8[9,20,1,1] s wz #f32[]=512 z > y ; out y",
                      {"fuse_separable"}) == "separable int8");
}

TEST_CASE("convolutions write their part of a concatenation in place") {
  const std::string parts =
      "in x f32[2,16,12,13] ; Conv x #f32[5,16,1,1] > a ; Conv a #f32[5,1,3,3] group=5 "
      "pads=[1,1,1,1] > b ; ";
  const auto kernels = [&](const char* rest) {
    return fused_kernels(parts + rest, {"concatenate_in_place"});
  };
  CHECK(kernels("Concat b a axis=1") == "depthwise f32, pointwise f32");
  CHECK(kernels("Concat a x b a axis=-3") == "concat, depthwise f32, pointwise f32");
  CHECK(kernels("Concat a b axis=2") == "concat, depthwise f32, pointwise f32");
  CHECK(kernels("Conv #f32[2,4,12,13] #f32[3,4,1,1] > k ; Concat k b axis=1") ==
        "concat, depthwise f32, pointwise f32");
  CHECK(kernels("Concat a b axis=1 > y ; Concat b a axis=1 > z ; out y z a") ==
        "concat, depthwise f32, pointwise f32");
  CHECK(fused_kernels(coded + "in x u8[1,8,5,6] ; QLinearConv x s z #s8[7,8,1,1] ws wz t z > a ; "
                              "QLinearConv x s z #s8[20,8,1,1] ws wz t z > b ; "
                              "com.microsoft.QLinearConcat t z a t z x s z b t z axis=1",
                      {"concatenate_in_place"}) == "pointwise int8, requantize");
}

TEST_CASE("a table, padding, a subtraction and a resize stay in 8 bits") {
  const Strings all = {"sink_dequantization", "tabulate_functions", "fuse_quantized",
                       "fuse_quantized_resize", "fold_padding"};
  const std::string start = coded + "DequantizeLinear u8[1,16,6,7] s z > x ; ";
  CHECK(fused_kernels(start + "Pad x #s64[8]=0,0,1,1,0,0,1,1 > p ; DequantizeLinear #s8[16,1,3,3] "
                              "ws wz > w ; Conv p w group=16 > c ; "
                              "QuantizeLinear c t z > q ; DequantizeLinear q t z > d ; Mul d "
                              "#f32[1,1,1,1]=0.25 > m ; Abs m > r ; QuantizeLinear r t z",
                      all) == "depthwise int8");
  CHECK(fused_kernels(
            start + "DequantizeLinear u8[1,16,1,1] ws z > y ; Sub x y > d ; QuantizeLinear d ws z",
            all) == "subtract int8");
  CHECK(fused_kernels(start + "Resize x _ #f32[4]=1,1,2,2 mode='linear > r ; QuantizeLinear r s z",
                      all) == "resize int8");
  CHECK(fused_kernels(start + "Resize x _ #f32[4]=1,2,2,1 mode='linear > r ; QuantizeLinear r s z",
                      all) == "dequantize, quantize, resize");
}

TEST_CASE("attention that is spelled out becomes one step") {
  const std::string start =
      "in q f32[2,3,9,16] ; in v f32[2,3,11,8] ; Transpose f32[2,3,11,16] perm=[0,1,3,2] > k ; ";
  const auto kernels = [&](const char* rest) {
    return fused_kernels(start + rest, {"recognize_attention"}, 1e-5);
  };
  CHECK(kernels("MatMul q k > s ; Div s #f32[]=4 > d ; Add f32[2,1,1,11] d > m ; Softmax m > p ; "
                "MatMul p v") == "attention");
  CHECK(kernels("Mul q #f32[]=0.5 > a ; Mul k #f32[]=0.5 > b ; MatMul a b > s ; Add s "
                "#f32[2,1,1,1]=0,-inf > m ; Softmax m axis=3 > p ; "
                "IsNaN p > n ; Where n #f32[]=0 p > w ; MatMul w v") == "attention");
  CHECK(kernels("MatMul q k > s ; Where #bool[9,11] #f32[]=-3e38 s > m ; Softmax m > p ; Cast p "
                "to=1 > c ; MatMul c v") == "attention");
  CHECK(kernels("MatMul q k > s ; Cast s to=1 > c ; Where #bool[9,11] c #f32[]=-3e38 > m ; Add m "
                "#f32[2,1,1,11] > b ; Softmax b > p ; MatMul p v") == "attention");
  CHECK(kernels("MatMul q k > s ; Add #f32[3,9,11] s > b ; Where #bool[9,11] b #f32[]=-3e38 > m ; "
                "Softmax m > p ; MatMul p v") == "attention");
  CHECK(kernels("MatMul q k > s ; Softmax s axis=2 > p ; MatMul p v").find("attention") ==
        std::string::npos);
  CHECK(kernels("MatMul q k > s ; Add s f32[4,1,1,1,1] > m ; Softmax m > p ; MatMul p v")
            .find("attention") == std::string::npos);
}

TEST_CASE("products are computed in 16 bits if that is asked for and the CPU can") {
  const Arithmetic arithmetic = GENERATE(Arithmetic::f16, Arithmetic::bf16);
  const bool can = static_cast<bool>(detail::HalfProduct(arithmetic, 64, 64));
  const double tolerance = !can ? 0 : arithmetic == Arithmetic::f16 ? 0.04 : 0.12;
  const auto check = [&](const char* text, const std::string& name) {
    const std::string kernels = fused_kernels(text, {}, tolerance, arithmetic);
    CHECK(kernels == (can ? "convert, " + name + " 16-bit" : name + " f32"));
  };
  check("MatMul f32[2,7,50] #f32[50,29] > m ; Add m #f32[29] > a ; Relu a", "gemm");
  check("in x f32[1,33,6,5] ; Conv x #f32[33,33,1,1] #f32[33] > c ; Add c x", "pointwise");
  check("Conv f32[1,25,6,5] #f32[30,25,1,2] pads=[0,1,0,1]", "indirect");
}

}  // namespace
}  // namespace weft::test
