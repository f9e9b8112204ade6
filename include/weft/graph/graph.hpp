// A network as plain data: nodes that name their inputs and outputs. Operators mean what they mean
// in ONNX. Nothing here checks a graph or knows an operator; making a Model of it does.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "weft/graph/attributes.hpp"
#include "weft/graph/description.hpp"
#include "weft/graph/value_info.hpp"

namespace weft {

/// The newest ONNX operator set whose meanings Weft knows.
inline constexpr int newest_opset = 29;

struct Node {
  /// The ONNX name, such as "Conv". One from another domain has that in front:
  /// "com.microsoft.QGemm".
  std::string op;
  std::vector<std::string> inputs{};   ///< An empty name is an optional input that is left out.
  std::vector<std::string> outputs{};  ///< An empty name is an output that nobody wants.
  Attributes attributes{};
  std::string name{};        ///< For messages. May be empty.
  int opset = newest_opset;  ///< The version of the operator's domain.
};

/// A value that the model keeps for itself, and that is neither an input nor an output. A Stream
/// carries it from each step to the next. Any other request starts from `initial`.
struct StateVariable {
  std::string name;  ///< Under which nodes read it.
  std::string next;  ///< The value that it has in the next step, of the same type and shape.
  Tensor initial;
};

/// A subgraph may also read the values of the graphs around it.
struct Graph {
  std::vector<ValueInfo> inputs{};  ///< Without those that are constants.
  std::vector<ValueInfo> outputs{};
  std::unordered_map<std::string, Tensor> constants{};
  std::vector<Node> nodes{};
  ModelDescription description{};      ///< Empty in a subgraph.
  std::vector<StateVariable> state{};  ///< Likewise.
};

/// For messages: `node "conv_3" (Conv)`. A node with no name goes by its first output.
inline std::string to_string(const Node& node) {
  const bool by_output = node.name.empty() && !node.outputs.empty();
  return detail::cat("node ", detail::quote(by_output ? node.outputs.front() : node.name), " (",
                     printable(node.op), ")");
}

}  // namespace weft
