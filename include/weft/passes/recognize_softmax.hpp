// Turns Softmax and LogSoftmax, as exporters spell them out, into single nodes:
//
//     s = x - max(x);  exp(s) / sum(exp(s)), or s - log(sum(exp(s)))
//
// Besides being faster, the single node keeps the small results that the second form rounds to 0.
#pragma once

#include "weft/passes/recognize_normalizations.hpp"

namespace weft::detail {

inline void recognize_softmax(Rewriter& graph, Node& node) {
  const bool is_log = node.op == "Sub";
  if (!is_log && node.op != "Div") return;
  const auto argument_of = [&](const std::string& name, std::string_view op) {
    const Node* producer = graph.producer(name, op);
    return producer != nullptr ? producer->inputs[0] : std::string();
  };
  const Node* sum = graph.producer(is_log ? argument_of(node.inputs[1], "Log") : node.inputs[1]);
  const Ints axes = reduced_axes(graph, sum, "ReduceSum");
  if (axes.size() != 1) return;
  const std::string shifted = argument_of(sum->inputs[0], "Exp");
  const Node* shift = graph.producer(shifted, "Sub");
  if (shift == nullptr || node.inputs[0] != (is_log ? shifted : sum->inputs[0])) return;
  const Node* peak = graph.producer(shift->inputs[1]);
  if (reduced_axes(graph, peak, "ReduceMax") != axes || peak->inputs[0] != shift->inputs[0]) return;
  graph.replace(node, {is_log ? "LogSoftmax" : "Softmax",
                       {shift->inputs[0]},
                       node.outputs,
                       {{"axis", axes[0]}},
                       node.name});
}

}  // namespace weft::detail
