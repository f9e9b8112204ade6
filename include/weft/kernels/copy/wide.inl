// The copies that gain from the widest vectors.

inline constexpr Index vector_bytes = sizeof(Vec);

WEFT_INLINE Vec load_bytes(const std::byte* from) {
  Vec v;
  std::memcpy(&v, from, sizeof v);
  return v;
}

WEFT_INLINE void store_bytes(std::byte* to, Vec v) { std::memcpy(to, &v, sizeof v); }

inline void copy_runs(std::byte* to, const std::byte* from, Index rows, Index bytes,
                      const CopyStrides& strides) noexcept {
  if (bytes <= longest_short_run) return copy_short_runs(to, from, rows, bytes, strides);
  const Index to_row = strides.to_row;
  const Index from_row = strides.from_row;
  const Index last = bytes - vector_bytes;
  for (Index row = 0; row < rows; ++row) {
    std::byte* out = to + row * to_row;
    const std::byte* in = from + row * from_row;
    Index at = 0;
    for (; at + vector_bytes < last; at += 2 * vector_bytes) {
      const Vec first = load_bytes(in + at);
      const Vec second = load_bytes(in + at + vector_bytes);
      store_bytes(out + at, first);
      store_bytes(out + at + vector_bytes, second);
    }
    if (at < last) store_bytes(out + at, load_bytes(in + at));
    store_bytes(out + last, load_bytes(in + last));
  }
}

inline void transpose_words(std::byte* to, const std::byte* from, Index rows, Index columns,
                            const CopyStrides& strides) noexcept {
  if (lanes == 4 || rows < lanes || columns < lanes) {
    return shuffle_kernels(4).transpose(to, from, rows, columns, strides);
  }
  const Index to_row = strides.to_row;
  const Index from_column = strides.from_column;
  for (Index next_row = 0; next_row < rows; next_row += lanes) {
    const Index row = std::min(next_row, rows - lanes);
    for (Index next_column = 0; next_column < columns; next_column += lanes) {
      const Index column = std::min(next_column, columns - lanes);
      const std::byte* in = from + column * from_column + row * 4;
      std::byte* out = to + row * to_row + column * 4;
      std::array<Vec, lanes> square;
      WEFT_UNROLL
      for (Index i = 0; i < lanes; ++i) square[to_size(i)] = load_bytes(in + i * from_column);
      transpose(square);
      WEFT_UNROLL
      for (Index i = 0; i < lanes; ++i) store_bytes(out + i * to_row, square[to_size(i)]);
    }
  }
}

inline constexpr WideCopyKernels wide_copy_kernels = {copy_runs, transpose_words};
