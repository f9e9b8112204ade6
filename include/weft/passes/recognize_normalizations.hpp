// Turns layer and RMS normalization, as exporters spell them out, into single nodes:
//
//     d = x - mean(x), or x itself;  d / sqrt(mean(d^2) + epsilon) [* scale] [+ bias]
//
// A constant of rank 1 is as good as a scalar here: x has an axis to average over, so such a
// constant cannot raise the rank of the result.
#pragma once

#include <optional>
#include <string>

#include "weft/passes/polynomial.hpp"
#include "weft/plan/operand.hpp"

namespace weft::detail {

/// The axes that `node` reduces. Empty unless it is an `op` that keeps its axes and lists them as
/// constants.
inline Ints reduced_axes(const Rewriter& rewriter, const Node* node, std::string_view op) {
  if (node == nullptr || node->op != op) return {};
  try {
    if (!node->attributes.flag("keepdims", true)) return {};
    const Tensor* axes = rewriter.constant(*node, 1);
    return axes != nullptr ? Operand(*axes).ints() : node->attributes.get<Ints>("axes", {});
  } catch (const Error&) {
    return {};  // The node stays, and is reported under its own name.
  }
}

/// The value v for which `name` is sqrt(v), or with `inverse` is 1 / sqrt(v). Empty if there is
/// none.
inline std::string radicand_of(Rewriter& rewriter, const std::string& name, bool inverse) {
  const Node* node = rewriter.only_reader(name) != nullptr ? rewriter.producer(name) : nullptr;
  if (node == nullptr) return {};
  const auto is_number = [&](std::size_t position, double expected) {
    const Polynomial value = polynomial_of(rewriter, node->inputs[position], 0);
    return value.variable.empty() && value.rank <= 1 && value.of[0] == expected;
  };
  if (node->op == "Pow") return is_number(1, inverse ? -0.5 : 0.5) ? node->inputs[0] : "";
  if (inverse) {
    if (node->op != "Reciprocal" && (node->op != "Div" || !is_number(0, 1))) return {};
    node = rewriter.producer(node->inputs.back());
  }
  return node != nullptr && node->op == "Sqrt" ? node->inputs[0] : "";
}

/// The "weft.Standardize" node that computes `deviation / sqrt(radicand)`, if `radicand` is the
/// mean square of `deviation` plus an epsilon.
inline std::optional<Node> standardizing_node(Rewriter& rewriter, const std::string& deviation,
                                              const std::string& radicand) {
  if (radicand.empty()) return std::nullopt;
  const Polynomial padded = polynomial_of(rewriter, radicand, 1);
  const Node* variance = rewriter.producer(padded.variable);
  const Ints axes = reduced_axes(rewriter, variance, "ReduceMean");
  if (axes.empty() || !padded.is_linear() || padded.of[1] != 1 || padded.rank > 1 ||
      padded.variable == radicand) {
    return std::nullopt;
  }
  const Polynomial square = polynomial_of(rewriter, variance->inputs[0], 1);
  if (square.of != Polynomial::Coefficients{0, 0, 1} || square.rank > 1) return std::nullopt;

  // Some exporters subtract the mean twice: for the variance, and for the result.
  const Node* difference = rewriter.producer(deviation, "Sub");
  const Node* squared = rewriter.producer(square.variable, "Sub");
  const bool is_same_difference =
      difference != nullptr && squared != nullptr && difference->inputs == squared->inputs;
  if (square.variable != deviation && !is_same_difference) return std::nullopt;
  const Node* mean = is_same_difference ? rewriter.producer(difference->inputs[1]) : nullptr;
  const bool centered = mean != nullptr && reduced_axes(rewriter, mean, "ReduceMean") == axes &&
                        mean->inputs[0] == squared->inputs[0];
  return Node{"weft.Standardize",
              {centered ? mean->inputs[0] : deviation, "", ""},
              {},
              {{"axes", axes},
               {"epsilon", static_cast<float>(padded.of[0])},
               {"centered", Index{centered ? 1 : 0}}}};
}

/// If a "weft.Standardize" node produces `input`, returns a copy that takes the constant `factor`
/// as its scale (position 1) or its bias (position 2).
inline std::optional<Node> with_factor(Rewriter& rewriter, const std::string& input,
                                       const std::string& factor, std::size_t position) {
  const Node* node = rewriter.producer(input, "weft.Standardize");
  if (node == nullptr || node->inputs.size() != 3 || !node->inputs[position].empty() ||
      !node->inputs[2].empty() || rewriter.only_reader(input) == nullptr ||
      rewriter.constant(factor) == nullptr) {
    return std::nullopt;
  }
  Node fused = *node;
  fused.inputs[position] = factor;
  return fused;
}

inline void recognize_normalizations(Rewriter& rewriter, Node& node) {
  if (node.op != "Div" && node.op != "Mul" && node.op != "Add") return;
  std::optional<Node> fused;
  for (std::size_t side = 0; !fused && side < (node.op == "Div" ? 1U : 2U); ++side) {
    const std::string& main = node.inputs[side];
    const std::string& other = node.inputs[1 - side];
    if (node.op != "Div") fused = with_factor(rewriter, main, other, node.op == "Mul" ? 1 : 2);
    if (node.op != "Add" && !fused) {
      fused = standardizing_node(rewriter, main, radicand_of(rewriter, other, node.op == "Mul"));
    }
  }
  if (!fused) return;
  fused->outputs = node.outputs;
  fused->name = node.name;
  rewriter.replace(node, std::move(*fused));
}

}  // namespace weft::detail
