// The vector type for NEON, on AArch64 and ARMv7. portable.hpp states the contract.
//
// ARMv7's NEON flushes subnormals, so g++ uses it only for the functions here, and compiles the
// operators + - * / to scalar instructions.
#pragma once

#include "weft/kernels/simd/portable.hpp"

#if WEFT_NEON
#include <arm_neon.h>

WEFT_BEGIN_NEON
namespace weft::detail::neon {

inline constexpr Isa vector_isa = Isa::neon;
inline constexpr Index lanes = 4;

using Vec = float32x4_t;
using IntVec = int32x4_t;

WEFT_INLINE Vec broadcast(float x) { return vdupq_n_f32(x); }

WEFT_INLINE Vec load_partial(const float* from, Index count) {
  if (count == lanes) return vld1q_f32(from);
  if (count < 2) return count == 0 ? Vec{} : vld1q_lane_f32(from, Vec{}, 0);
  const Vec pair = vcombine_f32(vld1_f32(from), vdup_n_f32(0));
  return count == 2 ? pair : vld1q_lane_f32(from + 2, pair, 2);
}

WEFT_INLINE void store_partial(float* to, Vec v, Index count) {
  if (count == lanes) return vst1q_f32(to, v);
  if (count >= 2) vst1_f32(to, vget_low_f32(v));
  if (count == 1) vst1q_lane_f32(to, v, 0);
  if (count == 3) vst1q_lane_f32(to + 2, v, 2);
}

WEFT_INLINE Vec fma(Vec a, Vec b, Vec c) { return vfmaq_f32(c, a, b); }
WEFT_INLINE Vec min(Vec a, Vec b) { return vminq_f32(a, b); }
WEFT_INLINE Vec max(Vec a, Vec b) { return vmaxq_f32(a, b); }

#if defined(__aarch64__)
inline constexpr Index vector_registers = 32;

WEFT_INLINE Vec sqrt(Vec v) { return vsqrtq_f32(v); }
WEFT_INLINE Vec round(Vec v) { return vrndnq_f32(v); }
WEFT_INLINE float reduce_sum(Vec v) { return vaddvq_f32(v); }
WEFT_INLINE float reduce_max(Vec v) { return vmaxvq_f32(v); }
#else
inline constexpr Index vector_registers = 16;

inline Vec sqrt(Vec v) {
  return Vec{std::sqrt(v[0]), std::sqrt(v[1]), std::sqrt(v[2]), std::sqrt(v[3])};
}

/// ARMv7 has no instruction for it. All floats from 2^23 up are integers, so adding 2^23 to a
/// smaller magnitude rounds it. The final select keeps the sign, and all of a value that was that
/// large.
WEFT_INLINE Vec round(Vec v) {
  const Vec big = broadcast(0x1p23F);
  const Vec magnitude = vsubq_f32(vaddq_f32(vabsq_f32(v), big), big);
  return vbslq_f32(vshrq_n_u32(vcaltq_f32(v, big), 1), magnitude, v);
}

WEFT_INLINE float reduce_sum(Vec v) {
  const float32x2_t pairs = vadd_f32(vget_low_f32(v), vget_high_f32(v));
  return vget_lane_f32(vpadd_f32(pairs, pairs), 0);
}

WEFT_INLINE float reduce_max(Vec v) {
  const float32x2_t pairs = vmax_f32(vget_low_f32(v), vget_high_f32(v));
  return vget_lane_f32(vpmax_f32(pairs, pairs), 0);
}
#endif

WEFT_INLINE void transpose(std::array<Vec, lanes>& rows) {
  const float32x4x2_t even = vzipq_f32(rows[0], rows[2]);
  const float32x4x2_t odd = vzipq_f32(rows[1], rows[3]);
  const float32x4x2_t low = vzipq_f32(even.val[0], odd.val[0]);
  const float32x4x2_t high = vzipq_f32(even.val[1], odd.val[1]);
  rows[0] = low.val[0];
  rows[1] = low.val[1];
  rows[2] = high.val[0];
  rows[3] = high.val[1];
}

}  // namespace weft::detail::neon
WEFT_END_TARGET
#endif
