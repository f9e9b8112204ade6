// The products of bytes for x86-64 without VNNI, for both AVX2 and AVX-512. The including namespace
// defines `multiply_bytes_saturating` (vpmaddubsw) and `load_s8_shorts`.

using UnsignedShorts = std::uint16_t __attribute__((vector_size(sizeof(Vec))));

/// A lane takes `Group` elements of a row of A, in four bytes, and as many of a column of B.
template <Index Group>
struct ByteDot : RowDot<WordVec, vector_registers == 32 ? 8 : 6, 2, Group, 1, 4 / Group> {
  static constexpr bool takes_signed_a = false;
};

/// Three instructions for four products. It adds two of them in 16 bits, so it is exact only where
/// each pair of B sums to at most 128 in magnitude, as weights of 7 bits do.
struct SmallPairsDot : ByteDot<4> {
  WEFT_INLINE static Sum add(Sum sum, WordVec a, WordVec b, Index /*r*/) {
    return sum + multiply_pairs(multiply_bytes_saturating(a, b), ShortVec{} + 1);
  }

  static bool is_exact_for(const std::byte* steps, Index bytes) noexcept {
    for (Index i = 0; i < bytes; i += Index{sizeof(Vec)}) {
      const auto pairs = UnsignedShorts(
          multiply_bytes_saturating(WordVec{} + 0x01010101U, load_as<WordVec>(steps + i)));
      const auto too_large = IntVec(pairs + 128 > 256);
      if (reduce_max(to_float(too_large & 0x01000001)) > 0) return false;
    }
    return true;
  }
};

#include "weft/kernels/gemm/narrow/tile.inl"

/// Four instructions for four products, in 16 bits and exact for all values.
struct ShortsDot : ByteDot<2> {
  static constexpr auto stage = avx2::stage_rows<avx2::load_u8_shorts, 1, 2>;

  WEFT_INLINE static WordVec right(const std::byte* b, Index v, Index /*part*/) {
    return load_s8_shorts(b + 2 * lanes * v);
  }
  WEFT_INLINE static Sum add(Sum sum, WordVec a, WordVec b, Index /*r*/) {
    return sum + multiply_pairs(ShortVec(a), ShortVec(b));
  }
};

struct Dot : ShortsDot {
  struct Flipping : Tiled<ShortsDot> {
    static constexpr auto stage = avx2::stage_rows<avx2::int8::load_flipped_shorts, 1, 2>;
  };

  using FastPath = Tiled<SmallPairsDot>;
  static constexpr std::string_view name = "int8 vpmaddwd";
  static constexpr Isa isa = vector_isa;
  static constexpr Index speed = 16 + lanes;
};
