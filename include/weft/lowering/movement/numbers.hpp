// Converts tensors of any type to floating point and back, for operators that compute only in
// floating point. Unlike Cast, it rounds to the nearest integer.
#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

#include "weft/plan/operator.hpp"

namespace weft::detail {

/// Integers are rounded to the nearest, ties to even, and saturate. NaN becomes their lowest.
template <class To, class From>
void convert_numbers(void* to, const void* from, Index begin, Index end) noexcept {
  for (Index i = begin; i < end; ++i) {
    const From& stored = static_cast<const From*>(from)[i];
    From value{};
    if constexpr (std::is_same_v<From, bool>) {
      value = read_once(stored);
    } else {
      value = stored;
    }
    To& result = static_cast<To*>(to)[i];
    if constexpr (std::is_integral_v<To>) {
      constexpr To lowest = std::numeric_limits<To>::min();
      constexpr To highest = std::numeric_limits<To>::max();
      result = value >= static_cast<From>(highest) ? highest
               : value > static_cast<From>(lowest) ? static_cast<To>(std::rint(value))
                                                   : lowest;
    } else {
      result = static_cast<To>(value);
    }
  }
}

/// The floating-point type that holds all values of `type`, as far as one does.
constexpr DataType real_type_for(DataType type) noexcept {
  return size_of(type) <= 2 || type == DataType::f32 ? DataType::f32 : DataType::f64;
}

/// `operand` as `type`, in the same layout. One of the two types is `real_type_for` the other, or
/// they are float32 and float64. An operand that is absent stays so.
[[gnu::noinline]] inline Operand with_number_type(Planner& planner, const Operand& operand,
                                                  DataType type) {
  if (!operand || operand.type() == type) return operand;
  const Operand source = dense(planner, operand, operand.order());
  Operand result = planner.allocate(type, operand.shape(), operand.order());
  if (type == DataType::f16 || operand.type() == DataType::f16) {
    copy(planner, source, result);
    return result;
  }
  using Kernel = void (*)(void*, const void*, Index, Index) noexcept;
  const bool to_real = is_floating(type) && !is_floating(operand.type());
  const Kernel kernel =
      visit_type(to_real ? operand.type() : type, [&]<class T>(std::type_identity<T>) -> Kernel {
        if constexpr (std::is_integral_v<T>) {
          using Real = std::conditional_t<sizeof(T) <= 2, float, double>;
          return to_real ? convert_numbers<Real, T> : convert_numbers<T, Real>;
        } else {
          return type == DataType::f32 ? convert_numbers<float, double>
                                       : convert_numbers<double, float>;
        }
      });
  const auto from = planner.read<void>(source);
  const auto to = planner.write<void>(result);
  planner.add_step("convert", {.items = result.elements(), .scalars = 3},
                   [=](const Tile& tile) { kernel(tile[to], tile[from], tile.begin, tile.end); });
  return result;
}

}  // namespace weft::detail
