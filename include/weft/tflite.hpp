// Loading TFLite models, and reading them as graphs. It needs FlatBuffers: link `weft::tflite`.
#pragma once

#include <filesystem>
#include <span>

#include "weft/runtime.hpp"  // IWYU pragma: export
#include "weft/runtime/compile.hpp"
#include "weft/tflite/read.hpp"  // IWYU pragma: export

namespace weft {

/// `compile` of `read_tflite`. Throws an Error that names the file and the cause; an `unsupported`
/// one lists all that Weft lacks. Any number of threads may load at once.
inline Model load_tflite(const std::filesystem::path& path, const OperatorRegistry& operators,
                         const ModelOptions& options = {},
                         const TfliteOptions& tflite_options = {}) {
  const detail::DisposalScope scope(nullptr, detail::large_weight_bytes);
  Graph graph = read_tflite(path, tflite_options);
  return detail::naming_file(path, [&] { return compile(std::move(graph), operators, options); });
}

/// The same from memory, which the model does not refer to afterwards.
inline Model load_tflite(std::span<const std::byte> bytes, const OperatorRegistry& operators,
                         const ModelOptions& options = {},
                         const TfliteOptions& tflite_options = {}) {
  return compile(read_tflite(bytes, tflite_options), operators, options);
}

}  // namespace weft
