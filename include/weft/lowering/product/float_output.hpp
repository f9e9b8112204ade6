// The kernel and the epilogue of every float32 product and convolution.
#pragma once

#include "weft/kernels/gemm/f32.hpp"
#include "weft/lowering/product/steps.hpp"
#include "weft/lowering/product/tail.hpp"

namespace weft::detail {

inline const GemmKernel& f32_kernel() {
  static const GemmKernel& kernel = best_gemm_kernel<float>();
  return kernel;
}

/// activation(alpha A B + bias + residual), as an operator asks for it. Operands may be absent.
struct FloatEpilogue {
  float alpha = 1;
  Operand bias{};      ///< [N], dense.
  Operand residual{};  ///< Of the result's shape.
  Activation activation{};
  TailRecipe tail{};  ///< Only for a single matrix.
  bool has_half_operands = false;
};

/// The Output that steps.hpp asks for. It turns the operands of a FloatEpilogue into addresses.
class FloatOutput {
 public:
  /// For the steps of steps.hpp, the rows of `c` and of the residual must be contiguous.
  FloatOutput(Planner& planner, const FloatEpilogue& epilogue, const Operand& c)
      : batches(c.shape()),
        costs{.flops_per_output = activation_flops(epilogue.activation) + epilogue.tail.flops()},
        nest_(batches.nest<2>({c.strides(), batches.strides_of(epilogue.residual)})),
        fixed_{.c = strides_of_matrix(c),
               .residual = strides_of_matrix(epilogue.residual),
               .alpha = epilogue.alpha,
               .activation = epilogue.activation},
        c_(planner.write<float>(c)),
        residual_(planner.read<float>(epilogue.residual)),
        bias_(planner.read<float>(epilogue.bias)),
        tail_(planner, epilogue.tail) {
    if (epilogue.has_half_operands) fixed_.conversion = Conversion{.output = DataType::f32};
  }

  ProductOutput operator()(const Frame& frame, Index matrix) const noexcept {
    const auto [c_offset, residual_offset] = nest_.offsets(matrix);
    return {.c = placed(fixed_.c, frame[c_], c_offset),
            .residual = placed(fixed_.residual, frame[residual_], residual_offset),
            .alpha = fixed_.alpha,
            .bias = frame[bias_],
            .activation = fixed_.activation,
            .conversion = fixed_.conversion,
            .tail = tail_(frame)};
  }

  ProductBatches batches;
  BlockCosts costs;
  static constexpr bool holds_sums = true;

 private:
  LoopNest<2> nest_;
  ProductOutput fixed_;  ///< Without addresses.
  Ref<float> c_;
  Ref<const float> residual_;
  Ref<const float> bias_;
  TailRefs tail_;
};

}  // namespace weft::detail
