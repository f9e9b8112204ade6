// A product with a large changing B, which runs as a whole GemmJob within a plan.
//
// An ordinary step would have to pack all of B first, and then read it again from memory. The job
// reads it in place or packs it block by block, through the ping-pong ring if A has many rows.
#pragma once

#include <memory>

#include "weft/compute/gemm/job.hpp"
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
      if (!x) return MatrixView<void>{};
      const Index axis = x.rank() - 2;
      return MatrixView<void>{nullptr, x.shape()[axis], x.shape().back(), x.strides()[axis],
                              x.strides().back()}
          .with_multis(shape.matrices, nest.loop(0).strides[position]);
    };
    const Task task{{planner.read<float>(a), stack(a, 0)},
                    {planner.read<float>(b.data), stack(b.data, 1)},
                    {planner.write<float>(c), stack(c, 2)},
                    {planner.read<float>(epilogue.residual), stack(epilogue.residual, 3)},
                    planner.read<float>(epilogue.bias),
                    epilogue.alpha,
                    epilogue.activation};
    const Work work{.flops = checked_product(c.elements(), 2 * a.shape().back()),
                    .bytes = 4 * (a.elements() + b.data.elements() + c.elements())};
    add_runner(planner, has_ring ? "gemm ring f32" : "gemm job f32", work,
               [task] { return std::unique_ptr<StepRunner>(new GemmStep(task)); });
    return true;
  }

  Job& bind(const Frame& frame) override {
    const float* bias = frame[task_.bias];
    // The job sets the floating-point mode, so it is told the one that the model has set.
    const volatile float denormal = std::numeric_limits<float>::denorm_min();
    return job_.bind(task_.a.in(frame), task_.b.in(frame), task_.c.in(frame),
                     {.alpha = task_.alpha,
                      .bias = {bias, bias != nullptr ? to_size(task_.c.sizes.columns) : 0},
                      .residual = task_.residual.in(frame),
                      .activation = task_.activation,
                      .flush_denormals = denormal + denormal == 0});
  }

 private:
  /// A stack of matrices whose address is known only when a request runs.
  template <class T>
  struct Stack {
    Ref<T> ref;
    MatrixView<void> sizes;

    [[nodiscard]] MatrixView<T> in(const Frame& frame) const noexcept {
      return MatrixView<T>{frame[ref], sizes.rows, sizes.columns, sizes.row_stride,
                           sizes.column_stride}
          .with_multis(sizes.multis, sizes.multi_stride);
    }
  };

  struct Task {
    Stack<const float> a;
    Stack<const float> b;
    Stack<float> c;
    Stack<const float> residual;
    Ref<const float> bias;
    float alpha;
    Activation activation;
  };

  explicit GemmStep(const Task& task) : task_(task) {}

  Task task_;
  GemmJob job_;
};

}  // namespace weft::detail
