// What a model says of itself, apart from its nodes and the types of its inputs and outputs.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace weft {

/// What the integers of a quantized tensor stand for: `scale * (integer - zero_point)`.
struct TensorQuantization {
  std::vector<float> scales{};              ///< One for all, or one for each position along `axis`.
  std::vector<std::int64_t> zero_points{};  ///< As many.
  std::int64_t axis = 0;

  friend bool operator==(const TensorQuantization&, const TensorQuantization&) = default;
};

/// A named way to call a TFLite model. Each map leads from its name for a tensor to the file's.
struct Signature {
  std::map<std::string, std::string, std::less<>> inputs{};
  std::map<std::string, std::string, std::less<>> outputs{};
};

/// The texts are the file's own bytes, and are empty where it says nothing. Pass them through
/// `printable` before showing them.
struct ModelDescription {
  std::string name{};  ///< Of the graph.
  std::string doc{};
  std::string domain{};
  std::int64_t version = 0;  ///< Of the model, as its author numbers it.
  std::string producer{};    ///< The tool that wrote the file.
  std::string producer_version{};
  std::int64_t format_version = 0;  ///< ONNX's IR version, or TFLite's schema version.

  /// The version of each operator set that the file imports. ONNX's own is under "ai.onnx".
  std::map<std::string, int, std::less<>> opsets{};

  std::map<std::string, std::string, std::less<>> metadata{};

  /// For each input and output that names an open size, the names of all its axes, such as
  /// `{"batch", "", "height", "width"}`.
  std::map<std::string, std::vector<std::string>, std::less<>> axis_names{};

  /// For each input and output of a TFLite model that is quantized.
  std::map<std::string, TensorQuantization, std::less<>> quantization{};

  /// Those of a TFLite file, by their keys. `TfliteOptions::signature` chooses one.
  std::map<std::string, Signature, std::less<>> signatures{};

  /// Whether the model has a `Graph::state`, which a Stream keeps from step to step.
  bool has_state = false;

  /// Whether the model has a random operator. It is set when a Model is made.
  bool is_random = false;
};

}  // namespace weft
