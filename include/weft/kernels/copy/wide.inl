// The copies that gain from the widest vectors.

inline constexpr Index vector_bytes = sizeof(Vec);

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
      const Vec first = load_as<Vec>(in + at);
      const Vec second = load_as<Vec>(in + at + vector_bytes);
      store_as(out + at, first);
      store_as(out + at + vector_bytes, second);
    }
    if (at < last) store_as(out + at, load_as<Vec>(in + at));
    store_as(out + last, load_as<Vec>(in + last));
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
      for (Index i = 0; i < lanes; ++i) square[to_size(i)] = load_as<Vec>(in + i * from_column);
      transpose(square);
      WEFT_UNROLL
      for (Index i = 0; i < lanes; ++i) store_as(out + i * to_row, square[to_size(i)]);
    }
  }
}

/// Converts float16 to float32 or back. Rows that are contiguous on both sides run on vectors.
template <class To, class From>
void convert_halves(std::byte* to, const std::byte* from, Index rows, Index columns,
                    const CopyStrides& strides) noexcept {
  const auto [to_row, to_column, from_row, from_column] = strides;
  const bool on_vectors =
      to_column == sizeof(To) && from_column == sizeof(From) && columns >= lanes;
  for (Index row = 0; row < rows; ++row) {
    std::byte* out = to + row * to_row;
    const std::byte* in = from + row * from_row;
    if (!on_vectors) {
      for (Index i = 0; i < columns; ++i)
        store_as(out + i * to_column, static_cast<To>(load_as<From>(in + i * from_column)));
    } else if constexpr (std::is_same_v<To, float>) {
      for_each_vector(columns, [&](Index i, Index) __attribute__((always_inline)) {
        store_as(out + 4 * i, load_f16(in + 2 * i));
      });
    } else {
      for_each_vector(columns, [&](Index i, Index) __attribute__((always_inline)) {
        store_f16(out + 2 * i, load_as<Vec>(in + 4 * i));
      });
    }
  }
}

inline constexpr WideCopyKernels wide_copy_kernels = {
    copy_runs, transpose_words, convert_halves<float, Float16>, convert_halves<Float16, float>};
