// Prints statuses, shapes, types and priorities: with `<<`, with `std::format`, and with {fmt} 10.
#pragma once

#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <version>

#ifdef __cpp_lib_format
#include <format>
#endif

namespace weft {

class Shape;
class Status;
struct TensorType;
enum class DataType : std::uint8_t;
enum class Priority : std::uint8_t;
enum class StatusCode : std::uint8_t;

namespace detail {

template <class T>
concept Printed =
    std::same_as<T, Shape> || std::same_as<T, Status> || std::same_as<T, DataType> ||
    std::same_as<T, StatusCode> || std::same_as<T, TensorType> || std::same_as<T, Priority>;

}  // namespace detail

/// Prints what `to_string` gives. As a template, it yields to an overload of the program's own.
template <class Traits, detail::Printed T>
auto& operator<<(std::basic_ostream<char, Traits>& stream, const T& value) {
  return stream << to_string(value);
}

/// The function through which {fmt} formats a type.
template <detail::Printed T>
std::string format_as(const T& value) {
  return std::string(to_string(value));
}

}  // namespace weft

/// @cond
#ifdef __cpp_lib_format_ranges
template <>
inline constexpr auto std::format_kind<weft::Shape> = std::range_format::disabled;
#endif

#ifdef __cpp_lib_format
template <weft::detail::Printed T>
struct std::formatter<T, char> : std::formatter<std::string_view> {
  auto format(const T& value, auto& context) const {
    return std::formatter<std::string_view>::format(weft::format_as(value), context);
  }
};
#endif
/// @endcond
