// Turns GELU, SiLU and hard-swish, as exporters spell them out, into single nodes. Each is x times
// a gate, and the gate is a function of a polynomial in x, scaled and shifted.
#pragma once

#include <numbers>
#include <optional>

#include "weft/lowering/activation.hpp"
#include "weft/passes/polynomial.hpp"

namespace weft::detail {

/// The Activation that is `x * outer(gate(inner(x)))`, if there is one.
inline std::optional<Activation> gated_activation(const Graph& graph, const Polynomial& outer,
                                                  const Node& gate, const Polynomial& inner) {
  if (gate.op == "Erf" && outer.is_near({0.5, 0.5}) &&
      inner.is_near({0, 1 / std::numbers::sqrt2})) {
    return Activation::gelu();
  }
  const std::optional<Activation> function = activation_of(gate, graph);
  if (!function) return std::nullopt;
  const auto ramp = [&](double slope, double offset) {
    return Activation::hard_swish(static_cast<float>(inner.of[1] * slope),
                                  static_cast<float>(inner.of[0] * slope + offset));
  };
  constexpr double root = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const double high = function->beta;
  switch (function->kind) {
    case ActivationKind::tanh:
      if (!outer.is_near({0.5, 0.5}) || !inner.is_near({0, root, 0, root * 0.044715})) break;
      return Activation::gelu_tanh();
    case ActivationKind::sigmoid:
      if (!outer.is_near({0, 1}) || !inner.is_near({0, 1})) break;
      return Activation::silu();
    case ActivationKind::hard_sigmoid:
      if (!outer.is_near({0, 1}) || !inner.is_linear()) break;
      return ramp(function->alpha, function->beta);
    case ActivationKind::clamp:
      if (function->alpha != 0 || !(high > 0) || std::isinf(high)) break;
      if (!outer.is_near({0, 1 / high}) || !inner.is_linear()) break;
      return ramp(1 / high, 0);
    default: break;
  }
  return std::nullopt;
}

inline void recognize_activations(Rewriter& rewriter, Node& node) {
  if (node.op != "Mul" && node.op != "Div") return;
  const Polynomial whole = polynomial_of(rewriter, node);
  const Node* product = rewriter.producer(whole.variable, "Mul");
  if (product == nullptr || !whole.is_multiple()) return;
  if (product != &node && rewriter.only_reader(whole.variable) == nullptr) return;
  for (const std::size_t side : {0U, 1U}) {
    const Polynomial x = polynomial_of(rewriter, product->inputs[side]);
    Polynomial outer = polynomial_of(rewriter, product->inputs[1 - side]);
    const Node* gate = rewriter.producer(outer.variable);
    if (!x.is_multiple() || gate == nullptr || gate->inputs.empty() ||
        rewriter.only_reader(outer.variable) == nullptr) {
      continue;
    }
    const Polynomial inner = polynomial_of(rewriter, gate->inputs[0]);
    if (x.variable.empty() || inner.variable != x.variable) continue;
    for (double& coefficient : outer.of) coefficient *= whole.of[1] * x.of[1];
    const auto activation = gated_activation(rewriter.graph(), outer, *gate, inner);
    // Constants of a higher rank than x would add axes to the result, which the fused node cannot.
    const Index rank = std::max({whole.rank, x.rank, outer.rank, inner.rank});
    if (!activation || (rank > 0 && rank > rewriter.rank(x.variable).value_or(0))) continue;
    Node fused{"weft.Activation", {x.variable}, node.outputs, {}, node.name};
    set_activation(fused.attributes, *activation);
    return rewriter.replace(node, std::move(fused));
  }
}

}  // namespace weft::detail
