// Functions of two and three Terms, which broadcast as in NumPy.
//
// float32 runs on the vector kernels. The 64-bit types have a kernel for everything, and narrower
// integers are widened where they have none of their own. Integers wrap around.
#pragma once

#include <cmath>
#include <cstdint>

#include "weft/lowering/elementwise/cast.hpp"

namespace weft::detail {

/// The order matters: code below compares these to find those that divide, and those that compare.
enum class Binary : std::uint8_t {
  add,
  subtract,
  multiply,
  minimum,
  maximum,
  divide,
  remainder,  ///< With the sign of the dividend.
  modulo,     ///< With the sign of the divisor.
  power,
  equal,
  less,
  less_or_equal,
};

template <Binary op>
struct BinaryFunction {
  template <class T>
  auto operator()(T a, T b) const noexcept {
    if constexpr (op == Binary::add) return static_cast<T>(a + b);
    if constexpr (op == Binary::subtract) return static_cast<T>(a - b);
    if constexpr (op == Binary::multiply) return static_cast<T>(a * b);
    if constexpr (op == Binary::minimum) return a < b || is_nan(a) ? a : b;
    if constexpr (op == Binary::maximum) return a > b || is_nan(a) ? a : b;
    if constexpr (op == Binary::divide) return quotient(a, b);
    if constexpr (op == Binary::remainder) return rest(a, b);
    if constexpr (op == Binary::modulo) return floored(rest(a, b), b);
    if constexpr (op == Binary::power) return raised(a, b);
    if constexpr (op == Binary::equal) return static_cast<std::uint8_t>(a == b);
    if constexpr (op == Binary::less) return static_cast<std::uint8_t>(a < b);
    if constexpr (op == Binary::less_or_equal) return static_cast<std::uint8_t>(a <= b);
  }

 private:
  template <class T>
  static bool is_nan(T a) noexcept {
    if constexpr (std::is_floating_point_v<T>) return std::isnan(a);
    return false;
  }

  template <class T>
  static T quotient(T a, T b) noexcept {
    if constexpr (std::is_same_v<T, std::int64_t>) {
      // The lowest integer divided by -1 overflows, which traps on x86.
      if (b == -1) return static_cast<T>(0 - static_cast<std::uint64_t>(a));
    }
    return a / b;
  }

  template <class T>
  static T rest(T a, T b) noexcept {
    if constexpr (std::is_floating_point_v<T>) {
      return std::fmod(a, b);
    } else {
      return std::is_signed_v<T> && b == static_cast<T>(-1) ? 0 : a % b;
    }
  }

  template <class T>
  static T floored(T left, T b) noexcept {
    if constexpr (std::is_floating_point_v<T>) {
      if (left == 0) return std::copysign(left, b);
    }
    if constexpr (std::is_signed_v<T>) {
      if (left != 0 && (left < 0) != (b < 0)) return left + b;
    }
    return left;
  }

  /// A negative power of an integer is cut to 0, unless the base is 1 or -1.
  template <class T>
  static T raised(T a, T b) noexcept {
    if constexpr (std::is_floating_point_v<T>) {
      return std::pow(a, b);
    } else {
      if constexpr (std::is_signed_v<T>) {
        if (b < 0 && a != 1 && a != -1) return 0;
      }
      std::uint64_t result = 1;
      auto factor = static_cast<std::uint64_t>(a);
      for (auto bits = static_cast<std::uint64_t>(b); bits != 0; bits /= 2, factor *= factor) {
        if (bits % 2 != 0) result *= factor;
      }
      return static_cast<T>(result);
    }
  }
};

/// Returns null if the type must be widened, or is float32 and has a vector kernel. To keep the
/// number of kernels down, signed integers use the unsigned kernel wherever the bits of the result
/// agree.
template <Binary op, class T>
constexpr MapKernel binary_kernel_for() {
  constexpr bool divides = op >= Binary::divide && op <= Binary::power;
  constexpr bool ignores_sign = op <= Binary::multiply || op == Binary::equal;
  constexpr bool is_float = std::is_same_v<T, float>;
  if constexpr (std::is_same_v<T, Float16> ||
                (is_float && op <= Binary::divide)) {  // NOLINT(*-branch-clone)
    return nullptr;
  } else if constexpr (std::is_integral_v<T> && std::is_signed_v<T> && ignores_sign) {
    return binary_kernel_for<op, std::make_unsigned_t<T>>();
  } else if constexpr (!divides && (sizeof(T) == 1 || is_float)) {
    return chunked_map<BinaryFunction<op>, T, T>;
  } else if constexpr (sizeof(T) == 8 || is_float || (sizeof(T) == 4 && ignores_sign)) {
    return scalar_map<BinaryFunction<op>, T, T>;
  } else {
    return nullptr;
  }
}

template <Binary op>
MapKernel binary_kernel(DataType type) {
  return visit_type(
      type, []<class T>(std::type_identity<T>) { return binary_kernel_for<op, Stored<T>>(); });
}

/// Passes 64-bit divisors on, but fails the request at a 0 and gives 1 in its place.
inline const char* check_divisors(const MapCall& call) noexcept {
  const char* failure = nullptr;
  auto* out = static_cast<std::uint64_t*>(call.out);
  for (Index row = 0; row < call.rows; ++row) {
    for (Index i = 0; i < call.columns; ++i) {
      const std::uint64_t value =
          read_once(call.in[0].row<std::uint64_t>(row)[i * call.in[0].column_stride]);
      if (value == 0) failure = "integer division by zero";
      *out++ = value == 0 ? 1 : value;
    }
  }
  return failure;
}

/// Throws unless the types are equal and the shapes broadcast.
inline Term combine(Binary op, const Term& a, const Term& b) {  // NOLINT(misc-no-recursion)
  struct Entry {
    const char* name;
    MapKernel (*by_type)(DataType);
    MapKernel MapKernels::* on_vectors = nullptr;
    Index cost = 1;
  };
  using enum Binary;
  static constexpr std::array<Entry, 12> entries = {{
      {"add", binary_kernel<add>, &MapKernels::add},
      {"subtract", binary_kernel<subtract>, &MapKernels::subtract},
      {"multiply", binary_kernel<multiply>, &MapKernels::multiply},
      {"minimum", binary_kernel<minimum>, &MapKernels::minimum},
      {"maximum", binary_kernel<maximum>, &MapKernels::maximum},
      {"divide", binary_kernel<divide>, &MapKernels::divide, 8},
      {"remainder", binary_kernel<remainder>, nullptr, 10},
      {"modulo", binary_kernel<modulo>, nullptr, 10},
      {"power", binary_kernel<power>, nullptr, 30},
      {"equal", binary_kernel<equal>},
      {"less", binary_kernel<less>},
      {"less or equal", binary_kernel<less_or_equal>},
  }};
  const Entry& entry = entries[static_cast<std::size_t>(op)];
  const DataType type = a.type();
  require_same(type, b.type());
  // The C library's fmod takes an iteration for each bit of the quotient.
  const bool calls_fmod = is_floating(type) && (op == remainder || op == modulo);
  const Index cost = calls_fmod ? 250 : entry.cost;
  if (type == DataType::f32 && entry.on_vectors != nullptr) {
    return {{entry.name, map_kernels().*entry.on_vectors, type, true, cost}, {a, b}};
  }
  const DataType result = op >= equal ? DataType::boolean : type;
  const MapKernel kernel = entry.by_type(type);
  if (kernel == nullptr) {
    const DataType wide = is_floating(type) ? DataType::f32 : DataType::s64;
    return cast(combine(op, cast(a, wide), cast(b, wide)), result);
  }
  const bool needs_check = !is_floating(type) && op >= divide && op <= modulo;
  return {{entry.name, kernel, result, false, cost},
          {a, needs_check ? Term({"check divisors", check_divisors, type}, {b}) : b}};
}

inline Term operator+(const Term& a, const Term& b) { return combine(Binary::add, a, b); }
inline Term operator-(const Term& a, const Term& b) { return combine(Binary::subtract, a, b); }
inline Term operator*(const Term& a, const Term& b) { return combine(Binary::multiply, a, b); }
inline Term operator/(const Term& a, const Term& b) { return combine(Binary::divide, a, b); }
inline Term operator+(const Term& a, double b) { return a + a.number(b); }
inline Term operator*(const Term& a, double b) { return a * a.number(b); }
inline Term operator/(const Term& a, double b) { return a / a.number(b); }

/// NaN if either is NaN. For booleans these are "and" and "or".
inline Term minimum(const Term& a, const Term& b) { return combine(Binary::minimum, a, b); }
inline Term maximum(const Term& a, const Term& b) { return combine(Binary::maximum, a, b); }

inline Term equal(const Term& a, const Term& b) { return combine(Binary::equal, a, b); }
inline Term less(const Term& a, const Term& b) { return combine(Binary::less, a, b); }

inline Term where(const Term& condition, const Term& a, const Term& b) {
  using Choose = decltype([](std::uint8_t yes, auto x, auto y) { return yes != 0 ? x : y; });
  require_booleans(condition.type());
  require_same(a.type(), b.type());
  MapKernel kernel = scalar_map<Choose, std::uint8_t, std::uint64_t, std::uint64_t>;
  switch (size_of(a.type())) {
    case 1: kernel = chunked_map<Choose, std::uint8_t, std::uint8_t, std::uint8_t>; break;
    case 2: kernel = scalar_map<Choose, std::uint8_t, std::uint16_t, std::uint16_t>; break;
    case 4: kernel = chunked_map<Choose, std::uint8_t, std::uint32_t, std::uint32_t>; break;
    default: break;
  }
  return {{"where", kernel, a.type()}, {condition, a, b}};
}

}  // namespace weft::detail
