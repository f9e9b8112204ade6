// What a caller can say about reading a TFLite file.
#pragma once

#include <string>

#include "weft/core/arithmetic.hpp"

namespace weft {

/// The limits are far above what real models need. Past one, reading stops with a `limit` error
/// that names it.
struct TfliteOptions {
  /// The signature to load, such as "serving_default". Inputs and outputs then have its names and
  /// its order. By default they are those of the file's first subgraph, as LiteRT's
  /// `get_input_details` and `get_output_details` list them.
  std::string signature{};

  /// Nodes of the graph that the file becomes, with those of every call of a subgraph.
  Index max_nodes = 1'000'000;

  /// Subgraphs that call each other.
  Index max_nesting = 32;

  /// The most by which the graph may be larger than 32 times the file. Sparse weights, state and
  /// tables that are shared all grow when they are read.
  Index max_extra_bytes = Index{256} << 20;
};

}  // namespace weft
