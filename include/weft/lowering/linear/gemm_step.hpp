// A product that runs as a whole GEMM job within a plan. That packs a large changing B block by
// block instead of all at once, and has paths of its own for vectors.
#pragma once

#include <memory>

#include "weft/compute/gemm/job.hpp"
#include "weft/kernels/gemm/f32.hpp"
#include "weft/plan/planner.hpp"

namespace weft::detail {

/// A matrix operand as the next step sees it. Its strides are not negative.
template <class T>
struct MatrixRef {
  MatrixRef(const Operand& matrix, const Ref<T>& address) : ref(address) {
    if (matrix) {
      view = {nullptr, matrix.shape()[0], matrix.shape()[1], matrix.strides()[0],
              matrix.strides()[1]};
    }
  }

  [[nodiscard]] MatrixView<T> in(const Frame& frame) const noexcept {
    MatrixView<T> result = view;
    result.data = frame[ref];
    return result;
  }

  Ref<T> ref;
  MatrixView<T> view{};
};

class GemmStep final : public StepRunner {
 public:
  struct Task {
    MatrixRef<const float> a;
    MatrixRef<const float> b;
    MatrixRef<float> c;
    MatrixRef<const float> residual;
    Ref<const float> bias;
    float alpha;
    Activation activation;
  };

  explicit GemmStep(const Task& task) : task_(task) {}

  Job& bind(const Frame& frame) override {
    const float* bias = frame[task_.bias];
    const volatile float denormal = std::numeric_limits<float>::denorm_min();
    return job_.bind(task_.a.in(frame), task_.b.in(frame), task_.c.in(frame),
                     {.alpha = task_.alpha,
                      .bias = {bias, bias != nullptr ? to_size(task_.c.view.columns) : 0},
                      .residual = task_.residual.in(frame),
                      .activation = task_.activation,
                      .flush_denormals = denormal + denormal == 0});  // as the model does
  }

 private:
  Task task_;
  GemmJob job_;
};

}  // namespace weft::detail
