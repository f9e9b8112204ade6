// Reads an AttributeProto.
#pragma once

#include <cstring>
#include <optional>
#include <string_view>
#include <variant>

#include "weft/onnx/detail/tensor_message.hpp"

namespace weft::detail::onnx {

class AttributeMessage {
 public:
  explicit AttributeMessage(std::string_view message) : message_(message) {
    // The oldest files state no type, and writers leave out a value that is zero or empty.
    std::optional<AttributeField> stated;
    for (Fields field(message); field.next();) {
      const auto number = field.number<AttributeField>();
      if (number == AttributeField::name) name_ = field.bytes();
      if (number == AttributeField::reference) reference_ = field.bytes();
      if (number == AttributeField::type && field.integer() != 0)
        stated = field_of(field.integer());
      if (number >= AttributeField::real && number <= AttributeField::strings)
        value_field_ = number;
    }
    value_field_ = stated.value_or(value_field_);
  }

  [[nodiscard]] std::string_view name() const noexcept { return name_; }

  /// In a function's body, the attribute of the call that this one stands for. Otherwise empty.
  [[nodiscard]] std::string_view reference() const noexcept { return reference_; }

  [[nodiscard]] bool is_graph() const noexcept { return value_field_ == AttributeField::graph; }

  [[nodiscard]] bool is_tensor() const noexcept { return value_field_ == AttributeField::tensor; }

  /// The encoded value, if it is a tensor or a graph.
  [[nodiscard]] Encoded nested() const { return message_of(message_, value_field_); }

  /// The value, unless it is a graph.
  Attribute::Value read(Reading& reading) const {
    switch (value_field_) {
      case AttributeField::real: return last_or_zero(reals());
      case AttributeField::reals: return reals();
      case AttributeField::integer: return last_or_zero(integers());
      case AttributeField::integers: return integers();
      case AttributeField::string: return std::string(bytes_of(message_, value_field_));
      case AttributeField::strings: return strings();
      case AttributeField::tensor: return TensorMessage(nested()).read(reading);
      case AttributeField::sparse_tensor: return SparseTensorMessage(nested()).read(reading);
      default: fail_unsupported("attribute ", quote(name_), " is of a kind that is not supported");
    }
  }

 private:
  /// The field that holds the value of an attribute of that type. Lists of tensors, lists of graphs
  /// and type descriptions are not supported, and have none.
  static AttributeField field_of(Index type) noexcept {
    constexpr Index list_of_strings = 8;
    constexpr Index sparse_tensor = 11;
    if (type >= 1 && type <= list_of_strings) return static_cast<AttributeField>(type + 1);
    return type == sparse_tensor ? AttributeField::sparse_tensor : AttributeField{};
  }

  template <class T>
  static T last_or_zero(const std::vector<T>& values) noexcept {
    return values.empty() ? T{} : values.back();
  }

  [[nodiscard]] Floats reals() const {
    std::string raw;
    for (Fields field(message_); field.next(value_field_);) raw += field.reals<float>();
    Floats values(raw.size() / sizeof(float));
    if (!raw.empty()) std::memcpy(values.data(), raw.data(), raw.size());
    return values;
  }

  [[nodiscard]] Ints integers() const {
    Ints values;
    for (Fields field(message_); field.next(value_field_);) {
      field.for_each_integer([&](Index value) { values.push_back(value); });
    }
    return values;
  }

  [[nodiscard]] Strings strings() const {
    Strings values;
    for (Fields field(message_); field.next(value_field_);) values.emplace_back(field.bytes());
    return values;
  }

  std::string_view message_;
  std::string_view name_;
  std::string_view reference_;
  AttributeField value_field_{};
};

/// The memory that one more copy of `value` takes. Copies share tensors and graphs.
inline Index copy_size(const Attribute::Value& value) noexcept {
  std::size_t bytes = sizeof(Attribute);
  if (const auto* text = std::get_if<std::string>(&value)) bytes += text->size();
  if (const auto* integers = std::get_if<Ints>(&value)) bytes += integers->size() * sizeof(Index);
  if (const auto* reals = std::get_if<Floats>(&value)) bytes += reals->size() * sizeof(float);
  if (const auto* strings = std::get_if<Strings>(&value)) {
    for (const std::string& text : *strings) bytes += sizeof(std::string) + text.size();
  }
  return static_cast<Index>(bytes);
}

}  // namespace weft::detail::onnx
