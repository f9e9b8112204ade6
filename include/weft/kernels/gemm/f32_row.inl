// One row of A times a large B whose rows are contiguous. Reading B takes all the time, so it goes
// from one end of its rows to the other, as a prefetcher expects, and the sums wait in the L1
// cache.

/// Adds `Rows` rows of B, each times its element of `a`.
template <Index Rows>
WEFT_INLINE void add_scaled_rows(const float* a, const float* b, Index b_stride, Index columns,
                                 float* sums) {
  Vec factors[to_size(Rows)];
  WEFT_UNROLL
  for (Index r = 0; r < Rows; ++r) factors[r] = broadcast(a[r]);
  for (Index n = 0; n < columns; n += lanes) {
    Vec sum = load(sums + n);
    WEFT_UNROLL
    for (Index r = 0; r < Rows; ++r) sum = fma(factors[r], load(b + r * b_stride + n), sum);
    store(sums + n, sum);
  }
}

[[gnu::noinline]] inline void multiply_f32_row(const F32Strip& strip,
                                               const GemmCall& call) noexcept {
  constexpr Index most_columns = 2048;
  constexpr Index rows = 8;
  const auto* a = static_cast<const float*>(call.a.data);
  alignas(cache_line) float sums[most_columns];
  for (Index column = 0; column < call.columns; column += most_columns) {
    const Index columns = std::min(most_columns, call.columns - column);
    const float* b = static_cast<const float*>(call.b.data) + column;
    std::fill_n(sums, columns, 0.0F);
    Index k = 0;
    for (; k + rows <= call.depth; k += rows)
      add_scaled_rows<rows>(a + k, b + k * strip.b_stride, strip.b_stride, columns, sums);
    for (; k < call.depth; ++k) add_scaled_rows<1>(a + k, b + k * strip.b_stride, 0, columns, sums);
    finish_ragged_tile(strip, sums, 0, 1, column, columns);
  }
}
