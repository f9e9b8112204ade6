// The operators of quantized models, and the passes that put such models on the 8-bit kernels.
#pragma once

#include "weft/lowering/quantized/conv.hpp"
#include "weft/lowering/quantized/elementwise.hpp"
#include "weft/lowering/quantized/matmul.hpp"
#include "weft/lowering/quantized/pooling.hpp"
#include "weft/lowering/quantized/quantize.hpp"
#include "weft/passes/quantized/fuse.hpp"
#include "weft/passes/quantized/sink.hpp"
#include "weft/passes/quantized/tabulate.hpp"
#include "weft/plan/registry.hpp"

namespace weft {

/// Adds the operators that quantize, dequantize and compute on 8-bit tensors, and the passes
/// "sink_dequantization", "tabulate_functions" and "fuse_quantized".
inline void add_quantized_operators(OperatorRegistry& registry) {
  using detail::IntegerConv;
  using detail::IntegerMatMul;
  using detail::ProductInputs;
  constexpr auto matmul = detail::ProductForm::matmul;
  constexpr auto gemm = detail::ProductForm::gemm;
  constexpr ProductInputs integer{.a_zero = 2, .b = 1, .b_zero = 3};
  constexpr ProductInputs linear{.a_scale = 1,
                                 .a_zero = 2,
                                 .b = 3,
                                 .b_scale = 4,
                                 .b_zero = 5,
                                 .bias = 8,
                                 .y_scale = 6,
                                 .y_zero = 7};

  const char* const types = "No 2-bit, 4-bit or float8 types.";
  registry.add<detail::QuantizeLinear>("QuantizeLinear", {.inputs = {2, 3}, .note = types});
  registry.add<detail::DequantizeLinear>(
      "DequantizeLinear",
      {.inputs = {2, 3}, .half = HalfRule::convert, .folds_after_passes = true, .note = types});
  registry.add<detail::DynamicQuantizeLinear>("DynamicQuantizeLinear", {.outputs = {1, 3}});
  registry.add<IntegerConv>("QLinearConv", {.inputs = {8, 9}}, linear);
  registry.add<IntegerConv>("ConvInteger", {.inputs = {2, 4}}, integer);
  registry.add<IntegerMatMul>("QLinearMatMul",
                              {.inputs = {8}, .note = "One scale and zero point for the output."},
                              matmul, linear);
  registry.add<IntegerMatMul>("MatMulInteger", {.inputs = {2, 4}}, matmul, integer);

  registry.add<detail::QLinearBinary>("com.microsoft.QLinearAdd", {.inputs = {2, 8}}, false);
  registry.add<detail::QLinearBinary>("com.microsoft.QLinearMul", {.inputs = {2, 8}}, true);
  registry.add<detail::QLinearConcat>("com.microsoft.QLinearConcat", {.inputs = {5, Arity::any}});
  registry.add<detail::QLinearActivation>("com.microsoft.QLinearSigmoid", {.inputs = {2, 5}},
                                          Activation::sigmoid());
  registry.add<detail::QLinearActivation>("com.microsoft.QLinearLeakyRelu", {.inputs = {2, 5}},
                                          Activation::leaky_relu());
  registry.add<detail::QLinearAveragePool>("com.microsoft.QLinearAveragePool", {.inputs = {2, 5}},
                                           false);
  registry.add<detail::QLinearAveragePool>("com.microsoft.QLinearGlobalAveragePool",
                                           {.inputs = {2, 5}}, true);
  ProductInputs bias_first = linear;  // QGemm has its bias before the inputs for the output.
  bias_first.bias = 6;
  bias_first.y_scale = 7;
  bias_first.y_zero = 8;
  registry.add<IntegerMatMul>("com.microsoft.QGemm", {.inputs = {6, 9}}, gemm, bias_first);
  registry.add<IntegerMatMul>(
      "com.microsoft.DynamicQuantizeMatMul", {.inputs = {3, 5}}, matmul,
      ProductInputs{.b = 1, .b_scale = 2, .b_zero = 3, .bias = 4, .quantizes_a = true});
  registry.add<IntegerMatMul>(
      "com.microsoft.MatMulIntegerToFloat", {.inputs = {4, 7}}, matmul,
      ProductInputs{.a_scale = 2, .a_zero = 4, .b = 1, .b_scale = 3, .b_zero = 5, .bias = 6});

  registry.add<IntegerConv>("weft.QuantizedConv", {.inputs = {1, 9}}, linear);
  registry.add<IntegerConv>("weft.QuantizedConvTranspose", {.inputs = {1, 9}}, linear,
                            /*is_transposed=*/true);
  registry.add<IntegerMatMul>("weft.QuantizedMatMul", {.inputs = {1, 9}}, matmul, linear);
  registry.add<IntegerMatMul>("weft.QuantizedGemm", {.inputs = {1, 9}}, gemm, linear);
  registry.add<detail::Requantize>("weft.Requantize", {.inputs = {5}});
  registry.add<detail::LookUp>("weft.LookUp", {.inputs = {2}});

  registry.add_pass({"sink_dequantization", 0, detail::NodePass{detail::sink_dequantization}});
  registry.add_pass({"tabulate_functions", 0, detail::NodePass{detail::Tabulator()}});
  registry.add_pass({"fuse_quantized", 0, detail::NodePass{detail::fuse_quantized}});
}

}  // namespace weft
