// A product with a large changing B, which runs within a plan as the same job that `weft::gemm`
// runs.
//
// An ordinary step would have to pack all of B first, and then read it again from memory. The job
// reads it in place or packs it block by block, through the ping-pong ring if A has many rows.
#pragma once

#include <memory>

#include "weft/compute/product/untyped_job.hpp"
#include "weft/lowering/product/float_output.hpp"

namespace weft::detail {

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
    const Task task{{&f32_kernel(), stack(a, 0), stack(b.data, 1), nullptr, stack(c, 2),
                     stack(epilogue.residual, 3)},
                    planner.read<float>(a),
                    planner.read<float>(b.data),
                    FloatOutput(planner, epilogue, c)};
    const Work work{.flops = checked_product(c.elements(), 2 * a.shape().back()),
                    .bytes = 4 * (a.elements() + b.data.elements() + c.elements())};
    add_runner(planner, has_ring ? "gemm ring f32" : "gemm job f32", work,
               [task] { return std::unique_ptr<StepRunner>(new GemmStep(task)); });
    return true;
  }

  Job& bind(const Frame& frame) override {
    GemmProblem problem = task_.problem;
    problem.output = task_.output(frame, 0);
    problem.a.data = frame[task_.a];
    problem.b.data = frame[task_.b];
    problem.c.data = problem.output.c.data;
    problem.residual.data = problem.output.residual.data;
    return job_.bind(problem);
  }

 private:
  struct Task {
    GemmProblem problem;  ///< Without addresses, which are known only when a request runs.
    Ref<const float> a;
    Ref<const float> b;
    FloatOutput output;
  };

  explicit GemmStep(const Task& task) : task_(task) {}

  Task task_;
  UntypedGemm job_;
};

}  // namespace weft::detail
