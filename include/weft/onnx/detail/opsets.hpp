// The operator sets that a model or a function imports, and which of them Weft understands.
#pragma once

#include <array>
#include <limits>
#include <map>
#include <string_view>
#include <utility>

#include "weft/graph/graph.hpp"
#include "weft/onnx/detail/schema.hpp"
#include "weft/onnx/detail/wire.hpp"

namespace weft::detail::onnx {

/// The domain of ONNX itself has two spellings. This gives the empty one.
constexpr std::string_view plain_domain(std::string_view domain) noexcept {
  return domain == "ai.onnx" ? "" : domain;
}

class Opsets {
 public:
  /// Takes in one `opset_import`.
  void add(std::string_view message) {
    std::string_view domain;
    Index version = 0;
    for (Fields field(message); field.next();) {
      switch (field.number<OpsetField>()) {
        case OpsetField::domain: domain = plain_domain(field.bytes()); break;
        case OpsetField::version: version = field.integer(); break;
      }
    }
    int& known = versions_[domain];
    known = static_cast<int>(std::clamp<Index>(version, known, std::numeric_limits<int>::max()));
  }

  /// Zero if the domain is not imported.
  [[nodiscard]] int version_of(std::string_view domain) const {
    const auto found = versions_.find(domain);
    return found == versions_.end() ? 0 : found->second;
  }

  [[nodiscard]] const std::map<std::string_view, int>& versions() const noexcept {
    return versions_;
  }

 private:
  std::map<std::string_view, int> versions_;
};

/// Weft's operators mean what they have meant since opset 7. An older file works too, unless it has
/// an operator whose inputs or attributes changed on the way there.
inline void refuse_outdated(const Node& node) {
  constexpr int oldest_opset = 7;
  static constexpr std::array<std::pair<std::string_view, int>, 25> last_changes = {{
      {"Add", 7},     {"And", 7},     {"BatchNormalization", 7},
      {"Cast", 6},    {"Concat", 4},  {"Div", 7},
      {"Dropout", 7}, {"Equal", 7},   {"GRU", 7},
      {"Gemm", 7},    {"Greater", 7}, {"LSTM", 7},
      {"Less", 7},    {"Mul", 7},     {"Or", 7},
      {"PRelu", 7},   {"Pad", 2},     {"Pow", 7},
      {"RNN", 7},     {"Reshape", 5}, {"Split", 2},
      {"Sub", 7},     {"Tile", 6},    {"Upsample", 7},
      {"Xor", 7},
  }};
  if (node.opset >= oldest_opset) return;
  for (const auto& [op, changed] : last_changes) {
    if (node.op != op || node.opset >= changed) continue;
    // The converter of the onnx package has no rules for most operators of earlier opsets.
    constexpr int oldest_convertible = 6;
    const bool converts = node.opset >= oldest_convertible;
    fail_unsupported("opset ", node.opset, " is too old; ", converts ? "convert" : "export",
                     " the model ", converts ? "to" : "again with", " opset ", oldest_opset,
                     " or later", converts ? " with onnx.version_converter" : "");
  }
}

/// The operators' lists of attributes cover all their versions. These attributes became inputs, and
/// to ignore one in a later opset would silently change what its writer meant.
inline void refuse_misplaced_arguments(const Node& node) {
  constexpr int since = 11;
  static constexpr std::pair<std::string_view, std::string_view> moved[] = {
      {"Clip", "min"}, {"Clip", "max"}, {"Pad", "value"}};
  for (const auto& [op, attribute] : moved) {
    if (node.op != op || node.opset < since || !node.attributes.contains(attribute)) continue;
    fail_invalid("it has no attribute ", quote(attribute), " in opset ", node.opset);
  }
  require(node.op != "Clip" || node.opset >= 11 || node.inputs.size() <= 1,
          "min and max are attributes before opset 11, not inputs");
}

}  // namespace weft::detail::onnx
