// What a model says of itself, apart from its nodes and the types of its inputs and outputs.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace weft {

/// The texts are the file's own bytes, and are empty where it says nothing. Pass them through
/// `printable` before showing them.
struct ModelDescription {
  std::string name{};  ///< Of the graph.
  std::string doc{};
  std::string domain{};
  std::int64_t version = 0;  ///< Of the model, as its author numbers it.
  std::string producer{};    ///< The tool that wrote the file.
  std::string producer_version{};
  std::int64_t format_version = 0;  ///< For ONNX, the IR version.

  /// The version of each operator set that the file imports. ONNX's own is under "ai.onnx".
  std::map<std::string, int, std::less<>> opsets{};

  std::map<std::string, std::string, std::less<>> metadata{};

  /// For each input and output that names an open size, the names of all its axes, such as
  /// `{"batch", "", "height", "width"}`.
  std::map<std::string, std::vector<std::string>, std::less<>> axis_names{};

  /// Whether the model has a random operator. It is set when a Model is made.
  bool is_random = false;
};

}  // namespace weft
