// MatMul and Gemm, and "weft.MatMul" and "weft.Gemm", which passes make of them. All four are
// activation(alpha A B + beta C + D), where C and D are optional and broadcast.
#pragma once

#include <array>
#include <optional>

#include "weft/lowering/activation.hpp"
#include "weft/lowering/elementwise.hpp"
#include "weft/lowering/linear/matrix_product.hpp"

namespace weft::detail {

/// How constant float32 weights are packed, if not for the usual microkernel.
struct WeightPacking {
  const GemmKernel* kernel = nullptr;
  Index deepest = INT32_MAX;
};

class MatMul {
 public:
  MatMul(Setup& setup, ProductForm form)
      : MatMul(setup, form, get_activation(setup.attributes())) {}

  MatMul(Setup& setup, ProductForm form, const Activation& activation,
         const WeightPacking& packing = {})
      : operands_(setup, form),
        alpha_(setup.attributes().get<float>("alpha", 1)),
        beta_(setup.attributes().get<float>("beta", 1)),
        activation_(activation) {
    if (const Operand b = setup.constant(1)) {
      constant_.emplace(operands_.right(b));
      has_constant_vector_ = b.rank() == 1;
      // A single column is not packed, because it is multiplied as the vector that it is.
      if (b.type() == DataType::f32 && constant_->shape.back() > 1) pack(setup, packing);
      setup.release_input(1);
    }
  }

  Operand plan(Planner& planner, const Operands& in) const {
    const RightMatrix b = constant_ ? *constant_ : RightMatrix(operands_.right(in[1]));
    const Operand a = operands_.left(in[0]);
    const bool a_is_vector = in[0].rank() == 1;
    const bool b_is_vector = constant_ ? has_constant_vector_ : in[1].rank() == 1;
    const Shape shape = product_shape(a.shape(), b.shape);
    std::array addends = {in[2] && beta_ != 0 ? scaled(planner, in[2], beta_) : Operand(), in[3]};

    // The epilogue takes the addends that fit it. The activation must come last, so it is fused
    // only if none is left over.
    FloatEpilogue epilogue;
    const bool has_epilogue = a.type() == DataType::f32;
    for (Operand& addend : addends) {
      if (addend && has_epilogue && !a_is_vector && !b_is_vector && take(epilogue, addend, shape))
        addend = {};
    }
    const bool takes_all = has_epilogue && !addends[0] && !addends[1];
    if (has_epilogue) epilogue.alpha = alpha_;
    if (takes_all) epilogue.activation = activation_;

    Operand result = ProductOperands::result(matrix_product(planner, a, b, epilogue, half_),
                                             a_is_vector, b_is_vector);
    if (!has_epilogue) result = scaled(planner, result, alpha_);
    for (const Operand& addend : addends) {
      if (addend) result = lower_binary(planner, Binary::add, result, addend);
    }
    return takes_all ? result : lower_activation(planner, result, activation_);
  }

 private:
  void pack(Setup& setup, const WeightPacking& packing) {
    RightMatrix& b = *constant_;
    half_ = HalfProduct(setup.arithmetic(), b.shape[b.shape.rank() - 2], b.shape.back());
    if (!half_ && packing.kernel != nullptr)
      return b.pack(setup.planner(), *packing.kernel, packing.deepest);
    if (half_) b.data = half_.narrowed(setup.planner(), b.data, b.data.order());
    b.pack(setup.planner(), half_ ? half_.kernel() : f32_kernel());
    b.type = DataType::f32;
  }

  /// Makes `addend` the bias or the residual, if it can be, and says whether it did.
  static bool take(FloatEpilogue& epilogue, const Operand& addend, const Shape& shape) {
    if (addend.type() != DataType::f32 || broadcast_shape(addend.shape(), shape) != shape)
      return false;
    if (!epilogue.bias && addend.rank() > 0 && addend.elements() == shape.back() &&
        addend.shape().back() == shape.back()) {
      epilogue.bias = addend.restrided({shape.back()}, {addend.strides().back()});
      return true;
    }
    if (epilogue.residual) return false;
    epilogue.residual = addend.broadcast_to(shape);
    return true;
  }

  static Operand scaled(Planner& planner, const Operand& operand, float factor) {
    if (factor == 1) return operand;
    const bool is_whole = std::abs(factor) < 1e9F && factor == std::trunc(factor);
    if (!is_floating(operand.type()) && !is_whole) {
      fail_unsupported("integer matrices need whole numbers for alpha and beta");
    }
    const Tensor scalar = visit_type(operand.type(), [&]<class T>(std::type_identity<T>) {
      using Via = std::conditional_t<std::is_integral_v<T>, Index, float>;
      return Tensor::scalar(static_cast<T>(static_cast<Via>(factor)));
    });
    return lower_binary(planner, Binary::multiply, operand, Operand(scalar));
  }

  ProductOperands operands_;
  float alpha_;
  float beta_;
  Activation activation_;
  std::optional<RightMatrix> constant_;
  HalfProduct half_;
  bool has_constant_vector_ = false;
};

}  // namespace weft::detail
