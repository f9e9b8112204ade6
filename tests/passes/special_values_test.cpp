// NaN and infinity come out of fused steps and vector kernels as they do out of plain arithmetic:
// the same graph in float64, without passes.
#include <limits>

#include "support/catch.hpp"
#include "support/text_models.hpp"
#include "weft/plan/registry.hpp"

namespace weft::test {
namespace {

Tensor as_doubles(const Tensor& floats) {
  return run_node(linked_operators(),
                  {"Cast", {floats}, {{"to", onnx_type_number(DataType::f64)}}})[0];
}

void check_special_values(const std::string& text) {
  CAPTURE(text);
  std::string wide = text;
  for (std::size_t at = 0; (at = wide.find("f32", at)) != std::string::npos;)
    wide.replace(at, 3, "f64");
  ModelOptions plain;
  for (const Pass& pass : linked_operators().passes()) plain.disabled.push_back(pass.name);
  const Model reference = text_model(wide, plain);
  const Model model = text_model(text, {.disabled = {"winograd"}});

  using Limits = std::numeric_limits<float>;
  for (const float special : {Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity()}) {
    std::vector<Tensor> inputs = random_inputs(model);
    const std::span<float> values = inputs[0].values<float>();
    values[0] = values[values.size() / 2 + 3] = values.back() = special;
    std::vector<Tensor> wide_inputs;
    for (const Tensor& input : inputs) wide_inputs.push_back(as_doubles(input));
    CAPTURE(special);
    CHECK(difference(as_doubles(run_model(model, inputs)[0]), run_model(reference, wide_inputs)[0],
                     1e-4) == "");
  }
}

TEST_CASE("NaN and infinity pass through activations, alone and fused") {
  for (const char* tail : {
           "Relu y",
           "LeakyRelu y",
           "Elu y",
           "Sigmoid y",
           "Tanh y",
           "HardSigmoid y",
           "HardSwish y",
           "Gelu y",
           "Gelu y approximate='tanh",
           "Clip y #f32[]=0 #f32[]=6",
           "Mul y #f32[]=0",
           "Div y #f32[]=0",
           "Mul y #f32[]=-2 > m ; Add m #f32[]",
           "Sigmoid y > s ; Mul y s",
           "Div y #f32[]=1.4142135 > d ; Erf d > e ; Add e #f32[]=1 > a ; Mul y a > m ; "
           "Mul m #f32[]=0.5",
       }) {
    for (const char* head : {
             "Identity f32[3,19]",
             "MatMul f32[7,9] #f32[9,19]",
             "MatMul f32[7,100] f32[100,96]",
             "Conv f32[1,3,7,7] #f32[9,3,3,3] pads=[1,1,1,1]",
             "Conv f32[1,9,7,7] #f32[9,1,3,3] pads=[1,1,1,1] group=9",
             "ConvTranspose f32[1,3,9] #f32[3,5,3] strides=[2]",
         }) {
      check_special_values(detail::cat(head, " > y ; ", tail));
    }
  }
}

TEST_CASE("NaN and infinity pass through functions, pools, reductions and normalizations") {
  for (const char* op : {"Exp",           "Log",
                         "Sqrt",          "Erf",
                         "Sin",           "Cos",
                         "Floor",         "Round",
                         "Sign",          "Reciprocal",
                         "Softplus",      "Softsign",
                         "Mish",          "Selu",
                         "Celu",          "Softmax",
                         "LogSoftmax",    "LpNormalization",
                         "GlobalMaxPool", "GlobalAveragePool"}) {
    check_special_values(detail::cat(op, " f32[2,5,19]"));
  }
  for (const char* op :
       {"ReduceSum", "ReduceMax", "ReduceMin", "ReduceProd", "ReduceL2", "ReduceLogSumExp"}) {
    check_special_values(detail::cat(op, " f32[2,5,19] #s64[1]=1"));
    check_special_values(detail::cat(op, " f32[2,5,19] #s64[1]=2"));
  }
  for (const char* text : {
           "Max f32[3,19] f32[19]",
           "in x f32[3,19] ; Min f32[19] x",
           "PRelu f32[3,19] #f32[19]",
           "Softmax f32[2,5,19] axis=1",
           "MaxPool f32[1,9,7,7] kernel_shape=[3,3] pads=[1,1,1,1]",
           "AveragePool f32[1,9,7,7] kernel_shape=[3,3] pads=[1,1,1,1]",
           "LayerNormalization f32[5,19] #f32[19] #f32[19]",
           "RMSNormalization f32[5,19] #f32[19]",
           "InstanceNormalization f32[1,5,19] #f32[5] #f32[5]",
           "Gemm f32[7,100] f32[100,96] alpha=0.0",
           "Conv f32[1,3,7] #f32[9,3,3] > c ; BatchNormalization c #f32[9]=0,-1,2 #f32[9] #f32[9] "
           "#f32[9]",
           "in x f32[5,19] ; ReduceMean x #s64[1]=-1 > m ; Sub x m > d ; Mul d d > p ; "
           "ReduceMean p #s64[1]=-1 > v ; Add v #f32[] > e ; Sqrt e > r ; Div d r",
       }) {
    check_special_values(text);
  }
}

}  // namespace
TEST_CASE("a spelled-out atan2 has PyTorch's values on the real axis") {
  const Model model = text_model(
      "in y f32[4] ; in x f32[4] ; let pi #f32[]=3.1415927 ; let zero #f32[]=0 ; Div y x > q ; "
      "Atan q > a ; Add a pi > up ; Sub a pi > down ; Greater y zero > above ; Less x zero > left "
      "; "
      "Where above up down > turned ; Where left turned a");
  const Tensor y = Tensor::of<float>({4}, {0, 0, -0.0F, -1});
  const Tensor x = Tensor::of<float>({4}, {0, -2, -2, -1});
  constexpr float pi = 3.1415927F;
  CHECK(difference(run_model(model, {y, x})[0], Tensor::of<float>({4}, {0, pi, pi, -0.75F * pi}),
                   1e-6) == "");
}

}  // namespace weft::test
