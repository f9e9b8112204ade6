// Turns any element-wise function from one 8-bit tensor to another into a table of 256 bytes.
//
// Each node that depends on nothing but one such tensor and scalars gets a twin that works on all
// 256 values instead. The twin of a QuantizeLinear is its table, which constant folding computes.
#pragma once

#include <unordered_map>

#include "weft/passes/quantized/coded.hpp"

namespace weft::detail {

class Tabulator {
 public:
  void visit(Rewriter& graph, Node& node) {
    const bool quantizes = node.op == "QuantizeLinear";
    if (quantizes || node.op == "DequantizeLinear") {
      if (const auto coded = if_per_tensor(coded_side(graph, &node))) {
        return quantizes ? quantize(graph, node, *coded) : dequantize(graph, node, *coded);
      }
    } else if (is_elementwise(node.op)) {
      apply(graph, node);
    }
  }

 private:
  /// `table` names what the value is for each bit pattern of `source`.
  struct Twin {
    std::string source;
    std::string table;
    bool is_real = false;
  };

  static bool is_elementwise(std::string_view op) {
    return is_one_of(op,
                     {"Relu",        "LeakyRelu", "PRelu", "Elu",  "Selu",  "Celu",     "Sigmoid",
                      "HardSigmoid", "HardSwish", "Tanh",  "Gelu", "Mish",  "Softplus", "Softsign",
                      "Clip",        "Abs",       "Neg",   "Sign", "Floor", "Ceil",     "Round",
                      "Reciprocal",  "Sqrt",      "Exp",   "Log",  "Erf",   "Sin",      "Cos",
                      "Tan",         "Atan",      "Add",   "Sub",  "Mul",   "Div",      "Pow",
                      "Min",         "Max"});
  }

  static bool is_scalar(Rewriter& graph, const std::string& name) {
    const std::optional<Coded> coded = dequantized(graph, name);
    const Tensor* value = graph.constant(coded ? coded->values : name);
    return name.empty() || (value != nullptr && value->shape().rank() == 0);
  }

  const Twin& add_twin(Rewriter& graph, const Node& node, Strings inputs,
                       const std::string& source) {
    Node twin = node;
    twin.inputs = std::move(inputs);
    twin.outputs = {graph.new_name(node.outputs[0])};
    return twins_[node.outputs[0]] = {source, graph.add(std::move(twin)).outputs[0],
                                      node.op != "QuantizeLinear"};
  }

  void dequantize(Rewriter& graph, const Node& node, const Coded& x) {
    if (graph.constant(x.values) != nullptr) return;
    Twin& codes = twins_[x.values];
    if (codes.table.empty()) codes = {x.values, graph.add_constant("all_bytes", all_bytes(x.type))};
    add_twin(graph, node, {codes.table, x.scale, x.zero}, codes.source);
  }

  void apply(Rewriter& graph, const Node& node) {
    Strings inputs = node.inputs;
    std::string source;
    for (std::string& input : inputs) {
      const auto found = twins_.find(input);
      if (found == twins_.end() && is_scalar(graph, input)) continue;
      if (found == twins_.end() || !found->second.is_real) return;
      if (!source.empty() && source != found->second.source) return;
      source = found->second.source;
      input = found->second.table;
    }
    if (!source.empty()) add_twin(graph, node, std::move(inputs), source);
  }

  void quantize(Rewriter& graph, Node& node, const Coded& y) {
    const auto found = twins_.find(node.inputs[0]);
    if (found == twins_.end()) return;
    const std::optional<Coded> x = dequantized(graph, node.inputs[0]);
    const Twin& twin = add_twin(graph, node, {found->second.table, y.scale, y.zero},
                                std::string(found->second.source));
    Node fused{.op = "weft.LookUp",
               .inputs = {twin.source, twin.table},
               .outputs = node.outputs,
               .name = node.name};
    if (x) {  // a linear map is quicker than a table, and often changes nothing
      fused.op = "weft.Requantize";
      fused.inputs = {x->values, x->scale, x->zero, y.scale, y.zero};
    }
    graph.replace(node, std::move(fused));
  }

  std::unordered_map<std::string, Twin> twins_;
};

inline void tabulate_functions(Graph& whole) {
  Tabulator tabulator;
  rewrite(whole, [&](Rewriter& graph, Node& node) { tabulator.visit(graph, node); });
}

}  // namespace weft::detail
