// Convolutions and matrix products, and the passes that fuse their neighbours into them.
#pragma once

#include "weft/lowering/linear/conv.hpp"
#include "weft/lowering/linear/matmul.hpp"
#include "weft/passes/fold_into_weights.hpp"
#include "weft/passes/fold_padding.hpp"
#include "weft/passes/fuse_epilogues.hpp"
#include "weft/plan/registry.hpp"

namespace weft {

/// Adds Conv, ConvTranspose, MatMul and Gemm, and the passes "fold_padding", "fold_into_weights"
/// and "fuse_epilogues".
inline void add_linear_operators(OperatorRegistry& registry) {
  using detail::ProductForm;
  constexpr bool transposed = true;
  const OperatorTraits convolution{.inputs = {2, 3}, .note = "One to three spatial axes."};
  registry.add<detail::Conv>("Conv", convolution, !transposed);
  registry.add<detail::Conv>("ConvTranspose", convolution, transposed);
  registry.add<detail::MatMul>("MatMul", {.inputs = {2}}, ProductForm::matmul);
  registry.add<detail::MatMul>(
      "Gemm", {.inputs = {2, 3}, .note = "For integers, alpha and beta are whole numbers."},
      ProductForm::gemm);

  registry.add<detail::Conv>("weft.Conv", {.inputs = {2, 4}}, !transposed);
  registry.add<detail::Conv>("weft.ConvTranspose", {.inputs = {2, 3}}, transposed);
  registry.add<detail::MatMul>("weft.MatMul", {.inputs = {2, 4}}, ProductForm::matmul);
  registry.add<detail::MatMul>("weft.Gemm", {.inputs = {2, 4}}, ProductForm::gemm);

  registry.add_pass({"fold_padding", 20, detail::NodePass{detail::fold_padding}});
  registry.add_pass({"fold_into_weights", 20, detail::NodePass{detail::fold_into_weights}});
  registry.add_pass({"fuse_epilogues", 30, detail::NodePass{detail::fuse_epilogues}});
}

}  // namespace weft
