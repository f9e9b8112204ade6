// Turns attention, as exporters spell it out, into one node:
//
//     softmax(scale Q K^T + bias) V
//
// The scale may be on the scores or on either factor. The bias may be a mask that fills scores with
// a huge negative number, or both, and PyTorch's exporter replaces the NaN of a fully masked row
// with 0.
#pragma once

#include <cmath>

#include "weft/passes/polynomial.hpp"

namespace weft::detail {

/// Follows `name` back through multiplications by scalars, which it collects in `scale`.
inline std::string without_scale(Rewriter& graph, const std::string& name, double& scale) {
  const Polynomial scaled = polynomial_of(graph, name, 2);
  if (scaled.variable.empty() || !scaled.is_multiple() || scaled.rank > 1 ||
      !std::isnormal(static_cast<float>(scale * scaled.of[1]))) {
    return name;
  }
  scale *= scaled.of[1];
  return scaled.variable;
}

/// The producer of a value that has no other reader, if it is an `op`.
inline const Node* private_producer(Rewriter& graph, const std::string& name, std::string_view op) {
  return graph.only_reader(name) != nullptr ? graph.producer(name, op) : nullptr;
}

/// The value of a float32 constant of one element, and otherwise NaN.
inline double number_of(Rewriter& graph, const std::string& name) {
  const Polynomial value = polynomial_of(graph, name, 0);
  return value.variable.empty() ? value.of[0] : std::nan("");
}

/// Follows a value back through the casts that exporters leave where a model asks for float32.
inline std::string without_casts(Rewriter& graph, std::string name) {
  while (const Node* cast = private_producer(graph, name, "Cast")) {
    if (cast->attributes.get<Index>("to", 0) != onnx_type_number(DataType::f32) ||
        graph.only_reader(cast->inputs[0]) == nullptr ||
        graph.type(cast->inputs[0]) == DataType::f64) {
      break;
    }
    name = cast->inputs[0];
  }
  return name;
}

/// If `name` is the scaled product of two values, gives `fused` those and the scale.
inline bool take_scores(Rewriter& graph, const std::string& name, Node& fused) {
  double scale = 1;
  const Node* product =
      private_producer(graph, without_scale(graph, without_casts(graph, name), scale), "MatMul");
  if (product == nullptr || graph.only_reader(name) == nullptr) return false;
  for (const std::size_t i : {0U, 1U})
    fused.inputs[i] = without_scale(graph, product->inputs[i], scale);
  fused.attributes.set("weft.scale", static_cast<float>(scale));
  return true;
}

/// The same for scores that have been through up to `steps` additions of a bias or masks. Those
/// nodes are applied to the bias of `fused` instead.
// NOLINTNEXTLINE(misc-no-recursion): bounded by `steps`.
inline bool take_masked_scores(Rewriter& graph, const std::string& name, Node& fused,
                               int steps = 2) {
  if (take_scores(graph, name, fused)) return true;
  const Node* sum = private_producer(graph, name, "Add");
  const Node* choice = private_producer(graph, name, "Where");
  if (steps == 0 || (sum == nullptr && choice == nullptr)) return false;

  Node step = sum != nullptr ? *sum : *choice;
  const std::size_t first = sum != nullptr ? 0 : 1;
  for (const std::size_t side : {0U, 1U}) {
    std::string& scores = step.inputs[first + side];
    const std::string& other = step.inputs[first + 1 - side];
    // Adding so large a number to a score gives that number.
    constexpr double absorbing = -1e20;
    if (sum == nullptr && !(number_of(graph, other) < absorbing)) continue;
    if (!take_masked_scores(graph, scores, fused, steps - 1)) continue;

    std::string& bias = fused.inputs[3];
    if (sum != nullptr && bias.empty()) {
      bias = other;
    } else {
      scores = bias.empty() ? graph.add_constant("zero", Tensor::scalar(0.0F)) : bias;
      step.outputs = {graph.new_name(name)};
      bias = graph.add(step).outputs[0];
    }
    return true;
  }
  return false;
}

inline void recognize_attention(Rewriter& graph, Node& node) {
  if (node.op != "MatMul" || graph.only_reader(node.inputs[0]) == nullptr) return;
  std::string weights = node.inputs[0];
  const Node* guard = graph.producer(weights, "Where");
  if (guard != nullptr) {
    const Node* test = private_producer(graph, guard->inputs[0], "IsNaN");
    weights = guard->inputs[2];
    if (test == nullptr || test->inputs[0] != weights || number_of(graph, guard->inputs[1]) != 0 ||
        graph.readers(weights).size() != 2 || graph.is_output(weights)) {
      return;
    }
  }
  const Node* softmax = graph.producer(without_casts(graph, weights), "Softmax");
  if (softmax == nullptr) return;

  Node fused{"weft.Attention", {"", "", node.inputs[1], ""},
             node.outputs,     softmax->attributes,
             softmax->name,    softmax->opset};
  fused.attributes.set("weft.zeroes_nan", Index{guard != nullptr ? 1 : 0});
  if (take_masked_scores(graph, softmax->inputs[0], fused)) graph.replace(node, std::move(fused));
}

}  // namespace weft::detail
