// Loading ONNX models, and reading them as graphs. It needs protozero: link `weft::onnx`.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "weft/onnx/read.hpp"  // IWYU pragma: export
#include "weft/runtime.hpp"    // IWYU pragma: export
#include "weft/runtime/compile.hpp"

namespace weft {
namespace detail::onnx {

inline void list_unknown_operators(const Graph& graph, const OperatorRegistry& operators,
                                   UnsupportedList& unsupported) {
  for (const Node& node : graph.nodes) {
    check_support(node, operators, unsupported);
    for (const Attribute& attribute : node.attributes) {
      if (const auto* inner = std::get_if<Subgraph>(&attribute.value)) {
        list_unknown_operators(**inner, operators, unsupported);
      }
    }
  }
}

inline Model load(ReadModel model, const OperatorRegistry& operators, const ModelOptions& options) {
  // An incomplete graph cannot be compiled, but its error should still name every unknown operator.
  if (!model.unsupported.empty()) list_unknown_operators(model.graph, operators, model.unsupported);
  return compile(complete_graph(std::move(model)), operators, options);
}

}  // namespace detail::onnx

/// `compile` of `read_onnx`. Throws an Error that names the file and the cause; an `unsupported`
/// one lists every node, type and opset that Weft lacks. Any number of threads may load at once.
inline Model load_onnx(const std::filesystem::path& path, const OperatorRegistry& operators,
                       const ModelOptions& options = {}, const OnnxOptions& onnx_options = {}) {
  namespace onnx = detail::onnx;
  const detail::DisposalScope scope(nullptr, detail::large_weight_bytes);
  return detail::naming_file(path, [&] {
    auto model =
        onnx::ModelReader(onnx::MessageSource(path, onnx::Message::model), onnx_options).read();
    return onnx::load(std::move(model), operators, options);
  });
}

/// The same from memory, which the model does not refer to afterwards.
inline Model load_onnx(std::span<const std::byte> bytes, const OperatorRegistry& operators,
                       const ModelOptions& options = {}, const OnnxOptions& onnx_options = {}) {
  namespace onnx = detail::onnx;
  const detail::DisposalScope scope(nullptr, detail::large_weight_bytes);
  return onnx::load(onnx::ModelReader(onnx::MessageSource(bytes), onnx_options).read(), operators,
                    options);
}

}  // namespace weft
