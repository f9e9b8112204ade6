// A few rows of A times a B whose columns are contiguous, as dot products. Packing such a B means
// transposing it, which takes longer than the whole product.

/// Writes the products of `depth` floats of `a` with each of four columns.
WEFT_INLINE void four_dots(const float* a, const std::array<const float*, 4>& columns, Index depth,
                           float* dots) {
  Vec sums[4] = {};
  Index k = 0;
  for (; k + lanes <= depth; k += lanes) {
    const Vec left = load(a + k);
    WEFT_UNROLL
    for (std::size_t j = 0; j < 4; ++j) {
      prefetch(address_number(columns[j] + k, MemoryStreams::lead));
      sums[j] = fma(left, load(columns[j] + k), sums[j]);
    }
  }
  const Vec left = load_partial(a + k, depth - k);
  WEFT_UNROLL
  for (std::size_t j = 0; j < 4; ++j)
    dots[j] = reduce_sum(fma(left, load_partial(columns[j] + k, depth - k), sums[j]));
}

/// It takes a column from each of four runs, and finishes a batch of columns at a time.
[[gnu::noinline]] inline void multiply_f32_dots(const F32Strip& strip,
                                                const GemmCall& call) noexcept {
  constexpr Index batch = 256;
  const auto* a = static_cast<const float*>(call.a.data);
  for (Index first = 0; first < call.columns; first += batch) {
    const Index count = std::min(batch, call.columns - first);
    const float* b = static_cast<const float*>(call.b.data) + first * call.b.column_stride;
    const MemoryStreams streams(count, 4);
    for (Index top = 0; top < call.rows; top += 4) {
      const Index rows = std::min<Index>(call.rows - top, 4);
      const Index pitch = round_up(count, lanes);
      std::array<float, 4 * batch> sums;
      for (Index r = 1; r <= rows; ++r) store(&sums[to_size(r * pitch - lanes)], Vec{});
      for (Index position = 0; position < streams.length(); ++position) {
        std::array<const float*, 4> columns{};
        for (Index j = 0; j < 4; ++j)
          columns[to_size(j)] = b + streams.piece(j, position) * call.b.column_stride;
        for (Index r = 0; r < rows; ++r) {
          std::array<float, 4> dots{};
          four_dots(a + (top + r) * call.a.row_stride, columns, call.depth, dots.data());
          for (Index j = 0; j < 4; ++j)
            sums[to_size(r * pitch + streams.piece(j, position))] = dots[to_size(j)];
        }
      }
      finish_ragged_tile(strip, sums.data(), top, rows, first, count);
    }
  }
}
