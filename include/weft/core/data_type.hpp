// The element types of tensors, and the way between them and C++ types.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "weft/core/arithmetic.hpp"
#include "weft/core/half.hpp"

namespace weft {

enum class DataType : std::uint8_t { f32, f16, f64, s8, u8, s16, u16, s32, u32, s64, u64, boolean };

/// Calls `function(std::type_identity<T>{})` with the C++ type that `type` names.
template <class Function>
constexpr decltype(auto) visit_type(DataType type, Function&& function) {
  switch (type) {
    case DataType::f32: return function(std::type_identity<float>{});
    case DataType::f16: return function(std::type_identity<Float16>{});
    case DataType::f64: return function(std::type_identity<double>{});
    case DataType::s8: return function(std::type_identity<std::int8_t>{});
    case DataType::u8: return function(std::type_identity<std::uint8_t>{});
    case DataType::s16: return function(std::type_identity<std::int16_t>{});
    case DataType::u16: return function(std::type_identity<std::uint16_t>{});
    case DataType::s32: return function(std::type_identity<std::int32_t>{});
    case DataType::u32: return function(std::type_identity<std::uint32_t>{});
    case DataType::s64: return function(std::type_identity<std::int64_t>{});
    case DataType::u64: return function(std::type_identity<std::uint64_t>{});
    case DataType::boolean: break;
  }
  return function(std::type_identity<bool>{});
}

namespace detail {

inline constexpr std::array<std::string_view, 12> data_type_names = {
    "float32", "float16", "float64", "int8",  "uint8",  "int16",
    "uint16",  "int32",   "uint32",  "int64", "uint64", "bool"};

/// The number of the DataType that names T, or one past the last.
template <class T>
consteval std::size_t data_type_number() {
  const auto is_t = []<class U>(std::type_identity<U>) { return std::is_same_v<T, U>; };
  std::size_t number = 0;
  while (number < data_type_names.size() && !visit_type(static_cast<DataType>(number), is_t)) {
    ++number;
  }
  return number;
}

}  // namespace detail

/// A C++ type that a tensor can hold.
template <class T>
concept Element =
    (detail::data_type_number<std::remove_cv_t<T>>() < detail::data_type_names.size());

template <Element T>
inline constexpr auto data_type_of =
    static_cast<DataType>(detail::data_type_number<std::remove_cv_t<T>>());

/// Bytes per element.
constexpr Index size_of(DataType type) noexcept {
  return visit_type(type, []<class T>(std::type_identity<T>) { return Index{sizeof(T)}; });
}

constexpr bool is_floating(DataType type) noexcept {
  return type == DataType::f32 || type == DataType::f16 || type == DataType::f64;
}

constexpr std::string_view to_string(DataType type) noexcept {
  return detail::data_type_names[static_cast<std::size_t>(type)];
}

}  // namespace weft
