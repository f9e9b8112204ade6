// Conversion between element types, and the operators Cast and CastLike.
//
// A kernel for each pair of types would be slow to compile. So there are kernels only to and from
// three *hub* types, float32, float64 and int64, and any other pair goes by way of int64. The two
// casts are fused into one step.
#pragma once

#include <algorithm>
#include <cstdint>

#include "weft/kernels/map_generic.hpp"
#include "weft/lowering/elementwise/term.hpp"
#include "weft/lowering/function_op.hpp"

namespace weft::detail {

/// The type that kernels see in the place of T.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

template <class To>
struct ConvertTo {
  template <class From>
  Stored<To> operator()(From value) const noexcept {
    if constexpr (std::is_same_v<From, float> && sizeof(To) == 1 && !std::is_same_v<To, bool>) {
      // Without branches, so that it runs on vectors.
      constexpr float low = std::numeric_limits<To>::min();
      constexpr float high = std::numeric_limits<To>::max();
      const float capped = value > high ? high : value;
      const float outside = value < low ? low : 0;
      return static_cast<To>(static_cast<std::int32_t>(value >= low ? capped : outside));
    } else {
      return convert_number<To>(value);
    }
  }
};

/// Any byte but 0 is true.
template <class To>
struct BooleanTo {
  To operator()(std::uint8_t byte) const noexcept { return std::min<std::uint8_t>(byte, 1); }
};

template <class From, class To>
constexpr MapKernel cast_kernel_for() {
  if constexpr (std::is_same_v<From, To> || std::is_same_v<From, Float16> ||
                std::is_same_v<To, Float16>) {
    return nullptr;
  } else if constexpr (sizeof(From) + sizeof(To) == 5 ||
                       (std::is_same_v<From, std::int32_t> && std::is_same_v<To, float>)) {
    return chunked_map<ConvertTo<To>, From>;
  } else {
    return scalar_map<ConvertTo<To>, From>;
  }
}

/// Returns null unless one of the two types is `Hub`.
template <class Hub>
MapKernel cast_kernel_through(DataType from, DataType to) {
  if (from != data_type_of<Hub> && to != data_type_of<Hub>) return nullptr;
  if (from == DataType::boolean) return chunked_map<BooleanTo<Hub>, std::uint8_t>;
  const bool leaves = from == data_type_of<Hub>;
  return visit_type(leaves ? to : from, [&]<class T>(std::type_identity<T>) {
    return leaves ? cast_kernel_for<Hub, T>() : cast_kernel_for<Stored<T>, Hub>();
  });
}

/// Integers wrap, and floats saturate. Neither type is float16.
inline Term cast(const Term& x, DataType to) {  // NOLINT(misc-no-recursion): two calls deep.
  if (x.type() == to) return x;
  require(x.type() != DataType::f16 && to != DataType::f16, "float16 must be widened first");
  MapKernel kernel = cast_kernel_through<float>(x.type(), to);
  if (kernel == nullptr) kernel = cast_kernel_through<double>(x.type(), to);
  if (kernel == nullptr) kernel = cast_kernel_through<std::int64_t>(x.type(), to);
  if (kernel == nullptr) return cast(cast(x, DataType::s64), to);
  return {{"cast", kernel, to}, {x}};
}

/// The same for all types, as the operator Cast does it.
inline Operand cast(Planner& planner, const Operand& x, DataType to) {
  const auto copied = [&](const Operand& source, DataType type) {
    Operand target = planner.allocate(type, source.shape(), source.order());
    copy(planner, source, target);
    return target;
  };
  if (to == DataType::f16 && (x.type() == to || x.stands_for_f16())) return x;
  const Term wide(planner, x.type() == DataType::f16 ? copied(x, DataType::f32) : x);
  if (to == DataType::f16) return copied(cast(wide, DataType::f32).operand(), to);
  return cast(wide, to).operand().standing_for_f16(false);
}

inline Lowering cast_op(const Setup& setup) {
  const DataType to = from_onnx_type_number(setup.attributes().get<Index>("to"));
  return [=](Planner& planner, const Operands& in) -> Lowered { return cast(planner, in[0], to); };
}

inline Lowered cast_like_op(Planner& planner, const Operands& in) {
  return cast(planner, in[0], in[1].stands_for_f16() ? DataType::f16 : in[1].type());
}

}  // namespace weft::detail
