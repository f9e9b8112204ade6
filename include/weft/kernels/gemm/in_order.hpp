// Loads for the inner loops that are scheduled for the in-order Cortex-A53 and A55.
//
// These cores cannot issue a 128-bit load beside a multiplication, but they can issue a load of 64
// bits. So such a loop loads each vector in two halves, the second through a general register,
// between multiplications and one step ahead of its use. Compilers would undo both. Each
// instruction is therefore a volatile asm statement, which keeps its place but leaves registers to
// the compiler.
//
// The sums are added in the same order as on any other core.
#pragma once

#include "weft/kernels/simd.hpp"
#include "weft/platform/detail/core_kind.hpp"

#if defined(__aarch64__)
namespace weft::detail::neon {

/// Memory of any type and alignment, as an operand that an asm statement reads 64 bits from.
struct [[gnu::may_alias, gnu::packed]] Piece {
  std::uint64_t bits;
};

WEFT_INLINE const Piece* pieces_at(const void* address) {
  return static_cast<const Piece*>(address);
}

/// Load both halves and then join them, with multiplications in between.
class SplitLoad {
 public:
  WEFT_INLINE void load_low(const void* from) {
    __asm__ volatile("ldr %d0, %1" : "=w"(vector_) : "m"(pieces_at(from)[0]));
  }

  WEFT_INLINE void load_high(const void* from) {
    __asm__ volatile("ldr %0, %1" : "=r"(high_) : "m"(pieces_at(from)[1]));
  }

  WEFT_INLINE Vec join() {
    __asm__ volatile("ins %0.d[1], %1" : "+w"(vector_) : "r"(high_));
    return vector_;
  }

 private:
  Vec vector_{};
  std::uint64_t high_ = 0;
};

/// `sum += b * a[lane]`, where the loop that calls it is unrolled.
WEFT_INLINE void multiply_by_lane_in_order(Vec& sum, Vec b, Vec a, Index lane) {
  if (lane == 0) __asm__ volatile("fmla %0.4s, %1.4s, %2.s[0]" : "+w"(sum) : "w"(b), "w"(a));
  if (lane == 1) __asm__ volatile("fmla %0.4s, %1.4s, %2.s[1]" : "+w"(sum) : "w"(b), "w"(a));
  if (lane == 2) __asm__ volatile("fmla %0.4s, %1.4s, %2.s[2]" : "+w"(sum) : "w"(b), "w"(a));
  if (lane == 3) __asm__ volatile("fmla %0.4s, %1.4s, %2.s[3]" : "+w"(sum) : "w"(b), "w"(a));
}

/// One step of the 8 x 12 float32 tile, on packed panels. `left` and `right` hold this step, and
/// are given the next, which is at `a` and `b`.
WEFT_INLINE void add_f32_step_in_order(Vec (&sums)[24], Vec (&left)[2], Vec (&right)[3],
                                       const float* a, const float* b) {
  // Each register is loaded again right after its last use: the first half of A after the first
  // three runs of four products, and each vector of B after one of the last three.
  WEFT_UNROLL
  for (Index run = 0; run < 6; ++run) {
    const Index half = run / 3;
    const Index v = run % 3;
    SplitLoad first;
    SplitLoad second;
    WEFT_UNROLL
    for (Index lane = 0; lane < 4; ++lane) {
      multiply_by_lane_in_order(sums[(4 * half + lane) * 3 + v], right[v], left[half], lane);
      const float* const from = run == 2 ? a : b + 4 * v;
      if (run >= 2 && lane == 0) first.load_high(from);
      if (run >= 2 && lane == 1) first.load_low(from);
      if (run == 5 && lane == 2) second.load_high(a + 4);
      if (run == 5 && lane == 2) second.load_low(a + 4);
    }
    if (run >= 2) (run == 2 ? left[0] : right[v]) = first.join();
    if (run == 5) left[1] = second.join();
  }
}

}  // namespace weft::detail::neon
#endif
