// The functions that a kernel can apply to its results before it stores them.
#pragma once

#include <cstdint>
#include <limits>

#include "weft/core/arithmetic.hpp"

namespace weft {

enum class ActivationKind : std::uint8_t {
  none,
  clamp,         ///< min(max(x, alpha), beta)
  leaky_relu,    ///< x < 0 ? alpha x : x
  elu,           ///< x < 0 ? alpha (exp(x) - 1) : x
  sigmoid,       ///< 1 / (1 + exp(-x))
  tanh,          ///< tanh(x)
  silu,          ///< x sigmoid(x)
  hard_sigmoid,  ///< min(max(alpha x + beta, 0), 1)
  hard_swish,    ///< x min(max(alpha x + beta, 0), 1)
  gelu,          ///< x (1 + erf(x / sqrt(2))) / 2
  gelu_tanh,     ///< x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3))) / 2
};

/// A function of one element. Each turns NaN into NaN.
struct Activation {
  ActivationKind kind = ActivationKind::none;
  float alpha = 0;
  float beta = 0;

  static constexpr Activation clamp(float low, float high) noexcept {
    return {ActivationKind::clamp, low, high};
  }
  static constexpr Activation relu() noexcept {
    return clamp(0, std::numeric_limits<float>::infinity());
  }
  static constexpr Activation relu6() noexcept { return clamp(0, 6); }
  static constexpr Activation leaky_relu(float slope = 0.01F) noexcept {
    return {ActivationKind::leaky_relu, slope};
  }
  static constexpr Activation elu(float scale = 1) noexcept { return {ActivationKind::elu, scale}; }
  static constexpr Activation sigmoid() noexcept { return {ActivationKind::sigmoid}; }
  static constexpr Activation tanh() noexcept { return {ActivationKind::tanh}; }
  static constexpr Activation silu() noexcept { return {ActivationKind::silu}; }
  static constexpr Activation hard_sigmoid(float slope = 0.2F, float offset = 0.5F) noexcept {
    return {ActivationKind::hard_sigmoid, slope, offset};
  }
  static constexpr Activation hard_swish(float slope = 1.0F / 6, float offset = 0.5F) noexcept {
    return {ActivationKind::hard_swish, slope, offset};
  }
  static constexpr Activation gelu() noexcept { return {ActivationKind::gelu}; }
  static constexpr Activation gelu_tanh() noexcept { return {ActivationKind::gelu_tanh}; }

  friend bool operator==(const Activation&, const Activation&) = default;
};

namespace detail {

/// A rough count of the operations for each element, from which a step's tiles are sized.
constexpr Index activation_flops(const Activation& activation) noexcept {
  if (activation.kind == ActivationKind::none) return 0;
  return activation.kind <= ActivationKind::leaky_relu ? 2 : 32;
}

}  // namespace detail
}  // namespace weft
