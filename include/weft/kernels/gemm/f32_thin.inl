// The body of f32_thin.hpp.

/// The products of `lanes` rows, from `first` on, with one column. Missing rows repeat the last.
WEFT_INLINE Vec thin_products(const GemmCall& call, Index first, const float* b) {
  const LeftOperand& a = call.a;
  const Index depth = call.depth;
  std::array<Vec, lanes> sums{};
  for (Index tap = 0; tap < a.taps && depth > 0; ++tap, b += depth) {
    const float* rows[to_size(lanes)];
    WEFT_UNROLL
    for (Index r = 0; r < lanes; ++r) {
      const Index at = std::min(first + r, call.rows - 1) * a.row_stride;
      rows[r] = a.table != nullptr
                    ? static_cast<const float*>(a.table[at + tap * a.tap_stride]) + a.offset
                    : static_cast<const float*>(a.data) + at;
    }
    Index k = 0;
    for (; k + lanes <= depth; k += lanes) {
      const Vec right = load(b + k);
      WEFT_UNROLL
      for (Index r = 0; r < lanes; ++r)
        sums[to_size(r)] = fma(load(rows[r] + k), right, sums[to_size(r)]);
    }
    if (k == depth) continue;
    const Vec right = load_partial(b + k, depth - k);
    WEFT_UNROLL
    for (Index r = 0; r < lanes; ++r)
      sums[to_size(r)] = fma(load_partial(rows[r] + k, depth - k), right, sums[to_size(r)]);
  }
  transpose(sums);
  WEFT_UNROLL
  for (std::size_t i = 1; i < lanes; ++i) sums[0] += sums[i];
  return sums[0];
}

/// A is in place or indirect, and B is packed.
inline void multiply_thin(const GemmCall& call) noexcept {
  const F32Strip strip = strip_of(f32_tiles, call);
  for (Index row = 0; row < call.rows; row += lanes) {
    const Index rows = std::min(lanes, call.rows - row);
    for (Index column = 0; column < call.columns; column += lanes) {
      const Index columns = std::min(lanes, call.columns - column);
      std::array<Vec, lanes> square{};
      for (Index n = 0; n < columns; ++n) {
        const float* const b =
            static_cast<const float*>(call.b.data) + (column + n) * strip.panel_stride;
        square[to_size(n)] = thin_products(call, row, b);
      }
      transpose(square);
      float sums[to_size(lanes * lanes)];
      std::memcpy(sums, square.data(), sizeof sums);
      finish_ragged_tile(strip, sums, row, rows, column, columns);
    }
  }
  finish_activation(strip, call);
}

inline void pack_columns(const Strided& b, Index depth, Index columns, void* out) noexcept {
  copy_matrix(b.data, b.column_stride, b.row_stride, out, depth, 1, columns, depth, sizeof(float));
}

inline constexpr GemmKernel thin_kernel = {
    {.name = "f32 thin",
     .isa = vector_isa,
     .a = {.width = lanes},
     .b = {.width = 1, .is_plain = true},
     .speed = lanes,
     .pack_a_from_columns = std::numeric_limits<Index>::max()},
    nullptr,
    pack_columns,
    multiply_thin};
