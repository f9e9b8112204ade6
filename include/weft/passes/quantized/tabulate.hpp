// Turns any element-wise function from one 8-bit tensor to another into a table of 256 bytes.
//
// The pass evaluates nothing itself. For each node that depends only on one 8-bit tensor, the
// "source", and on scalars, it adds a copy that works on a constant with all 256 values in place of
// the source. When such a chain reaches a QuantizeLinear, the output of that node's copy is the
// table, and the node becomes a look-up. Constant folding then computes the table, and the copies
// that led to none are dropped as unused.
#pragma once

#include <unordered_map>

#include "weft/passes/quantized/qdq.hpp"

namespace weft::detail {

class Tabulator {
 public:
  void operator()(Rewriter& graph, Node& node) {
    const bool quantizes = node.op == "QuantizeLinear";
    if (quantizes || node.op == "DequantizeLinear") {
      if (const auto qdq = if_per_tensor(qdq_value(graph, &node))) {
        return quantizes ? quantize(graph, node, *qdq) : dequantize(graph, node, *qdq);
      }
    } else if (is_elementwise(node.op)) {
      apply(graph, node);
    }
  }

 private:
  /// A value that is a function of `source`. `table` names its copy, which has an element for each
  /// bit pattern of the source.
  struct Tabulated {
    std::string source;
    std::string table;
    bool is_real = false;  ///< It is a float, and not a quantized integer.
  };

  static bool is_elementwise(std::string_view op) {
    return is_one_of(op, {"Relu",       "LeakyRelu",   "PRelu",
                          "Elu",        "Selu",        "Celu",
                          "Sigmoid",    "HardSigmoid", "HardSwish",
                          "Tanh",       "Gelu",        "Mish",
                          "Softplus",   "Softsign",    "Clip",
                          "Abs",        "Neg",         "Sign",
                          "Floor",      "Ceil",        "Round",
                          "Reciprocal", "Sqrt",        "Exp",
                          "Log",        "Erf",         "Sin",
                          "Cos",        "Tan",         "Atan",
                          "Add",        "Sub",         "Mul",
                          "Div",        "Pow",         "Min",
                          "Max",        "Swish",       "ThresholdedRelu",
                          "Shrink",     "Sinh",        "Cosh",
                          "Asin",       "Acos",        "Asinh",
                          "Acosh",      "Atanh"});
  }

  /// A name for the value as a scalar, if it is a constant of one element whose axes do not raise
  /// the rank of `source`.
  static std::optional<std::string> as_scalar(Rewriter& graph, const std::string& name,
                                              const std::string& source) {
    if (name.empty()) return name;
    const std::optional<QdqValue> qdq = dequantized(graph, name);
    const Tensor* value = graph.constant(qdq ? qdq->values : name);
    if (value == nullptr || value->shape().elements() != 1) return std::nullopt;
    if (value->shape().rank() == 0) return name;
    if (graph.rank(source).value_or(0) < value->shape().rank()) return std::nullopt;
    std::string scalar = graph.add_constant(name, value->reshaped({}));
    if (!qdq) return scalar;
    Node copy = *qdq->node;
    copy.inputs[0] = scalar;
    copy.outputs = {graph.new_name(name)};
    return graph.add(std::move(copy)).outputs[0];
  }

  /// A look-up would hide a zero point of the wrong type, which the DequantizeLinear reports. This
  /// checks it against the model's input or the matching QuantizeLinear. Inferring the type of any
  /// other source would mean planning most of the model.
  static bool agrees_with_source(Rewriter& graph, const QdqValue& x) {
    if (graph.producer(x.values) == nullptr) return graph.type(x.values).value_or(x.type) == x.type;
    const std::optional<QdqValue> made =
        qdq_value(graph, graph.producer(x.values, "QuantizeLinear"));
    return !made || made->type == x.type;
  }

  const Tabulated& add_copy(Rewriter& graph, const Node& node, Strings inputs,
                            const std::string& source) {
    Node copy = node;
    copy.inputs = std::move(inputs);
    copy.outputs = {graph.new_name(node.outputs[0])};
    return tabulated_[node.outputs[0]] = {source, graph.add(std::move(copy)).outputs[0],
                                          node.op != "QuantizeLinear"};
  }

  void dequantize(Rewriter& graph, const Node& node, const QdqValue& x) {
    if (graph.constant(x.values) != nullptr || !agrees_with_source(graph, x)) return;
    Tabulated& codes = tabulated_[x.values];
    if (codes.table.empty()) codes = {x.values, graph.add_constant("all_bytes", all_bytes(x.type))};
    add_copy(graph, node, {codes.table, x.scale, x.zero}, codes.source);
  }

  void apply(Rewriter& graph, const Node& node) {
    Strings inputs = node.inputs;
    std::string source;
    for (const std::string& input : inputs) {
      const auto found = tabulated_.find(input);
      if (found == tabulated_.end()) continue;
      if (!found->second.is_real || (!source.empty() && source != found->second.source)) return;
      source = found->second.source;
    }
    if (source.empty()) return;
    for (std::string& input : inputs) {
      const auto found = tabulated_.find(input);
      const auto copy =
          found != tabulated_.end() ? found->second.table : as_scalar(graph, input, source);
      if (!copy) return;
      input = *copy;
    }
    add_copy(graph, node, std::move(inputs), source);
  }

  void quantize(Rewriter& graph, Node& node, const QdqValue& y) {
    const auto found = tabulated_.find(node.inputs[0]);
    if (found == tabulated_.end()) return;
    const std::optional<QdqValue> x = dequantized(graph, node.inputs[0]);
    const Tabulated& copy = add_copy(graph, node, {found->second.table, y.scale, y.zero},
                                     std::string(found->second.source));
    Node fused{.op = "weft.LookUp",
               .inputs = {copy.source, copy.table},
               .outputs = node.outputs,
               .name = node.name};
    // With no function in between, a linear map is quicker, and often changes nothing. But where it
    // is all that reads a look-up, one table does both.
    const bool extends_table = x && graph.producer(x->values, "weft.LookUp") != nullptr &&
                               graph.only_reader(x->values) != nullptr &&
                               graph.only_reader(node.inputs[0]) != nullptr;
    if (x && !extends_table) {
      fused.op = "weft.Requantize";
      fused.inputs = {x->values, x->scale, x->zero, y.scale, y.zero};
    }
    graph.replace(node, std::move(fused));
  }

  std::unordered_map<std::string, Tabulated> tabulated_;
};

}  // namespace weft::detail
