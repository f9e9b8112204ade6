// Products of float32 tensors in 16-bit arithmetic, for `ModelOptions::arithmetic`.
//
// The weights are rounded when they are packed, and the input in a step before each product. The
// results are float32, so no other operator has to know of it.
#pragma once

#include "weft/core/precision.hpp"
#include "weft/kernels/gemm/half.hpp"
#include "weft/plan/layout.hpp"

namespace weft::detail {

class HalfProduct {
 public:
  HalfProduct() = default;

  /// Is false unless the CPU multiplies such numbers itself, and the product is large enough to win
  /// back the rounding of its input.
  HalfProduct(Arithmetic arithmetic, Index depth, Index columns)
      : is_f16_(arithmetic == Arithmetic::f16) {
    constexpr Index least_size = 24;
    const GemmKernel* native = native_half_kernel(is_f16_);
    if (arithmetic != Arithmetic::f32 && std::min(depth, columns) >= least_size &&
        native != nullptr && is_available(native->isa, std::nullopt)) {
      kernel_ = native;
    }
  }

  explicit operator bool() const noexcept { return kernel_ != nullptr; }
  [[nodiscard]] const GemmKernel& kernel() const noexcept { return *kernel_; }

  /// A copy of float32 values in the kernel's type, with its axes in memory in `order`. Operands
  /// have no type for bfloat16, and carry its bits as uint16.
  Operand narrowed(Planner& planner, const Operand& x, const Shape& order) const {
    if (is_f16_) return converted(planner, x, DataType::f16, order);
    const Operand source = dense(planner, x, order);
    Operand result = planner.allocate(DataType::u16, x.shape(), order);
    const auto from = planner.read<float>(source);
    const auto to = planner.write<std::uint16_t>(result);
    planner.add_step(
        "convert", {.items = x.elements(), .flops = 24, .bytes = 6}, [=](const Tile& tile) {
          round_to_bf16(tile[from] + tile.begin, tile[to] + tile.begin, tile.end - tile.begin);
        });
    return result;
  }

 private:
  const GemmKernel* kernel_ = nullptr;
  bool is_f16_ = false;
};

}  // namespace weft::detail
