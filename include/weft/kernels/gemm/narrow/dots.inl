// The base class of most `Dot`s, which fills in the sizes that tile.inl lists. A Dot hides any
// member that is different for its instruction.

/// A tile of 32-bit lanes. Each step takes `Group` elements of `Size` bytes from B, and as many of
/// `StagedSize` bytes from each row of A.
template <class SumVec, Index Rows, Index Vectors, Index Group, Index Size, Index StagedSize>
struct RowDot {
  using Sum = SumVec;
  static constexpr Index rows = Rows;
  static constexpr Index vectors = Vectors;
  static constexpr Index mr = Rows;
  static constexpr Index nr = Vectors * lanes;
  static constexpr Index group = Group;
  static constexpr Index parts = 1;
  static constexpr Index a_step = Group * StagedSize;
  static constexpr Index b_step = Group * Size * nr;
  static constexpr Index chunk_depth = chunk_bytes / StagedSize;
  static constexpr auto gather = gather_band;
  static constexpr std::nullptr_t stage = nullptr;

  WEFT_INLINE static void write(std::byte* sums, Index r, Index v, Sum sum) {
    store_as(sums + r * sums_stride + v * Index{sizeof(Sum)}, sum);
  }
};
