// Lowers a batched, broadcasting matrix product, by choosing the step that suits its operands.
#pragma once

#include "weft/lowering/linear/scalar_steps.hpp"
#include "weft/lowering/product/form.hpp"
#include "weft/lowering/product/gemm_step.hpp"

namespace weft::detail {

/// A B in float32, as one step with a matrix for each index of the batch axes.
inline Operand batched_f32_product(Planner& planner, Operand a, RightMatrix b,
                                   FloatEpilogue epilogue, const Shape& shape) {
  const GemmKernel& kernel = f32_kernel();
  Operand c = planner.allocate(DataType::f32, shape);
  if (c.elements() == 0 || GemmStep::try_add(planner, a, b, epilogue, c)) return c;
  a = with_unit_stride(planner, a, a.rank() - 1);
  epilogue.residual = with_unit_stride(planner, epilogue.residual, shape.rank() - 1);
  if (!b.packed) {
    const UnpackedMatrix unpacked = b.unpacked();
    const GemmSource source =
        choose_source(kernel, shape[shape.rank() - 2], shape.back(), unpacked, true, true);
    // The kernel reads contiguous rows of B in place only as whole vectors.
    const Index unit = unpacked.strides.column_stride == 1 ? kernel.in_place_columns : 1;
    if (source != GemmSource::in_place || shape.back() % unit != 0) b.pack(planner, kernel);
  }
  add_matrix_product(planner, "gemm f32", kernel, a, b, FloatOutput(planner, epilogue, c));
  return c;
}

/// A B, for [batch..., M, K] and [batch..., K, N] whose batch axes broadcast. Only float32 may have
/// an epilogue.
inline Operand matrix_product(Planner& planner, Operand a, const RightMatrix& b,
                              FloatEpilogue epilogue = {}) {
  require(a.type() == b.type, "cannot multiply ", a.type(), " by ", b.type);
  const Shape shape = product_shape(a.shape(), b.shape);
  if (a.type() != DataType::f32) return scalar_product(planner, a, b.data, shape);
  epilogue.bias = dense(planner, epilogue.bias);
  if (b.shape.rank() > 2 || a.rank() == 2 || a.elements() == 0 || shape.back() == 0) {
    return batched_f32_product(planner, a, b, epilogue, shape);
  }

  // With one B for all, the rows of the whole batch make one matrix, in the order that they have.
  a = with_unit_stride(planner, a, a.rank() - 1);
  Shape order = memory_order(a.shape().slice(0, a.rank() - 1), a.strides().slice(0, a.rank() - 1));
  order.push_back(a.rank() - 1);
  const Index rows = a.elements() / a.shape().back();
  const auto as_matrix = [&](const Operand& x) {
    return x ? reshape(planner, x.transposed(order), {rows, x.shape().back()}) : x;
  };
  epilogue.residual = as_matrix(epilogue.residual);
  const Operand flat =
      batched_f32_product(planner, as_matrix(a), b, epilogue, {rows, shape.back()});
  return reshape(planner, flat, permuted(shape, order)).transposed(inverse(order));
}

}  // namespace weft::detail
