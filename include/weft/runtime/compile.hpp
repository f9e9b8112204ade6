// From a Graph to a Model.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "weft/runtime/compiler.hpp"
#include "weft/runtime/model.hpp"
#include "weft/runtime/pooled_model.hpp"

namespace weft {

/// Checks and optimizes `graph` and packs its weights. Move the graph in, and each weight is freed
/// as soon as it is packed. If no input has an open size, the model is also planned.
///
/// Throws an Error that names the node. One of the kind `unsupported` lists every such node.
inline Model compile(Graph graph, const OperatorRegistry& operators,
                     const ModelOptions& options = {}) {
  for (const std::string& name : options.disabled) {
    const auto is_named = [&](const Pass& pass) { return pass.name == name; };
    detail::require(name == "fold_constants" || name == "winograd" ||
                        std::any_of(operators.passes().begin(), operators.passes().end(), is_named),
                    "there is no optimization ", detail::quote(name), " to disable");
  }
  static_cast<void>(detail::core_speed());  // measured now, so that no request has to
  std::vector<Shape> fixed_shapes;
  for (const ValueInfo& input : graph.inputs) {
    detail::require(input.type.has_value(), "input ", detail::quote(input.name), " has no type");
    const auto is_open = [](Index size) { return size < 0; };
    if (input.shape && std::none_of(input.shape->begin(), input.shape->end(), is_open)) {
      fixed_shapes.push_back(*input.shape);
    }
  }
  Model model = detail::ModelAccess::make(std::make_shared<detail::PooledModel>(
      detail::compile_program(std::move(graph), operators, options)));
  if (fixed_shapes.size() == model.inputs().size()) model.prepare(fixed_shapes);
  return model;
}

}  // namespace weft
