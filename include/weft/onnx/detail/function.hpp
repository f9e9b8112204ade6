// Model-local functions, and what the names in a function's body mean at one of its calls.
#pragma once

#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "weft/graph/graph.hpp"
#include "weft/onnx/detail/opsets.hpp"

namespace weft::detail::onnx {

/// Domain, name and overload.
using FunctionId = std::tuple<std::string_view, std::string_view, std::string_view>;

/// A FunctionProto. Its nodes and default attributes stay messages, to be read at each call.
struct Function {
  FunctionId id;
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  std::vector<std::string_view> nodes;
  std::vector<std::string_view> default_attributes;
  Opsets opsets;
  Index bytes = 0;
  bool is_being_inlined = false;
};

inline Function read_function(std::string_view message) {
  Function function;
  function.bytes = std::ssize(message);
  auto& [domain, name, overload] = function.id;
  for (Fields field(message); field.next();) {
    switch (field.number<FunctionField>()) {
      case FunctionField::name: name = field.bytes(); break;
      case FunctionField::domain: domain = plain_domain(field.bytes()); break;
      case FunctionField::overload: overload = field.bytes(); break;
      case FunctionField::input: function.inputs.push_back(field.bytes()); break;
      case FunctionField::output: function.outputs.push_back(field.bytes()); break;
      case FunctionField::node: function.nodes.push_back(field.bytes()); break;
      case FunctionField::opset_import: function.opsets.add(field.bytes()); break;
      case FunctionField::default_attribute:
        function.default_attributes.push_back(field.bytes());
        break;
    }
  }
  return function;
}

/// The surroundings of a node: the model itself, or one call of a function.
struct Scope {
  const Opsets* opsets;
  std::string prefix{};  ///< Keeps a call's own values apart. Empty outside functions.
  std::unordered_map<std::string_view, std::string> arguments{};
  Attributes attributes{};

  /// The name in the graph of what is called `name` here.
  [[nodiscard]] std::string resolve(std::string_view name) const {
    if (prefix.empty() || name.empty()) return std::string(name);
    const auto argument = arguments.find(name);
    return argument != arguments.end() ? argument->second : cat(prefix, name);
  }
};

}  // namespace weft::detail::onnx
