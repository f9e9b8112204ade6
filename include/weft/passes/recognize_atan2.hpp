// Turns atan2, as PyTorch's exporters spell it out, into the function that the model's author
// meant:
//
//     a = atan(y / x);  where(x < 0, where(y > 0, a + pi, a - pi), a)
//
// That form is wrong where y is exactly 0. It gives NaN for 0 at the origin, and -pi for pi to its
// left. Speech models take the phase of a spectrogram this way, and its first bin always has such a
// y. They sound right in other runtimes only because of the rounding errors in those transforms.
#pragma once

#include <cmath>
#include <numbers>

#include "weft/passes/polynomial.hpp"

namespace weft::detail {

inline void recognize_atan2(Rewriter& graph, Node& node) {
  if (node.op != "Where") return;
  // Whether `name` is `left op number`.
  const auto is = [&](const std::string& name, std::string_view op, const std::string& left,
                      double number) {
    const Node* producer = graph.producer(name, op);
    if (producer == nullptr || producer->inputs[0] != left) return false;
    const Polynomial right = polynomial_of(graph, producer->inputs[1], 0);
    return right.variable.empty() && right.rank == 0 && right.is_near({number});
  };
  const std::string& angle = node.inputs[2];
  const Node* atan = graph.producer(angle, "Atan");
  const Node* quotient = atan != nullptr ? graph.producer(atan->inputs[0], "Div") : nullptr;
  const Node* left_half = graph.producer(node.inputs[1], "Where");
  if (quotient == nullptr || left_half == nullptr ||
      !is(node.inputs[0], "Less", quotient->inputs[1], 0) ||
      !is(left_half->inputs[0], "Greater", quotient->inputs[0], 0) ||
      !is(left_half->inputs[1], "Add", angle, std::numbers::pi) ||
      !is(left_half->inputs[2], "Sub", angle, std::numbers::pi) ||
      graph.type(angle) == DataType::f64) {
    return;
  }
  graph.replace(node, {"weft.Atan2", quotient->inputs, node.outputs, {}, node.name});
}

}  // namespace weft::detail
