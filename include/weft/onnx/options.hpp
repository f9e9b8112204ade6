// What a caller can say about reading an ONNX file.
#pragma once

#include <filesystem>

#include "weft/core/arithmetic.hpp"

namespace weft {

/// The limits are far above what real models need. Past one, reading stops with a `limit` error
/// that names it.
struct OnnxOptions {
  /// Where external data lies; it cannot lie anywhere else, not even through a link. By default,
  /// the folder of the model's file, and if that file is a link into a download cache, also that
  /// cache. A model that is read from memory has none.
  std::filesystem::path data_folder{};

  /// Nodes, with those of subgraphs and of every call of a function.
  Index max_nodes = 1'000'000;

  /// Subgraphs and function calls inside each other.
  Index max_nesting = 32;

  /// Attributes of one node.
  Index max_attributes = 256;

  /// The memory that the graph takes, with its weights.
  Index max_bytes = Index{16} << 30;
};

}  // namespace weft
