// The vector types and operations that are written once for all instruction sets, on top of the
// primitives that portable.hpp lists.

/// Unsigned 32-bit lanes. Integer sums use them where they may wrap around, which is undefined for
/// the signed lanes of an IntVec.
using WordVec = std::uint32_t __attribute__((vector_size(sizeof(Vec))));

/// Twice as many lanes, of 16 bits each. narrow.hpp has their operations.
using ShortVec = std::int16_t __attribute__((vector_size(sizeof(Vec))));

/// Reads a vector or a scalar from memory of any type and any alignment.
template <class V>
WEFT_INLINE V load_as(const void* from) {
  V v;
  std::memcpy(&v, from, sizeof v);
  return v;
}

template <class V>
WEFT_INLINE void store_as(void* to, V v) {
#if defined(__aarch64__) && !defined(__clang__)
  // g++ turns a memcpy of 16 bytes into a store of two general registers, by way of the stack.
  if constexpr (sizeof v == 16 && !std::is_class_v<V>) {
    using Unaligned [[gnu::aligned(1), gnu::may_alias]] = V;
    *static_cast<Unaligned*>(to) = v;
    return;
  }
#endif
  std::memcpy(to, &v, sizeof v);
}

/// A vector in an array of floats, which has only a float's alignment. Unlike `store_as`, a store
/// through this type cannot change a pointer or a size, so compilers keep those in registers.
using UnalignedVec [[gnu::aligned(alignof(float))]] = Vec;
static_assert(alignof(UnalignedVec) == alignof(float));

WEFT_INLINE Vec load(const float* from) {
  return *static_cast<const UnalignedVec*>(static_cast<const void*>(from));
}

WEFT_INLINE void store(float* to, Vec v) {
  *static_cast<UnalignedVec*>(static_cast<void*>(to)) = v;
}

/// These keep the bits, and change only the type.
WEFT_INLINE IntVec as_int(Vec v) { return __builtin_bit_cast(IntVec, v); }
WEFT_INLINE Vec as_float(IntVec v) { return __builtin_bit_cast(Vec, v); }

/// These convert the values. `to_int` rounds toward zero, and its result must fit.
WEFT_INLINE IntVec to_int(Vec v) { return __builtin_convertvector(v, IntVec); }
WEFT_INLINE Vec to_float(IntVec v) { return __builtin_convertvector(v, Vec); }

/// Chooses lane by lane. `mask` comes from a comparison.
WEFT_INLINE Vec select(IntVec mask, Vec if_set, Vec if_clear) { return mask ? if_set : if_clear; }

WEFT_INLINE Vec abs(Vec v) { return as_float(as_int(v) & 0x7fffffff); }

WEFT_INLINE Vec copysign(Vec magnitude, Vec sign) {
  return as_float(as_int(abs(magnitude)) | (as_int(sign) & ~0x7fffffff));
}

/// NaN stays NaN.
WEFT_INLINE Vec clamp(Vec v, float low, float high) {
  return min(broadcast(high), max(broadcast(low), v));
}

WEFT_INLINE Vec floor(Vec v) {
  const Vec nearest = round(v);
  return select(nearest > v, nearest - 1.0F, nearest);
}

WEFT_INLINE Vec ceil(Vec v) { return -floor(-v); }

WEFT_INLINE float reduce_min(Vec v) { return -reduce_max(-v); }

/// Loads the first `count` lanes, and puts `fill` into the others.
WEFT_INLINE Vec load_partial(const float* from, Index count, float fill) {
  IntVec lane{};
  WEFT_UNROLL
  for (std::int32_t i = 0; i < lanes; ++i) lane[i] = i;
  return select(lane < static_cast<std::int32_t>(count), load_partial(from, count),
                broadcast(fill));
}

/// Covers `size` elements with calls of `visit(first, count)`. Unless there are fewer than `lanes`
/// elements in all, each count is `lanes`, and the last call overlaps the one before. That avoids
/// partial loads and stores, but the visit must give the same result when it is repeated.
template <class Visit>
WEFT_INLINE void for_each_vector(Index size, const Visit& visit) {
  if (size < lanes) return visit(0, size);
  for (Index next = 0; next < size; next += lanes) visit(std::min(next, size - lanes), lanes);
}

/// Evaluates c0 + x (c1 + x (c2 + ...)) by Horner's rule.
template <class... Floats>
WEFT_INLINE Vec polynomial(Vec x, float c0, Floats... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return broadcast(c0);
  } else {
    return fma(polynomial(x, higher...), x, broadcast(c0));
  }
}
