// Convolutions and matrix products, and the passes that fuse their neighbours into them.
#pragma once

#include "weft/lowering/linear/fused.hpp"
#include "weft/passes/fold_into_weights.hpp"
#include "weft/passes/fold_padding.hpp"
#include "weft/passes/fuse_epilogues.hpp"
#include "weft/passes/link_convolutions.hpp"
#include "weft/plan/registry.hpp"

namespace weft {

/// Adds Conv, ConvTranspose, MatMul and Gemm, the fused forms that ONNX Runtime writes of them, and
/// the passes "fold_padding", "fold_into_weights", "fuse_epilogues", "fuse_separable" and
/// "concatenate_in_place".
inline void add_linear_operators(OperatorRegistry& registry) {
  using detail::ProductForm;
  constexpr bool transposed = true;
  const auto convolution = [](Index inputs, const char* own_attributes) {
    return OperatorTraits{
        .inputs = {2, inputs},
        .note = "One to three spatial axes.",
        .attributes = detail::cat(detail::convolution_attributes, own_attributes)};
  };
  registry.add<detail::Conv>("Conv", convolution(3, ""), !transposed);
  registry.add<detail::Conv>("ConvTranspose", convolution(3, " output_padding output_shape"),
                             transposed);
  registry.add<detail::MatMul>("MatMul", {.inputs = {2}, .attributes = ""}, ProductForm::matmul);
  registry.add<detail::MatMul>("Gemm",
                               {.inputs = {2, 3},
                                .note = "For integers, alpha and beta are whole numbers.",
                                .attributes = "alpha beta broadcast transA transB"},
                               ProductForm::gemm);
  registry.add<detail::WithActivation<detail::Conv>>(
      "com.microsoft.FusedConv", convolution(4, " activation activation_params"), !transposed);
  registry.add<detail::WithActivation<detail::MatMul>>(
      "com.microsoft.FusedGemm",
      {.inputs = {2, 3},
       .attributes = "activation activation_alpha activation_beta activation_gamma alpha beta "
                     "transA transB"},
      ProductForm::gemm);
  registry.add<detail::MatMul>(
      "com.microsoft.FusedMatMul",
      {.inputs = {2}, .attributes = "alpha transA transB transBatchA transBatchB"},
      ProductForm::fused);
  registry.add<detail::Conv>("weft.Conv", {.inputs = {2, 6}}, !transposed);
  registry.add<detail::LinkedConv<detail::Conv>>(
      "weft.LinkedConv", {.inputs = {2, 13}, .outputs = {1, 2}}, !transposed);
  registry.add<detail::Join>("weft.Join", {.inputs = {1, Arity::any}});
  registry.add<detail::Conv>("weft.ConvTranspose", {.inputs = {2, 3}}, transposed);
  registry.add<detail::MatMul>("weft.MatMul", {.inputs = {2, 4}}, ProductForm::matmul);
  registry.add<detail::MatMul>("weft.Gemm", {.inputs = {2, 4}}, ProductForm::gemm);

  registry.add_pass({"fold_padding", 20, detail::NodePass{detail::fold_padding}});
  registry.add_pass({"fold_into_weights", 20, detail::NodePass{detail::fold_into_weights}});
  registry.add_pass({"fuse_epilogues", 30, detail::NodePass{detail::fuse_epilogues}});
  detail::add_linking_passes(registry);
}

}  // namespace weft
