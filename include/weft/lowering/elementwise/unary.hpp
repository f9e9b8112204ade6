// Functions of one Term, and those that are built on them.
#pragma once

#include <cmath>
#include <numbers>

#include "weft/lowering/elementwise/binary.hpp"

namespace weft::detail {

/// A function of floats. `Exact` computes one element, for the types that have no vector kernel.
template <class Exact, MapKernel MapKernels::* on_vectors = nullptr>
Term real_function(const char* name, Index cost, const Term& x) {
  require_floats(x.type());
  if (x.type() == DataType::f64)
    return {{name, scalar_map<Exact, double>, x.type(), false, cost}, {x}};
  if constexpr (on_vectors != nullptr) {
    return {{name, map_kernels().*on_vectors, x.type(), true, cost}, {x}};
  } else {
    return {{name, scalar_map<Exact, float>, x.type(), false, cost}, {x}};
  }
}

#define WEFT_REAL_FUNCTION(name, cost, exact, ...)                   \
  inline Term name(const Term& argument) {                           \
    using Exact = decltype([](auto x) { return exact; });            \
    return real_function<Exact, __VA_ARGS__>(#name, cost, argument); \
  }

/// These have a namespace of their own, or they would hide the C library's functions from the rest
/// of Weft. The number after each name is its cost, in operations for each element.
namespace real {
WEFT_REAL_FUNCTION(negate, 1, -x, &MapKernels::negate)
WEFT_REAL_FUNCTION(abs, 1, std::abs(x), &MapKernels::abs)
WEFT_REAL_FUNCTION(floor, 4, std::floor(x), &MapKernels::floor)
WEFT_REAL_FUNCTION(ceil, 4, std::ceil(x), &MapKernels::ceil)
WEFT_REAL_FUNCTION(round, 4, std::rint(x), &MapKernels::round)
WEFT_REAL_FUNCTION(sqrt, 12, std::sqrt(x), &MapKernels::sqrt)
WEFT_REAL_FUNCTION(exp, 24, std::exp(x), &MapKernels::exp)
WEFT_REAL_FUNCTION(expm1, 24, std::expm1(x), &MapKernels::expm1)
WEFT_REAL_FUNCTION(log, 32, std::log(x), &MapKernels::log)
WEFT_REAL_FUNCTION(log1p, 48, std::log1p(x), &MapKernels::log1p)
WEFT_REAL_FUNCTION(erf, 32, std::erf(x), &MapKernels::erf)
WEFT_REAL_FUNCTION(softplus, 64, (x > 0 ? x : 0) + std::log1p(std::exp(-std::abs(x))),
                   &MapKernels::softplus)
// Angles past 8192 go to the C library one by one, at over ten times the cost. These figures lie in
// between, so that tiles are neither long for such angles nor tiny for the others.
WEFT_REAL_FUNCTION(sin, 256, std::sin(x), &MapKernels::sin)
WEFT_REAL_FUNCTION(cos, 256, std::cos(x), &MapKernels::cos)
WEFT_REAL_FUNCTION(tan, 32, std::tan(x), nullptr)
WEFT_REAL_FUNCTION(atan, 24, std::atan(x), nullptr)
WEFT_REAL_FUNCTION(asin, 32, std::asin(x), nullptr)
WEFT_REAL_FUNCTION(acos, 32, std::acos(x), nullptr)
WEFT_REAL_FUNCTION(sinh, 48, std::sinh(x), nullptr)
WEFT_REAL_FUNCTION(cosh, 32, std::cosh(x), nullptr)
WEFT_REAL_FUNCTION(asinh, 56, std::asinh(x), nullptr)
WEFT_REAL_FUNCTION(acosh, 56, std::acosh(x), nullptr)
WEFT_REAL_FUNCTION(atanh, 56, std::atanh(x), nullptr)
WEFT_REAL_FUNCTION(sign, 2, x > 0 ? 1 : x < 0 ? -1 : x, nullptr)
}  // namespace real

#undef WEFT_REAL_FUNCTION

inline Term reciprocal(const Term& x) {
  require_floats(x.type());
  return x.number(1) / x;
}

inline Term negate(const Term& x) {
  require_numbers(x.type());
  return is_floating(x.type()) ? real::negate(x) : x.number(0) - x;
}

inline Term magnitude(const Term& x) {
  if (is_floating(x.type())) return real::abs(x);
  return where(less(x, x.number(0)), negate(x), x);
}

/// `high` wins where it is below `low`. A bound may be absent.
inline Term clip(const Term& x, const Term& low, const Term& high) {
  const Term raised = low ? maximum(x, low) : x;
  return high ? minimum(raised, high) : raised;
}

inline double activated(const Activation& activation, double x) noexcept {
  const double alpha = activation.alpha;
  const double beta = activation.beta;
  const auto logistic = [](double y) { return 1 / (1 + std::exp(-y)); };
  switch (activation.kind) {
    case ActivationKind::none: break;
    case ActivationKind::clamp: return std::min(std::max(x, alpha), beta);
    case ActivationKind::leaky_relu: return x < 0 ? alpha * x : x;
    case ActivationKind::elu: return x < 0 ? alpha * std::expm1(x) : x;
    case ActivationKind::sigmoid: return logistic(x);
    case ActivationKind::tanh: return std::tanh(x);
    case ActivationKind::silu: return x * logistic(x);
    case ActivationKind::hard_sigmoid: return std::clamp(alpha * x + beta, 0.0, 1.0);
    case ActivationKind::hard_swish: return x * std::clamp(alpha * x + beta, 0.0, 1.0);
    case ActivationKind::gelu: return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case ActivationKind::gelu_tanh:
      return x * logistic(std::sqrt(8 / std::numbers::pi) * (x + 0.044715 * x * x * x));
  }
  return x;
}

inline const char* activate_doubles(const MapCall& call) noexcept {
  auto* out = static_cast<double*>(call.out);
  for (Index row = 0; row < call.rows; ++row) {
    for (Index i = 0; i < call.columns; ++i) {
      *out++ =
          activated(call.activation, call.in[0].row<double>(row)[i * call.in[0].column_stride]);
    }
  }
  return nullptr;
}

/// Integers can only be clamped.
inline Term activate(const Term& x, const Activation& activation) {
  if (activation.kind == ActivationKind::none) return x;
  if (activation.kind == ActivationKind::clamp && !is_floating(x.type())) {
    require_numbers(x.type());
    return clip(x, x.number(activation.alpha),
                std::isinf(activation.beta) ? Term() : x.number(activation.beta));
  }
  require_floats(x.type());
  const bool is_f32 = x.type() == DataType::f32;
  const MapKernel kernel = is_f32 ? map_kernels().activate : activate_doubles;
  return {{"activation", kernel, x.type(), is_f32, activation_flops(activation), activation}, {x}};
}

inline Term prelu(const Term& x, const Term& slope) {
  require_same(x.type(), slope.type());
  if (x.type() != DataType::f32) return where(less(x, x.number(0)), x * slope, x);
  return {{"prelu", map_kernels().prelu, x.type(), true, 3}, {x, slope}};
}

/// The result has the type of `base`. Common constant exponents become products, roots or
/// reciprocals.
inline Term power(const Term& base, const Term& exponent) {
  const auto known = exponent.known_number();
  if (known && exponent.rank() <= base.rank()) {
    if (*known == 1) return base;
    if (*known == 2) return base * base;
    if (*known == 3) return base * base * base;
    if (*known == 0.5 && is_floating(base.type())) return real::sqrt(base);
    if (*known == -0.5 && is_floating(base.type())) return reciprocal(real::sqrt(base));
    if (*known == -1 && is_floating(base.type())) return reciprocal(base);
  }
  DataType common = base.type();
  if (exponent.type() != common) {
    common = is_floating(common) || is_floating(exponent.type()) ? DataType::f64 : DataType::s64;
  }
  return cast(combine(Binary::power, cast(base, common), cast(exponent, common)), base.type());
}

}  // namespace weft::detail
