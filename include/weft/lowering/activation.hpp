// Activations in graphs: which nodes are one, and how a fused node carries one.
#pragma once

#include <limits>
#include <optional>
#include <string>

#include "weft/core/activation.hpp"
#include "weft/graph/graph.hpp"

namespace weft::detail {

inline void set_activation(Attributes& attributes, const Activation& activation) {
  attributes.set("weft.activation", static_cast<Index>(activation.kind));
  attributes.set("weft.alpha", activation.alpha);
  attributes.set("weft.beta", activation.beta);
}

/// Returns the activation that `set_activation` stored, or one of the kind `none`.
inline Activation get_activation(const Attributes& attributes) {
  const auto kind = attributes.get<Index>("weft.activation", 0);
  require(kind >= 0 && kind <= static_cast<Index>(ActivationKind::gelu_tanh),
          "there is no activation number ", kind);
  return {static_cast<ActivationKind>(kind), attributes.get<float>("weft.alpha", 0),
          attributes.get<float>("weft.beta", 0)};
}

inline Activation gelu_form(const Attributes& attributes) {
  const auto form = attributes.get<std::string>("approximate", "none");
  require(form == "none" || form == "tanh", R"(approximate must be "none" or "tanh", not )",
          quote(form));
  return form == "tanh" ? Activation::gelu_tanh() : Activation::gelu();
}

/// The Activation that a node's name and attributes spell. Throws if the attributes are wrong.
inline std::optional<Activation> declared_activation(const Node& node) {
  const std::string_view op = node.op;
  const auto number = [&](std::string_view name, float fallback) {
    return node.attributes.get<float>(name, fallback);
  };
  if (op == "Relu") return Activation::relu();
  if (op == "Sigmoid") return Activation::sigmoid();
  if (op == "Tanh") return Activation::tanh();
  if (op == "HardSwish") return Activation::hard_swish();
  if (op == "LeakyRelu") return Activation::leaky_relu(number("alpha", 0.01F));
  if (op == "Elu") return Activation::elu(number("alpha", 1));
  if (op == "weft.Activation") return get_activation(node.attributes);
  if (op == "HardSigmoid") {
    return Activation::hard_sigmoid(number("alpha", 0.2F), number("beta", 0.5F));
  }
  if (op == "Clip" && node.opset < 11) {
    constexpr float largest = std::numeric_limits<float>::max();
    return Activation::clamp(number("min", -largest), number("max", largest));
  }
  if (op == "Gelu" || op == "com.microsoft.Gelu") return gelu_form(node.attributes);
  if (op == "com.microsoft.FastGelu" && node.inputs.size() == 1) return Activation::gelu_tanh();
  const bool is_silu = (op == "Swish" && number("alpha", 1) == 1) ||
                       (op == "com.microsoft.QuickGelu" && number("alpha", 0) == 1);
  return is_silu ? std::optional(Activation::silu()) : std::nullopt;
}

/// What `node` does to its first input, if that is an Activation. For a node with wrong attributes
/// it returns nothing, so that it stays in the graph and is reported under its own name.
inline std::optional<Activation> activation_of(const Node& node, const Graph& graph) {
  if (node.op != "Clip" || node.opset < 11) {
    try {
      return declared_activation(node);
    } catch (const Error&) {
      return std::nullopt;
    }
  }
  constexpr float infinity = std::numeric_limits<float>::infinity();
  Activation clamp = Activation::clamp(-infinity, infinity);
  for (std::size_t i = 1; i < node.inputs.size(); ++i) {
    if (node.inputs[i].empty()) continue;
    const auto bound = graph.constants.find(node.inputs[i]);
    if (bound == graph.constants.end() || bound->second.type() != DataType::f32 ||
        bound->second.shape().elements() != 1) {
      return std::nullopt;
    }
    (i == 1 ? clamp.alpha : clamp.beta) = bound->second.values<float>()[0];
  }
  return clamp;
}

}  // namespace weft::detail
