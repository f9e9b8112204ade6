// The base class of most `Dot`s, which fills in the sizes that tile.inl lists. A Dot hides any
// member that is different for its instruction.

/// A tile of 32-bit lanes. Each step takes `Group` elements of `Size` bytes from B, and as many of
/// `StagedSize` bytes from each row of A.
template <class SumVec, Index Rows, Index Vectors, Index Group, Index Size, Index StagedSize>
struct RowDot {
  using Sum = SumVec;
  static constexpr Isa base_isa = vector_isa;  ///< Its vector type, which runs the other stages.
  static constexpr Index rows = Rows;
  static constexpr Index vectors = Vectors;
  static constexpr Index mr = Rows;
  static constexpr Index nr = Vectors * lanes;
  static constexpr Index group = Group;
  static constexpr Index packed_group = Group;  ///< The elements of a column that lie together.
  static constexpr Index parts = 1;
  static constexpr Index a_step = Group * StagedSize;
  static constexpr Index b_step = Group * Size * nr;
  static constexpr Index chunk_depth = chunk_bytes / StagedSize;
  static constexpr auto gather = gather_band;
  static constexpr std::nullptr_t stage = nullptr;

  /// Every lane takes the same four bytes of a row of A, and four bytes of its own column of B.
  WEFT_INLINE static WordVec left(const std::byte* a, Index r, Index /*part*/) {
    return WordVec{} + load_as<std::uint32_t>(a + r * staged_stride);
  }
  WEFT_INLINE static WordVec right(const std::byte* b, Index v, Index /*part*/) {
    return load_as<WordVec>(b + v * Index{sizeof(Vec)});
  }
  WEFT_INLINE static void write(std::byte* sums, Index stride, Index r, Index v, Sum sum) {
    store_as(sums + r * stride + v * Index{sizeof(Sum)}, sum);
  }
};
