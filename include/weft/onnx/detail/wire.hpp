// Walks the fields of a Protocol Buffers message. protozero decodes; this adds the checks that it
// leaves to assertions, since the bytes come from anywhere.
#pragma once

#include <bit>
#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <string_view>

#include "weft/core/arithmetic.hpp"

namespace weft::detail::onnx {

static_assert(std::endian::native == std::endian::little, "ONNX tensors are copied as they are");

/// The fields of one message, in the file's order: `for (Fields field(message); field.next();)`.
class Fields {
 public:
  /// The most bytes that `next` looks at: a tag, and a number or a length.
  static constexpr std::size_t max_header = 20;

  explicit Fields(std::string_view message) noexcept : reader_(message.data(), message.size()) {}

  /// Moves to the next field. Does not touch the contents of a string or message.
  bool next() {
    return checked([&] {
      if (!reader_.next()) return false;
      number_ = reader_.tag();
      wire_ = reader_.wire_type();
      switch (wire_) {
        case Wire::varint: scalar_ = reader_.get_uint64(); break;
        case Wire::fixed32: scalar_ = reader_.get_fixed32(); break;
        case Wire::fixed64: scalar_ = reader_.get_fixed64(); break;
        default: bytes_ = reader_.get_view(); break;
      }
      return true;
    });
  }

  /// Moves to the next field with that number.
  template <class Enum>
  bool next(Enum wanted) {
    while (next()) {
      if (number<Enum>() == wanted) return true;
    }
    return false;
  }

  /// The number of the field, as a member of the message's enumeration of fields.
  template <class Enum = std::uint32_t>
  [[nodiscard]] Enum number() const noexcept {
    return static_cast<Enum>(number_);
  }

  /// Where the following field starts.
  [[nodiscard]] const char* position() const noexcept { return reader_.data().data(); }

  [[nodiscard]] bool has_bytes() const noexcept { return wire_ == Wire::length_delimited; }

  /// A string or a nested message.
  [[nodiscard]] std::string_view bytes() const {
    expect(Wire::length_delimited);
    return {bytes_.data(), bytes_.size()};
  }

  [[nodiscard]] Index integer() const {
    expect(Wire::varint);
    return static_cast<Index>(scalar_);
  }

  /// Calls `take(Index)` for each element of a repeated integer field, packed or not.
  template <class Take>
  void for_each_integer(Take take) const {
    if (!has_bytes()) {
      take(integer());
      return;
    }
    const char* end = bytes_.data() + bytes_.size();
    const char* at = bytes_.data();
    while (at != end) {
      take(static_cast<Index>(checked([&] { return protozero::decode_varint(&at, end); })));
    }
  }

  /// The bytes of a float or double field, packed or not. Valid until `next`.
  template <class Real>
  [[nodiscard]] std::string_view reals() const {
    if (!has_bytes()) {
      expect(sizeof(Real) == 4 ? Wire::fixed32 : Wire::fixed64);
      return {static_cast<const char*>(static_cast<const void*>(&scalar_)), sizeof(Real)};
    }
    if (bytes_.size() % sizeof(Real) != 0) fail_damaged();
    return bytes();
  }

 private:
  using Wire = protozero::pbf_wire_type;

  [[noreturn]] static void fail_damaged() { fail_invalid("the data is damaged, or is not ONNX"); }

  void expect(Wire wire) const {
    if (wire_ != wire) fail_damaged();
  }

  template <class Decode>
  static std::invoke_result_t<Decode> checked(Decode decode) {
    try {
      return decode();
    } catch (const protozero::end_of_buffer_exception&) {
      fail_invalid("the data ends in the middle of a field: it is cut off, or is not ONNX");
    } catch (const protozero::exception&) {
      fail_damaged();
    }
  }

  protozero::pbf_reader reader_;
  std::uint32_t number_ = 0;
  Wire wire_ = Wire::unknown;
  std::uint64_t scalar_ = 0;
  protozero::data_view bytes_;
};

/// The string or nested message with that number, or nothing. Of several, the last counts.
template <class Enum>
std::string_view bytes_of(std::string_view message, Enum number) {
  std::string_view last;
  for (Fields field(message); field.next(number);) last = field.bytes();
  return last;
}

}  // namespace weft::detail::onnx
