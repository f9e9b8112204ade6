// Walks the fields of a Protocol Buffers message. protozero decodes; this adds the checks that it
// leaves to assertions, since the bytes come from anywhere.
#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <vector>

#include "weft/core/arithmetic.hpp"

namespace weft::detail::onnx {

static_assert(std::endian::native == std::endian::little, "ONNX tensors are copied as they are");

/// The bytes of a message. A file may give a field that holds one message several times, and those
/// parts then count as one message with the fields of them all.
class Encoded {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): nearly every message has a single part.
  Encoded(std::string_view only = {}) noexcept : first_(only) {}

  /// Call it only before this object has been copied, because copies share the further parts.
  void append(std::string_view part) {
    if (first_.empty()) {
      first_ = part;
    } else if (!part.empty()) {
      if (!further_) further_ = std::make_shared<std::vector<std::string_view>>();
      further_->push_back(part);
    }
  }

  [[nodiscard]] bool empty() const noexcept { return first_.empty(); }

  /// Empty past the last part.
  [[nodiscard]] std::string_view part(std::size_t number) const noexcept {
    if (number == 0) return first_;
    return further_ && number <= further_->size() ? (*further_)[number - 1] : std::string_view();
  }

 private:
  std::string_view first_;
  std::shared_ptr<std::vector<std::string_view>> further_;
};

/// The fields of one message, in the file's order: `for (Fields field(message); field.next();)`.
///
/// ONNX has no groups, an old form of nested message, so each is an unknown field. Its two ends and
/// all that lies between them appear here as fields of the number 0, which no reader asks for.
class Fields {
 public:
  /// The most bytes that `next` looks at: a tag, and a number or a length.
  static constexpr std::size_t max_header = 20;

  explicit Fields(Encoded message) noexcept
      : message_(std::move(message)), rest_(message_.part(0)) {}

  /// Moves to the next field. Does not touch the contents of a string or message.
  bool next() {
    if (rest_.empty()) {
      if (open_groups_ > 0) fail_damaged();
      const std::string_view part = message_.part(++part_);
      if (part.empty()) return false;
      rest_ = part;
    }
    checked([&] { return next_group_tag() || next_value(); });
    return true;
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
  [[nodiscard]] const char* position() const noexcept { return rest_.data(); }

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

  /// Takes the start or the end of a group, if that comes next. protozero knows neither.
  bool next_group_tag() {
    constexpr unsigned start = 3;
    constexpr unsigned end = 4;
    const unsigned wire = static_cast<unsigned char>(rest_.front()) % 8;
    if (wire != start && wire != end) return false;
    const char* after = rest_.data();
    const std::uint64_t tag = protozero::decode_varint(&after, rest_.data() + rest_.size());
    open_groups_ += wire == start ? 1 : -1;
    if (tag < 8 || open_groups_ < 0) fail_damaged();
    rest_.remove_prefix(static_cast<std::size_t>(after - rest_.data()));
    number_ = 0;
    wire_ = Wire::unknown;
    return true;
  }

  bool next_value() {
    protozero::pbf_reader reader(rest_.data(), rest_.size());
    reader.next();
    number_ = open_groups_ > 0 ? 0 : reader.tag();
    wire_ = reader.wire_type();
    switch (wire_) {
      case Wire::varint: scalar_ = reader.get_uint64(); break;
      case Wire::fixed32: scalar_ = reader.get_fixed32(); break;
      case Wire::fixed64: scalar_ = reader.get_fixed64(); break;
      default: bytes_ = reader.get_view(); break;
    }
    rest_.remove_prefix(rest_.size() - reader.length());
    return true;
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

  Encoded message_;
  std::size_t part_ = 0;
  std::string_view rest_;  ///< Of the current part.
  Index open_groups_ = 0;
  std::uint32_t number_ = 0;
  Wire wire_ = Wire::unknown;
  std::uint64_t scalar_ = 0;
  protozero::data_view bytes_;
};

/// The string with that number, or nothing. Of several, the last counts.
template <class Enum>
std::string_view bytes_of(const Encoded& message, Enum number) {
  std::string_view last;
  for (Fields field(message); field.next(number);) last = field.bytes();
  return last;
}

/// The nested message with that number, which may be empty. Several are merged.
template <class Enum>
Encoded message_of(const Encoded& message, Enum number) {
  Encoded merged;
  for (Fields field(message); field.next(number);) merged.append(field.bytes());
  return merged;
}

}  // namespace weft::detail::onnx
