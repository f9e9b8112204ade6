// A few rows of A times a B whose columns are contiguous, as dot products. Packing such a B means
// transposing it, which takes longer than the whole product.

/// Writes the products of `depth` floats of `a` with each of four columns. It prefetches `lead`
/// bytes further on, since a hardware prefetcher loses such short streams.
WEFT_INLINE void four_dots(const float* a, const std::array<const float*, 4>& columns, Index depth,
                           Index lead, float* dots) {
  Vec sums[4] = {};
  Index k = 0;
  for (; k + lanes <= depth; k += lanes) {
    const Vec left = load(a + k);
    WEFT_UNROLL
    for (Index i = 0; i < 4 * Index{sizeof(Vec)}; i += cache_line)
      prefetch(address_number(columns[0], lead + 16 * k + i));
    WEFT_UNROLL
    for (std::size_t j = 0; j < 4; ++j) sums[j] = fma(left, load(columns[j] + k), sums[j]);
  }
  const Vec left = load_partial(a + k, depth - k);
  WEFT_UNROLL
  for (std::size_t j = 0; j < 4; ++j)
    dots[j] = reduce_sum(fma(left, load_partial(columns[j] + k, depth - k), sums[j]));
}

[[gnu::noinline]] inline void multiply_f32_dots(const F32Strip& strip,
                                                const GemmCall& call) noexcept {
  const auto* a = static_cast<const float*>(call.a.data);
  const auto* b = static_cast<const float*>(call.b.data);
  std::array<float, lanes> dots{};
  // Four columns without gaps are one run of memory, and the next four follow it.
  const Index lead =
      call.b.column_stride == call.depth ? std::max<Index>(16 * call.depth, 4096) : 0;
  for (Index column = 0; column < call.columns; column += 4) {
    const Index count = std::min<Index>(call.columns - column, 4);
    std::array<const float*, 4> columns{};  // At the edge, the last column stands in for the rest.
    for (Index j = 0; j < 4; ++j)
      columns[to_size(j)] = b + (column + std::min(j, count - 1)) * call.b.column_stride;
    for (Index row = 0; row < call.rows; ++row) {
      four_dots(a + row * call.a.row_stride, columns, call.depth, lead, dots.data());
      finish_ragged_tile(strip, dots.data(), row, 1, column, count);
    }
  }
}
