// Makes atan2(0, 0) give 0, as it does in the frameworks that models come from.
//
// ONNX has no such operator. Exporters spell it as atan(y / x), with pi added or subtracted where x
// is negative, and that is NaN at the origin. Speech models take the phase of a spectrogram this
// way. They work in other runtimes only because the rounding errors of a transform keep an empty
// bin from being exactly 0.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "weft/passes/polynomial.hpp"

namespace weft::detail {

inline void guard_atan2(Rewriter& graph, Node& node) {
  const Node* quotient = node.op == "Atan" ? graph.producer(node.inputs[0], "Div") : nullptr;
  if (quotient == nullptr) return;
  const auto adds_half_turn = [&](const Node* reader) {
    if (reader->op != "Add") return false;
    const Polynomial added = polynomial_of(graph, reader->inputs[1], 0);
    return added.variable.empty() && std::abs(added.of[0] - std::numbers::pi) < 1e-3;
  };
  if (!std::ranges::any_of(graph.readers(node.outputs[0]), adds_half_turn)) return;
  graph.replace(node, {"weft.AtanOfQuotient", quotient->inputs, node.outputs, {}, node.name});
}

}  // namespace weft::detail
