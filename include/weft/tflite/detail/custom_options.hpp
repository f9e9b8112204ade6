// The options of a custom operator, which are a FlexBuffers map or the bytes of a C structure.
#pragma once

#include "weft/tflite/detail/call.hpp"

// This comes second because table.hpp configures the library.
#include <flatbuffers/flexbuffers.h>

namespace weft::detail::tflite {

/// The first `count` members of a structure of 32-bit integers.
inline Ints custom_integers(const Call& call, std::size_t count) {
  std::vector<std::int32_t> members(count);
  require(call.custom_options.size() >= count * sizeof members[0], "its options are too short");
  std::memcpy(members.data(), call.custom_options.data(), count * sizeof members[0]);
  return {members.begin(), members.end()};
}

class OptionMap {
 public:
  /// The bytes are copied, because a map expects to be aligned.
  explicit OptionMap(const Call& call) : bytes_(call.custom_options.size()) {
    call.translation.source().charge(2 * std::ssize(bytes_));
    std::ranges::transform(call.custom_options, bytes_.begin(), std::to_integer<std::uint8_t>);
    std::vector<std::uint8_t> visited;
    require(flexbuffers::VerifyBuffer(bytes_.data(), bytes_.size(), &visited) &&
                flexbuffers::GetRoot(bytes_).IsMap(),
            "its options are not a sound FlexBuffers map");
  }

  [[nodiscard]] float real(const char* key, std::optional<float> fallback = {}) const {
    const flexbuffers::Reference value = find(key);
    return value.IsNull() && fallback ? *fallback : static_cast<float>(number(value, key));
  }

  [[nodiscard]] Index integer(const char* key, std::optional<Index> fallback = {}) const {
    const flexbuffers::Reference value = find(key);
    return value.IsNull() && fallback ? *fallback : whole(value, key);
  }

  [[nodiscard]] Ints integers(const char* key) const {
    const flexbuffers::Reference value = find(key);
    Ints all;
    const auto read = [&](const auto& list) {
      for (std::size_t i = 0; i < list.size(); ++i) all.push_back(whole(list[i], key));
    };
    value.IsTypedVector() ? read(value.AsTypedVector()) : read(value.AsVector());
    require(!all.empty(), "option ", quote(key), " must be a list of numbers");
    return all;
  }

 private:
  [[nodiscard]] flexbuffers::Reference find(const char* key) const {
    const flexbuffers::Map map = flexbuffers::GetRoot(bytes_).AsMap();
    const flexbuffers::TypedVector keys = map.Keys();
    for (std::size_t i = 0; i < std::min(keys.size(), map.size()); ++i) {
      if (std::strcmp(keys[i].AsKey(), key) == 0) return map.Values()[i];
    }
    return {};
  }

  static double number(const flexbuffers::Reference& value, const char* key) {
    require(value.IsNumeric() || value.IsBool(), "option ", quote(key), " must be a number");
    const double found = value.AsDouble();
    require(std::abs(found) <= INT32_MAX, "option ", quote(key), " is ", found);
    return found;
  }

  static Index whole(const flexbuffers::Reference& value, const char* key) {
    return static_cast<Index>(number(value, key));
  }

  std::vector<std::uint8_t> bytes_;
};

}  // namespace weft::detail::tflite
