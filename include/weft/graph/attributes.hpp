// The named settings of a node.
#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "weft/core/tensor.hpp"

namespace weft {

struct Graph;

using Ints = std::vector<Index>;
using Floats = std::vector<float>;
using Strings = std::vector<std::string>;
using Subgraph = std::shared_ptr<const Graph>;

struct Attribute {
  using Value = std::variant<Index, float, std::string, Ints, Floats, Strings, Tensor, Subgraph>;

  std::string name;
  Value value;
};

/// For example `{{"axis", 1}, {"pads", Ints{1, 1, 1, 1}}, {"alpha", 0.1F}}`. An element type, such
/// as the `to` of Cast, is its ONNX number: see `onnx_type_number`.
class Attributes {
 public:
  Attributes() = default;
  Attributes(std::initializer_list<Attribute> entries) : entries_(entries) {}

  [[nodiscard]] bool contains(std::string_view name) const noexcept {
    return position(name) < entries_.size();
  }

  /// Null if absent. Throws if the attribute is of another kind.
  template <class T>
  [[nodiscard]] const T* find(std::string_view name) const {
    const std::size_t at = position(name);
    if (at == entries_.size()) return nullptr;
    const Attribute::Value& value = entries_[at].value;
    if (!std::holds_alternative<T>(value)) {
      detail::fail_invalid("attribute ", detail::quote(name), " must be ", kind_of(T{}),
                           ", but it is ", kind_of(value));
    }
    return &std::get<T>(value);
  }

  /// Throws if absent or of another kind.
  template <class T>
  [[nodiscard]] const T& get(std::string_view name) const {
    const T* value = find<T>(name);
    if (value == nullptr) detail::fail_invalid("attribute ", detail::quote(name), " is missing");
    return *value;
  }

  template <class T>
  [[nodiscard]] T get(std::string_view name, std::type_identity_t<T> fallback) const {
    if (const T* value = find<T>(name)) return *value;
    return fallback;
  }

  /// An integer attribute that means yes or no.
  [[nodiscard]] bool flag(std::string_view name, bool fallback = false) const {
    return get<Index>(name, fallback ? 1 : 0) != 0;
  }

  void set(std::string_view name, Attribute::Value value) {
    const std::size_t at = position(name);
    if (at == entries_.size()) entries_.push_back({std::string(name), {}});
    entries_[at].value = std::move(value);
  }

  [[nodiscard]] auto begin() const noexcept { return entries_.begin(); }
  [[nodiscard]] auto end() const noexcept { return entries_.end(); }

 private:
  [[nodiscard]] std::size_t position(std::string_view name) const noexcept {
    std::size_t at = 0;
    while (at < entries_.size() && entries_[at].name != name) ++at;
    return at;
  }

  static std::string_view kind_of(const Attribute::Value& value) noexcept {
    constexpr std::array<std::string_view, 8> kinds = {
        "an integer",       "a float",           "a string", "a list of integers",
        "a list of floats", "a list of strings", "a tensor", "a graph"};
    return kinds[value.index()];
  }

  std::vector<Attribute> entries_;
};

namespace detail {

/// An integer attribute that chooses between two forms, 0 by default. Throws unless it is 0 or 1.
inline bool is_one(const Attributes& attributes, std::string_view name) {
  const auto value = attributes.get<Index>(name, 0);
  if (value != 0 && value != 1) {
    fail_invalid("attribute ", quote(name), " must be 0 or 1, not ", value);
  }
  return value == 1;
}

/// The tensor that the attributes of a Constant node stand for.
inline Tensor value_of_constant(const Attributes& attributes) {
  for (const std::string_view name : {"value", "sparse_value"}) {
    if (const auto* tensor = attributes.find<Tensor>(name)) return *tensor;
  }
  if (const auto* real = attributes.find<float>("value_float")) return Tensor::scalar(*real);
  if (const auto* integer = attributes.find<Index>("value_int")) return Tensor::scalar(*integer);
  if (const auto* reals = attributes.find<Floats>("value_floats")) {
    return Tensor({std::ssize(*reals)}, *reals);
  }
  if (const auto* integers = attributes.find<Ints>("value_ints")) {
    return Tensor({std::ssize(*integers)}, *integers);
  }
  require(attributes.contains("value_string") || attributes.contains("value_strings"),
          "it has no value");
  fail_unsupported("element type string is not supported");
}

}  // namespace detail

/// The number that ONNX gives to an element type.
constexpr Index onnx_type_number(DataType type) noexcept {
  constexpr std::array<Index, 12> numbers = {1, 10, 11, 3, 2, 5, 4, 6, 12, 7, 13, 9};
  return numbers[static_cast<std::size_t>(type)];
}

/// The element type with that ONNX number. Throws `unsupported` for strings, float8 and the like.
inline DataType from_onnx_type_number(Index number) {
  for (std::size_t i = 0; i < detail::data_type_names.size(); ++i) {
    if (onnx_type_number(static_cast<DataType>(i)) == number) return static_cast<DataType>(i);
  }
  detail::require(number > 0, "element type ", number, " is undefined");
  detail::fail_unsupported("ONNX element type ", number, " is not supported");
}

}  // namespace weft
