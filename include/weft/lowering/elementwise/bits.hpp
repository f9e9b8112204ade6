// Functions of the bits of integers. All are computed in 64 bits, and then cut to the operands'
// type.
#pragma once

#include <cstdint>

#include "weft/lowering/elementwise/binary.hpp"

namespace weft::detail {

enum class Bitwise : std::uint8_t { both, either, one, left, right, right_signed };

template <Bitwise op>
struct BitwiseFunction {
  /// A negative shift is a huge unsigned one, and so moves all bits out.
  std::uint64_t operator()(std::uint64_t a, std::uint64_t b) const noexcept {
    if constexpr (op == Bitwise::both) return a & b;
    if constexpr (op == Bitwise::either) return a | b;
    if constexpr (op == Bitwise::one) return a ^ b;
    if constexpr (op == Bitwise::left) return b < 64 ? a << b : 0;
    if constexpr (op == Bitwise::right) return b < 64 ? a >> b : 0;
    return static_cast<std::uint64_t>(static_cast<std::int64_t>(a) >> (b < 64 ? b : 63));
  }
};

template <Bitwise op>
Term bitwise(const Term& a, const Term& b) {
  const DataType type = a.type();
  require(!is_floating(type) && type != DataType::boolean, "integers are expected, not ", type);
  require_same(type, b.type());
  const DataType wide = type == DataType::u64 ? type : DataType::s64;
  const MapKernel kernel = scalar_map<BitwiseFunction<op>, std::uint64_t, std::uint64_t>;
  return cast(Term({"bitwise", kernel, wide}, {cast(a, wide), cast(b, wide)}), type);
}

inline Term inverted_bits(const Term& x) {
  return bitwise<Bitwise::one>(x, cast(cast(x, DataType::s64).number(-1), x.type()));
}

/// Signed integers keep their sign.
inline Term shifted_right(const Term& a, const Term& b) {
  // Narrower unsigned integers are widened with zeros, so their sign bit is clear.
  return a.type() == DataType::u64 ? bitwise<Bitwise::right>(a, b)
                                   : bitwise<Bitwise::right_signed>(a, b);
}

}  // namespace weft::detail
