// Lowers a batched, broadcasting matrix product, by choosing the step that suits its operands.
#pragma once

#include <functional>
#include <memory>

#include "weft/compute/product/untyped_job.hpp"
#include "weft/lowering/linear/scalar_steps.hpp"
#include "weft/lowering/product/float_output.hpp"
#include "weft/lowering/product/form.hpp"
#include "weft/lowering/product/halves.hpp"

namespace weft::detail {

/// A product with a large changing B, which runs within a plan as the same job that `weft::gemm`
/// runs.
///
/// An ordinary step would have to pack all of B first, and then read it again from memory. The job
/// reads it in place or packs it block by block, through the ping-pong ring if A has many rows.
class GemmStep final : public StepRunner {
 public:
  /// Adds the step and returns true, if the product suits it. `c` is dense.
  static bool try_add(Planner& planner, const Operand& a, const RightMatrix& b,
                      const FloatEpilogue& epilogue, const Operand& c) {
    // A step that is a job of its own cannot be folded into a constant.
    if (b.packed || (a.is_constant() && b.data.is_constant())) return false;
    for (const Operand* matrix : {&a, &b.data, &epilogue.residual}) {
      if (std::ranges::any_of(matrix->strides(), [](Index stride) { return stride < 0; }))
        return false;
    }
    const ProductBatches batches(c.shape());
    const LoopNest<4> nest = batches.nest<4>({batches.strides_of(a), batches.strides_of(b.data, 2),
                                              c.strides(), batches.strides_of(epilogue.residual)});
    const ProductShape shape = batches.shape();
    const bool has_ring = choose_source(f32_kernel(), shape.rows, shape.columns, b.unpacked(), true,
                                        true) == GemmSource::ring;
    // The job multiplies a single column as its transpose, and then A takes the part of B.
    const Operand& streamed = shape.columns == 1 ? a : b.data;
    const bool is_large = streamed.elements() * size_of(b.type) > cache_sizes().l1;
    if (nest.depth() > 1 || !(shape.matrices == 1 ? is_large : has_ring)) return false;

    const auto stack = [&](const Operand& x, std::size_t position) {
      if (!x) return AnyMatrix();
      const Strided strides = strides_of_matrix(x);
      return AnyMatrix(MatrixView<float>{nullptr, x.shape()[x.rank() - 2], x.shape().back(),
                                         strides.row_stride, strides.column_stride}
                           .with_multis(shape.matrices, nest.loop(0).strides[position]));
    };
    const GemmProblem layout{&f32_kernel(), stack(a, 0), stack(b.data, 1),
                             nullptr,       stack(c, 2), stack(epilogue.residual, 3)};
    // The addresses are known only when a request runs.
    const auto problem_in = [layout, left = planner.read<float>(a),
                             right = planner.read<float>(b.data),
                             output = FloatOutput(planner, epilogue, c)](const Frame& frame) {
      GemmProblem problem = layout;
      problem.output = output(frame, 0);
      problem.a.data = frame[left];
      problem.b.data = frame[right];
      problem.c.data = problem.output.c.data;
      problem.residual.data = problem.output.residual.data;
      return problem;
    };
    const Work work{.flops = checked_product(c.elements(), 2 * a.shape().back()),
                    .bytes = 4 * (a.elements() + b.data.elements() + c.elements())};
    add_runner(planner, has_ring ? "gemm ring f32" : "gemm job f32", work,
               [problem_in] { return std::unique_ptr<StepRunner>(new GemmStep(problem_in)); });
    return true;
  }

  Job& bind(const Frame& frame) override { return job_.bind(problem_in_(frame)); }

 private:
  using ProblemIn = std::function<GemmProblem(const Frame&)>;

  explicit GemmStep(ProblemIn problem_in) : problem_in_(std::move(problem_in)) {}

  ProblemIn problem_in_;
  UntypedGemm job_;
};

/// A B in float32, as one step with a matrix for each index of the batch axes.
inline Operand batched_f32_product(Planner& planner, Operand a, RightMatrix b,
                                   FloatEpilogue epilogue, const Shape& shape,
                                   const HalfProduct& half) {
  const GemmKernel& kernel = b.packed ? b.packed->kernel() : f32_kernel();
  Operand c = planner.allocate(DataType::f32, shape);
  if (c.elements() == 0 || GemmStep::try_add(planner, a, b, epilogue, c)) return c;
  epilogue.has_half_operands = static_cast<bool>(half);
  a = half ? half.narrowed(planner, a, natural_order(a.rank()))
           : with_unit_stride(planner, a, a.rank() - 1);
  epilogue.residual = with_unit_stride(planner, epilogue.residual, shape.rank() - 1);
  if (!b.packed) {
    const UnpackedMatrix unpacked = b.unpacked();
    const GemmSource source =
        choose_source(kernel, shape[shape.rank() - 2], shape.back(), unpacked, true, true);
    // The kernel reads contiguous rows of B in place only as whole vectors.
    const Index unit = unpacked.strides.column_stride == 1 ? kernel.in_place_columns : 1;
    if (source != GemmSource::in_place || shape.back() % unit != 0) b.pack(planner, kernel);
  }
  add_matrix_product(planner, half ? "gemm 16-bit" : "gemm f32", kernel, a, b,
                     FloatOutput(planner, epilogue, c));
  return c;
}

/// A B, for [batch..., M, K] and [batch..., K, N] whose batch axes broadcast. Only float32 may have
/// an epilogue. `half` is what B was packed for.
inline Operand matrix_product(Planner& planner, Operand a, const RightMatrix& b,
                              FloatEpilogue epilogue = {}, const HalfProduct& half = {}) {
  require(a.type() == b.type, "cannot multiply ", a.type(), " by ", b.type);
  const Shape shape = product_shape(a.shape(), b.shape);
  if (a.type() != DataType::f32) return scalar_product(planner, a, b.data, shape);
  epilogue.bias = dense(planner, epilogue.bias);
  if (b.shape.rank() > 2 || a.rank() == 2 || a.elements() == 0 || shape.back() == 0) {
    return batched_f32_product(planner, a, b, epilogue, shape, half);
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
      batched_f32_product(planner, as_matrix(a), b, epilogue, {rows, shape.back()}, half);
  return reshape(planner, flat, permuted(shape, order)).transposed(inverse(order));
}

}  // namespace weft::detail
