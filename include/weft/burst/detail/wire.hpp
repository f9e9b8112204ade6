// The version of the protocol, and the fields that all its messages are made of. docs/burst.md has
// the formats. Integers have fixed widths and no padding, so 32-bit and 64-bit processes agree.
#pragma once

#include <bit>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "weft/core/data_type.hpp"
#include "weft/core/shape.hpp"
#include "weft/platform/clock.hpp"

namespace weft::detail::ipc {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::uint32_t protocol_magic = 0x74666577;  // "weft"
inline constexpr std::uint32_t protocol_version = 1;

using Bytes = std::span<const std::byte>;

/// Writes each value in the width of its type, and returns the place after the last.
template <class... Values>
  requires((std::is_integral_v<Values> || std::is_enum_v<Values>) && ...)
std::byte* put_fields(std::byte* next, Values... values) noexcept {
  ((std::memcpy(next, &values, sizeof values), next += sizeof values), ...);
  return next;
}

/// Builds one message after another in a buffer that stops growing.
class WireWriter {
 public:
  void clear() noexcept { size_ = 0; }
  void reserve(std::size_t bytes) { buffer_.resize(std::max(buffer_.size(), bytes)); }
  [[nodiscard]] Bytes bytes() const noexcept { return Bytes(buffer_).first(size_); }

  template <class... Values>
  void put(Values... values) {
    put_fields(extend((sizeof values + ...)), values...);
  }

  void put_time(TimePoint time) {
    put(std::int64_t{std::chrono::nanoseconds(time.time_since_epoch()).count()});
  }

  void put_shape(const Shape& shape) {
    put(static_cast<std::uint8_t>(shape.rank()));
    for (const Index size : shape) put(size);
  }

  void put_text(std::string_view text) {
    put(static_cast<std::uint32_t>(text.size()));
    if (!text.empty()) std::memcpy(extend(text.size()), text.data(), text.size());
  }

  void put_version() { put(protocol_magic, protocol_version); }

 private:
  std::byte* extend(std::size_t bytes) {
    if (buffer_.size() - size_ < bytes) reserve(2 * (size_ + bytes));
    size_ += bytes;
    return buffer_.data() + (size_ - bytes);
  }

  std::vector<std::byte> buffer_;
  std::size_t size_ = 0;
};

/// Takes a message apart. Every member throws an `invalid` error rather than read past its end or
/// return a value that is out of range.
class WireReader {
 public:
  explicit WireReader(Bytes bytes) noexcept : rest_(bytes) {}

  template <std::integral T>
  T get() {
    T value{};
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  /// One byte that is an enumerator, or a bool, of at most `last`.
  template <class T>
  T get_up_to(T last, const char* what) {
    const auto value = get<std::uint8_t>();
    require(value <= static_cast<std::uint8_t>(last), "there is no ", what, " ", value);
    return static_cast<T>(value);
  }

  bool get_flag() { return get_up_to(true, "flag"); }
  DataType get_type() { return get_up_to(DataType::boolean, "element type"); }

  /// A count of items that take at least `item_bytes` each.
  std::size_t get_count(std::size_t item_bytes = 1) {
    const auto count = get<std::uint32_t>();
    require(count <= rest_.size() / item_bytes, "a count of ", count, " exceeds the ", rest_.size(),
            " bytes that follow");
    return count;
  }

  Index get_at_least(Index least, const char* what) {
    const auto value = get<Index>();
    require(value >= least, what, " cannot be ", value);
    return value;
  }

  TimePoint get_time() { return TimePoint(std::chrono::nanoseconds(get_at_least(0, "a time"))); }

  Shape get_shape(Index least_size = 0) {
    Shape shape;
    for (Index rank = get_up_to(Shape::max_rank, "rank"); rank > 0; --rank) {
      shape.push_back(get_at_least(least_size, "a dimension"));
    }
    return shape;
  }

  /// A view of the message's bytes.
  std::string_view get_text() {
    const Bytes text = take(get_count());
    return {reinterpret_cast<const char*>(text.data()), text.size()};
  }

  void get_version() {
    require(get<std::uint32_t>() == protocol_magic, "the peer does not speak the burst protocol");
    if (const auto version = get<std::uint32_t>(); version != protocol_version) {
      fail_unsupported("version mismatch: burst protocol ", version, " was offered where ",
                       protocol_version, " is spoken");
    }
  }

  void finish() const { require(rest_.empty(), rest_.size(), " bytes are left over"); }

 private:
  Bytes take(std::size_t bytes) {
    require(bytes <= rest_.size(), "the message is cut short");
    const Bytes taken = rest_.first(bytes);
    rest_ = rest_.subspan(bytes);
    return taken;
  }

  Bytes rest_;
};

}  // namespace weft::detail::ipc
