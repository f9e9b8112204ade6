// From a Graph to a Model.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "weft/platform/detail/caches.hpp"
#include "weft/runtime/detail/compiler.hpp"
#include "weft/runtime/detail/pooled_model.hpp"
#include "weft/runtime/model.hpp"

namespace weft {
namespace detail {

/// Loading frees each weight once it is packed. Unmapping one of this size holds the lock on the
/// address space for some hundred microseconds, so larger ones go in pieces. Smaller ones keep
/// their pages, which the allocator uses again.
inline constexpr Index large_weight_bytes = Index{2} << 20;

}  // namespace detail

/// Checks and optimizes `graph` and packs its weights. Move the graph in, and each weight is freed
/// as soon as it is packed. If no input has an open size, the model is also planned.
///
/// Throws an Error that names the node. One of the kind `unsupported` lists every such node.
inline Model compile(Graph graph, const OperatorRegistry& operators,
                     const ModelOptions& options = {}) {
  for (const std::string& name : options.disabled) {
    // Besides the passes, there is the compiler's own folding, and the methods that an operator
    // asks about through `Setup::allows`.
    const auto is_named = [&](const Pass& pass) { return pass.name == name; };
    detail::require(name == "fold_constants" || name == "winograd" || name == "int8_activations" ||
                        std::any_of(operators.passes().begin(), operators.passes().end(), is_named),
                    "there is no optimization ", detail::quote(name), " to disable");
  }
  // These are measured on their first use. Do that now, so that no request has to.
  static_cast<void>(detail::core_speed());
  static_cast<void>(detail::cache_sizes());
  const detail::DisposalScope scope(nullptr, detail::large_weight_bytes);
  std::vector<Shape> fixed_shapes;
  for (const ValueInfo& input : graph.inputs) {
    detail::require(input.type.has_value(), "input ", detail::quote(input.name), " has no type");
    if (detail::has_fixed_shape(input)) fixed_shapes.push_back(*input.shape);
  }
  Model model = detail::Access::make<Model>(detail::make_owned<detail::PooledModel>(
      detail::compile_program(std::move(graph), operators, options)));
  if (fixed_shapes.size() == model.inputs().size()) model.prepare(fixed_shapes);
  return model;
}

}  // namespace weft
