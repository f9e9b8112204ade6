// What the `Dot`s of AArch64 share. Most read A with its 8 rows interleaved, and multiply by a
// lane.
#pragma once

#include "weft/kernels/gemm/narrow/common.hpp"

#if defined(__aarch64__)

// The lane of an intrinsic must be a literal, but here it is the counter of a loop. These macros
// spell out every case, and once the loop is unrolled the compiler keeps only one.
#define WEFT_BY_LANE_OF_4(first, lane, intrinsic, ...)     \
  ((lane) % 4 == 0   ? intrinsic(__VA_ARGS__, (first))     \
   : (lane) % 4 == 1 ? intrinsic(__VA_ARGS__, (first) + 1) \
   : (lane) % 4 == 2 ? intrinsic(__VA_ARGS__, (first) + 2) \
                     : intrinsic(__VA_ARGS__, (first) + 3))
#define WEFT_BY_LANE_OF_8(lane, ...) \
  ((lane) < 4 ? WEFT_BY_LANE_OF_4(0, lane, __VA_ARGS__) : WEFT_BY_LANE_OF_4(4, lane, __VA_ARGS__))

WEFT_BEGIN_NEON
namespace weft::detail::neon {

/// `Operand` is the register that the instruction multiplies. One of A holds several rows.
template <class SumVec, class Operand, Index Vectors, Index Group, Index Size, Index StagedSize>
struct LaneDot : RowDot<SumVec, band_rows, Vectors, Group, Size, StagedSize> {
  static constexpr Index a_step = band_rows * Group * StagedSize;
  static constexpr Index rows_per_register = 16 / (Group * StagedSize);

  WEFT_INLINE static Operand left(const std::byte* a, Index r, Index /*part*/) {
    return load_as<Operand>(a + r / rows_per_register * 16);
  }
  WEFT_INLINE static Operand right(const std::byte* b, Index v, Index /*part*/) {
    return load_as<Operand>(b + 16 * v);
  }
};

WEFT_INLINE Bytes16 load_flipped(const void* from) { return load_as<Bytes16>(from) ^ 128; }

/// A tile of 4 x 16 sums of bytes that reads the rows of A where they lie, eight bytes at a time.
/// The instructions take signed bytes, and with `Flips` the tile makes unsigned ones so.
template <Index Parts, bool Flips>
struct InPlaceDot : RowDot<int32x4_t, 4, 4, 8, 1, 1> {
  static constexpr Index parts = Parts;
  static constexpr bool takes_signed_a = true;

  WEFT_INLINE static int8x8_t row_bytes(const std::byte* a) {
    const auto bytes = load_as<int8x8_t>(a);
    return Flips ? veor_s8(bytes, vdup_n_s8(-128)) : bytes;
  }
};

/// For smmla and bfmmla: a register holds 8 bytes of 2 rows or columns, or 2 x 2 sums.
template <class SumVec, Index Size>
struct MatrixDot : LaneDot<SumVec, Bytes16, 3, 8 / Size, Size, Size> {
  static constexpr Index rows = 4;
  static constexpr Index vectors = 6;
  static constexpr auto stage = stage_interleaved<load_as<Bytes16>, Size, Size, std::uint64_t>;

  WEFT_INLINE static Bytes16 left(const std::byte* a, Index r, Index /*part*/) {
    return load_as<Bytes16>(a + 16 * r);
  }
  WEFT_INLINE static void write(std::byte* sums, Index stride, Index r, Index v, SumVec sum) {
    const auto pairs = __builtin_bit_cast(uint64x2_t, sum);
    store_as(sums + 2 * r * stride + 8 * v, vget_low_u64(pairs));
    store_as(sums + (2 * r + 1) * stride + 8 * v, vget_high_u64(pairs));
  }
};

}  // namespace weft::detail::neon
WEFT_END_TARGET
#endif
