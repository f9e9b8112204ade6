// The vector operations that read the same for every instruction set.

/// Says that a vector in memory has only a float's alignment.
using UnalignedVec [[gnu::aligned(alignof(float))]] = Vec;
static_assert(alignof(UnalignedVec) == alignof(float));

WEFT_INLINE Vec load(const float* from) {
  return *static_cast<const UnalignedVec*>(static_cast<const void*>(from));
}

WEFT_INLINE void store(float* to, Vec v) {
  *static_cast<UnalignedVec*>(static_cast<void*>(to)) = v;
}

/// The same bits as the other type.
WEFT_INLINE IntVec as_int(Vec v) { return __builtin_bit_cast(IntVec, v); }
WEFT_INLINE Vec as_float(IntVec v) { return __builtin_bit_cast(Vec, v); }

/// The same values as the other type. `to_int` rounds toward zero, and its result must fit.
WEFT_INLINE IntVec to_int(Vec v) { return __builtin_convertvector(v, IntVec); }
WEFT_INLINE Vec to_float(IntVec v) { return __builtin_convertvector(v, Vec); }

/// `mask` comes from a comparison.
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

/// `fill` in the lanes from `count` on.
WEFT_INLINE Vec load_partial(const float* from, Index count, float fill) {
  IntVec lane{};
  WEFT_UNROLL
  for (std::int32_t i = 0; i < lanes; ++i) lane[i] = i;
  return select(lane < static_cast<std::int32_t>(count), load_partial(from, count),
                broadcast(fill));
}

/// c0 + x (c1 + x (c2 + ...))
template <class... Floats>
WEFT_INLINE Vec polynomial(Vec x, float c0, Floats... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return broadcast(c0);
  } else {
    return fma(polynomial(x, higher...), x, broadcast(c0));
  }
}
