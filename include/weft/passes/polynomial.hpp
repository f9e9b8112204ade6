// Reads a few arithmetic nodes as a polynomial in one value, so that a pattern is recognized
// however an exporter has ordered its factors and terms.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>

#include "weft/passes/rewriter.hpp"

namespace weft::detail {

struct Polynomial {
  using Coefficients = std::array<double, 4>;  ///< Of the powers 0 to 3.

  /// Whether the coefficients agree to the five digits with which exporters write such constants.
  [[nodiscard]] bool is_near(const Coefficients& expected) const noexcept {
    constexpr double tolerance = 2e-5;
    for (std::size_t i = 0; i < expected.size(); ++i) {
      if (!(std::abs(of[i] - expected[i]) <= tolerance * std::abs(expected[i]))) return false;
    }
    return true;
  }

  [[nodiscard]] bool is_linear() const noexcept { return of[2] == 0 && of[3] == 0; }
  [[nodiscard]] bool is_multiple() const noexcept { return is_linear() && of[0] == 0; }

  std::string variable;  ///< Empty for a constant.
  Coefficients of{0, 1, 0, 0};
  Index rank = 0;  ///< The highest rank among its constants, to which they broadcast the result.
};

/// Returns nothing if the degree would be above 3.
inline std::optional<Polynomial::Coefficients> product_of(const Polynomial::Coefficients& a,
                                                          const Polynomial::Coefficients& b) {
  Polynomial::Coefficients product{};
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < b.size(); ++j) {
      if (a[i] == 0 || b[j] == 0) continue;
      if (i + j >= product.size()) return std::nullopt;
      product[i + j] += a[i] * b[j];
    }
  }
  return product;
}

/// The coefficients of `a op b`, where `op` is Add, Sub, Mul, Div or Pow, if that is a polynomial.
inline std::optional<Polynomial::Coefficients> combined(std::string_view op, const Polynomial& a,
                                                        const Polynomial& b) {
  if (op == "Mul") return product_of(a.of, b.of);
  if (op == "Add" || op == "Sub") {
    Polynomial::Coefficients sum = a.of;
    for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += op == "Add" ? b.of[i] : -b.of[i];
    return sum;
  }
  if (!b.variable.empty() || b.of[0] == 0) return std::nullopt;
  if (op == "Div") return product_of(a.of, {1 / b.of[0]});
  const auto square = product_of(a.of, a.of);
  if (!square || b.of[0] == 2) return square;
  return b.of[0] == 3 ? product_of(*square, a.of) : std::nullopt;
}

/// How many nodes deep a polynomial is followed. The argument of GELU's tanh takes five.
inline constexpr int deepest_polynomial = 5;

// NOLINTBEGIN(misc-no-recursion): bounded by `depth`.
inline Polynomial polynomial_of(Rewriter& rewriter, const std::string& name,
                                int depth = deepest_polynomial);

/// The result of `node` as a polynomial. If it is none, this returns the trivial polynomial whose
/// variable is that result itself.
inline Polynomial polynomial_of(Rewriter& rewriter, const Node& node,
                                int depth = deepest_polynomial) {
  if (is_one_of(node.op, {"Add", "Sub", "Mul", "Div", "Pow"}) && depth > 0) {
    const Polynomial a = polynomial_of(rewriter, node.inputs[0], depth - 1);
    const Polynomial b = polynomial_of(rewriter, node.inputs[1], depth - 1);
    const bool agree = a.variable.empty() || b.variable.empty() || a.variable == b.variable;
    if (const auto result = agree ? combined(node.op, a, b) : std::nullopt) {
      return {a.variable.empty() ? b.variable : a.variable, *result, std::max(a.rank, b.rank)};
    }
  }
  return {node.outputs.front()};
}

/// A value as a polynomial. A float32 constant of one element is a coefficient. A value with
/// several readers is a variable, since its producer has to stay anyway.
inline Polynomial polynomial_of(Rewriter& rewriter, const std::string& name, int depth) {
  const Tensor* value = rewriter.constant(name);
  if (value != nullptr && value->type() == DataType::f32 && value->shape().elements() == 1) {
    return {"", {value->values<float>()[0]}, value->shape().rank()};
  }
  const Node* node = rewriter.producer(name);
  if (node == nullptr || node->outputs.size() != 1 || rewriter.only_reader(name) == nullptr) {
    return {name};
  }
  return polynomial_of(rewriter, *node, depth);
}
// NOLINTEND(misc-no-recursion)

}  // namespace weft::detail
