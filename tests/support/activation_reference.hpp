// Each activation in double precision, straight from its definition.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "weft/core/activation.hpp"

namespace weft::test {

inline constexpr std::array every_activation = {Activation{},
                                                Activation::relu(),
                                                Activation::clamp(-0.5F, 2),
                                                Activation::leaky_relu(0.1F),
                                                Activation::elu(1.5F),
                                                Activation::sigmoid(),
                                                Activation::tanh(),
                                                Activation::silu(),
                                                Activation::hard_sigmoid(),
                                                Activation::hard_swish(),
                                                Activation::gelu(),
                                                Activation::gelu_tanh()};

inline double activated(const Activation& activation, double x) {
  const double alpha = activation.alpha;
  const double beta = activation.beta;
  switch (activation.kind) {
    case ActivationKind::none: break;
    case ActivationKind::clamp: return std::min(std::max(x, alpha), beta);
    case ActivationKind::leaky_relu: return x < 0 ? alpha * x : x;
    case ActivationKind::elu: return x < 0 ? alpha * std::expm1(x) : x;
    case ActivationKind::sigmoid: return 1 / (1 + std::exp(-x));
    case ActivationKind::tanh: return std::tanh(x);
    case ActivationKind::silu: return x / (1 + std::exp(-x));
    case ActivationKind::hard_sigmoid: return std::clamp(alpha * x + beta, 0.0, 1.0);
    case ActivationKind::hard_swish: return x * std::clamp(alpha * x + beta, 0.0, 1.0);
    case ActivationKind::gelu: return x * (1 + std::erf(x / std::numbers::sqrt2)) / 2;
    case ActivationKind::gelu_tanh:
      return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
  }
  return x;
}

}  // namespace weft::test
