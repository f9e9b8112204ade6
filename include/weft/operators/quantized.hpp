// The operators of quantized models, and the passes that put such models on the 8-bit kernels.
#pragma once

#include "weft/lowering/quantized/by_reals.hpp"
#include "weft/lowering/quantized/conv.hpp"
#include "weft/lowering/quantized/elementwise.hpp"
#include "weft/lowering/quantized/matmul.hpp"
#include "weft/lowering/quantized/pooling.hpp"
#include "weft/lowering/quantized/quantize.hpp"
#include "weft/passes/link_convolutions.hpp"
#include "weft/passes/quantized/epilogues.hpp"
#include "weft/passes/quantized/fuse.hpp"
#include "weft/passes/quantized/sink.hpp"
#include "weft/passes/quantized/tabulate.hpp"
#include "weft/plan/registry.hpp"

namespace weft {
namespace detail {

inline void add_quantized_passes(OperatorRegistry& registry) {
  registry.add_pass({"sink_dequantization", 0, NodePass{sink_dequantization}});
  registry.add_pass({"tabulate_functions", 0, NodePass{Tabulator()}});
  registry.add_pass({"fuse_quantized", 0, NodePass{fuse_quantized}});
  registry.add_pass({"fuse_quantized_epilogues", 30, NodePass{fuse_quantized_epilogues}});
  add_linking_passes(registry);
}

}  // namespace detail

/// Adds the operators that quantize, dequantize and compute on 8-bit tensors, and the passes
/// "sink_dequantization", "tabulate_functions", "fuse_quantized", "fuse_quantized_epilogues",
/// "fuse_separable" and "concatenate_in_place".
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

  const auto takes = [](Arity inputs, const char* attributes = "") {
    return OperatorTraits{.inputs = inputs, .attributes = attributes};
  };
  // `saturate` concerns only float8 results, which are refused by their type.
  registry.add<detail::QuantizeLinear>(
      "QuantizeLinear", {.inputs = {2, 3},
                         .note = "To 8-bit and 16-bit integers.",
                         .attributes = "axis block_size output_dtype precision saturate"});
  registry.add<detail::DequantizeLinear>(
      "DequantizeLinear", {.inputs = {2, 3},
                           .half = HalfRule::convert,
                           .folds_after_passes = true,
                           .note = "From 8-bit to 32-bit integers, and from 4-bit constants.",
                           .attributes = "axis block_size output_dtype"});
  registry.add<detail::DynamicQuantizeLinear>("DynamicQuantizeLinear",
                                              {.outputs = {1, 3}, .attributes = ""});
  registry.add<IntegerConv>("QLinearConv", takes({8, 9}, detail::convolution_attributes), linear);
  registry.add<IntegerConv>("ConvInteger", takes({2, 4}, detail::convolution_attributes), integer);
  registry.add<IntegerMatMul>(
      "QLinearMatMul",
      {.inputs = {8}, .note = "One scale and zero point for the output.", .attributes = ""}, matmul,
      linear);
  registry.add<IntegerMatMul>("MatMulInteger", takes({2, 4}), matmul, integer);

  registry.add<detail::QLinearBinary>("com.microsoft.QLinearAdd", takes({2, 8}), "add int8",
                                      &detail::ElementKernels::add);
  registry.add<detail::QLinearBinary>("com.microsoft.QLinearMul", takes({2, 8}), "multiply int8",
                                      &detail::ElementKernels::multiply);
  registry.add<detail::QLinearConcat>("com.microsoft.QLinearConcat",
                                      takes({5, Arity::any}, "axis"));
  registry.add<detail::QLinearActivation>("com.microsoft.QLinearSigmoid", takes({2, 5}),
                                          Activation::sigmoid());
  registry.add<detail::QLinearActivation>("com.microsoft.QLinearLeakyRelu", takes({2, 5}, "alpha"),
                                          Activation::leaky_relu());
  registry.add<detail::FunctionOp>("com.microsoft.QLinearSoftmax", takes({2, 5}, "axis opset"),
                                   detail::quantized_softmax_op);
  registry.add<detail::FunctionOp>("com.microsoft.QLinearWhere", takes({9}),
                                   detail::quantized_where_op);
  registry.add<detail::QLinearAveragePool>(
      "com.microsoft.QLinearAveragePool",
      takes({2, 5},
            "auto_pad ceil_mode channels_last count_include_pad dilations kernel_shape "
            "pads strides"),
      false);
  registry.add<detail::QLinearAveragePool>("com.microsoft.QLinearGlobalAveragePool",
                                           takes({2, 5}, "channels_last"), true);
  ProductInputs bias_first = linear;  // QGemm has its bias before the inputs for the output.
  bias_first.bias = 6;
  bias_first.y_scale = 7;
  bias_first.y_zero = 8;
  registry.add<IntegerMatMul>("com.microsoft.QGemm", takes({6, 9}, "alpha transA transB"), gemm,
                              bias_first);
  registry.add<IntegerMatMul>(
      "com.microsoft.DynamicQuantizeMatMul", takes({3, 5}), matmul,
      ProductInputs{.b = 1, .b_scale = 2, .b_zero = 3, .bias = 4, .quantizes_a = true});
  registry.add<IntegerMatMul>("com.microsoft.MatMulIntegerToFloat", takes({4, 7}), matmul,
                              ProductInputs{.a_scale = 2,
                                            .a_zero = 4,
                                            .b = 1,
                                            .b_scale = 3,
                                            .b_zero = 5,
                                            .bias = 6,
                                            .mixes_scales = true});

  ProductInputs with_table = linear;
  with_table.table = detail::table_slot;
  registry.add<IntegerConv>("weft.QuantizedConv", {.inputs = {1, 10}}, with_table);
  registry.add<detail::LinkedConv<IntegerConv>>("weft.LinkedQuantizedConv",
                                                {.inputs = {1, 21}, .outputs = {1, 2}}, with_table);
  registry.add<detail::QuantizedJoin>("weft.QuantizedJoin", {.inputs = {2, Arity::any}});
  registry.add<detail::QLinearBinary>("weft.QuantizedSub", {.inputs = {2, 8}}, "subtract int8",
                                      &detail::ElementKernels::subtract);
  registry.add<IntegerConv>("weft.QuantizedConvTranspose", {.inputs = {1, 9}}, linear,
                            /*is_transposed=*/true);
  registry.add<IntegerMatMul>("weft.QuantizedMatMul", {.inputs = {1, 9}}, matmul, linear);
  registry.add<IntegerMatMul>("weft.QuantizedGemm", {.inputs = {1, 9}}, gemm, linear);
  registry.add<detail::Requantize>("weft.Requantize", {.inputs = {5}});
  registry.add<detail::LookUp>("weft.LookUp", {.inputs = {2}});

  detail::add_quantized_passes(registry);
}

}  // namespace weft
