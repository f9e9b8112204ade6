// FusedConv and FusedGemm, which ONNX Runtime's optimizer writes. Each names the operator that
// followed it in its attribute "activation", and has that operator's attributes among its own.
#pragma once

#include <algorithm>
#include <optional>

#include "weft/lowering/elementwise/rules.hpp"
#include "weft/lowering/linear/conv.hpp"
#include "weft/lowering/linear/matmul.hpp"

namespace weft::detail {

/// The node that the attributes describe, in the opset in which Clip has attributes too.
inline Node fused_activation_node(const Attributes& attributes) {
  Node node{.op = attributes.get<std::string>("activation", ""), .opset = 6};
  const auto listed = attributes.get<Floats>("activation_params", {});
  const bool is_clip = node.op == "Clip";
  if (!listed.empty()) node.attributes.set(is_clip ? "min" : "alpha", listed[0]);
  if (listed.size() > 1) node.attributes.set(is_clip ? "max" : "beta", listed[1]);
  for (const char* name : {"alpha", "beta", "gamma"}) {
    if (const auto* value = attributes.find<float>(cat("activation_", name))) {
      node.attributes.set(name, *value);
    }
  }
  return node;
}

/// The activation goes into the epilogue if it can, and is otherwise a step of its own.
template <class Product>
class WithActivation {
 public:
  template <class Form>
  WithActivation(Setup& setup, Form form)
      : node_(fused_activation_node(setup.attributes())),
        rule_(separate_rule(node_)),
        product_(setup, form, declared_activation(node_).value_or(Activation{})) {}

  Lowered plan(Planner& planner, const Operands& in) const {
    const Operand result = product_.plan(planner, in);
    return rule_ == nullptr ? result : rule_->formula({node_, {Term(planner, result)}}).operand();
  }

 private:
  static const Rule* separate_rule(const Node& node) {
    if (node.op.empty() || declared_activation(node)) return nullptr;
    for (const Rule& rule : formula::activation_rules) {
      if (rule.op == node.op && rule.inputs.most == 1) return &rule;
    }
    fail_unsupported("activation ", quote(node.op), " is not supported");
  }

  Node node_;
  const Rule* rule_;
  Product product_;
};

}  // namespace weft::detail
