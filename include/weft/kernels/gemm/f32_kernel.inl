// The f32 microkernel: covers a product with the largest tiles that fit it.

/// Rows `first_row` to `end_row` in steps of `Rows`, and columns `first_column` to `end_column` in
/// steps of `Vecs` vectors, of which the very last may be partial.
template <Index Rows, Index Vecs, bool ByLane = false>
[[gnu::noinline]] void multiply_f32_tiles(const GemmCall& call, Index first_row, Index end_row,
                                          Index first_column, Index end_column) noexcept {
  const bool is_packed = call.b.panel_bytes != 0;
  const Index panel_stride = is_packed ? call.b.panel_bytes / Index{sizeof(float)} : f32_nr;
  const Index b_stride = is_packed ? f32_nr : call.b.row_stride;
  const float* first_b =
      static_cast<const float*>(call.b.data) + first_column / f32_nr * panel_stride;
  for (Index row = first_row; row < end_row; row += Rows) {
    Index panel = 0;
    for (Index column = first_column; column < end_column; column += Vecs * lanes) {
      F32Tile<Rows, Vecs> tile;
      tile.clear();
      if constexpr (ByLane) {
        tile.accumulate_by_lane(call, row, first_b + panel);
      } else {
        tile.accumulate(call, row, first_b + panel, b_stride, panel_stride);
      }
      const Index left = end_column - column - (Vecs - 1) * lanes;
      tile.finish(call, row, column, left < lanes ? left : lanes);
      panel += Vecs / f32_panel_vectors * panel_stride;
    }
  }
}

/// With few rows, a tile spans several panels, or there are too few sums to hide the latency.
constexpr Index widest_f32_tile(Index rows) {
  Index vectors = f32_panel_vectors;
  while (rows * vectors < 8 && vector_isa != Isa::portable) vectors *= 2;
  return vectors;
}

/// All columns from `column` on: tiles of `Vecs` vectors, and narrower ones for what they leave.
template <Index Rows, Index Vecs = widest_f32_tile(Rows)>
WEFT_INLINE void multiply_f32_rows(const GemmCall& call, Index first_row, Index end_row,
                                   Index column = 0) {
  constexpr Index width = Vecs * lanes;
  const Index end =
      std::min(call.columns, column + (call.columns - column + lanes - 1) / width * width);
  if (end > column) {
    constexpr bool by_lane =
        vector_isa == Isa::neon && Rows == 2 * lanes && Vecs == f32_panel_vectors;
    if (by_lane && call.a.panel_bytes != 0 && call.b.panel_bytes != 0) {
      multiply_f32_tiles<Rows, Vecs, by_lane>(call, first_row, end_row, column, end);
    } else {
      multiply_f32_tiles<Rows, Vecs>(call, first_row, end_row, column, end);
    }
  }
  if constexpr (Vecs > 1) {
    constexpr Index narrower = Vecs > f32_panel_vectors ? Vecs / 2 : Vecs - 1;
    if (end < call.columns) multiply_f32_rows<Rows, narrower>(call, first_row, end_row, end);
  }
}

/// `count` rows from `row` on, at most `Rows`.
template <Index Rows>
WEFT_INLINE void multiply_f32_few_rows(const GemmCall& call, Index row, Index count) {
  if (count == Rows) return multiply_f32_rows<Rows>(call, row, row + Rows);
  if constexpr (Rows > 1) multiply_f32_few_rows<Rows - 1>(call, row, count);
}

struct GemmF32 {
  static constexpr GemmKernelTraits traits = {
      .name = "f32",
      .isa = vector_isa,
      .a = {.width = f32_mr},
      .b = {.width = f32_nr},
      .speed = vector_isa == Isa::portable ? lanes : 2 * lanes,
      .pack_a_from_columns =
          vector_isa == Isa::neon && f32_mr == 8 ? 4 * f32_nr : std::numeric_limits<Index>::max(),
      .in_place_columns = lanes};

  static void pack_a(const Strided& a, Index rows, Index depth, void* out) noexcept {
    pack_lines<f32_mr>(a.data, a.row_stride, a.column_stride, rows, depth, out);
  }

  static void pack_b(const Strided& b, Index depth, Index columns, void* out) noexcept {
    pack_lines<f32_nr>(b.data, b.column_stride, b.row_stride, columns, depth, out);
  }

  static void multiply(const GemmCall& call) noexcept {
    // Tiles of 5 to 7 rows out of 8 would add much to the compile time and little to the speed.
    constexpr Index most_odd_rows = f32_mr == 8 ? 4 : f32_mr - 1;
    // Shallow tiles go several at a time, to spread the cost of a call.
    const Index band = call.depth * call.a.taps <= 96 ? 8 * f32_mr : f32_mr;
    const Activation& activation = call.epilogue.activation;
    for (Index row = 0; row < call.rows;) {
      const Index left = call.rows - row;
      Index count = left <= most_odd_rows ? left : (left + 1) / 2;
      if (left >= f32_mr) {
        count = std::min(band, left / f32_mr * f32_mr);
        multiply_f32_rows<f32_mr>(call, row, row + count);
      } else {
        multiply_f32_few_rows<most_odd_rows>(call, row, count);
      }
      if (activation.kind > ActivationKind::clamp) {
        float* c = static_cast<float*>(call.c) + row * call.c_stride;
        activate(activation, c, c, call.columns, count, call.c_stride);
      }
      row += count;
    }
  }
};
