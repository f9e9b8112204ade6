// The tiles of a narrow kernel. Include it in the namespace and target region of a `Dot`, which
// describes one multiplying instruction:
//
//   Sum                      a register of sums
//   rows, vectors            how many of them the full tile has, down and across
//   mr, nr, group            the tile in elements, and the depth of one step
//   parts                    instructions per step and register
//   a_step, b_step           bytes per step
//   stage                    prepares A, or is null if its rows are read where they lie
//   left(a, r, part)         loads from staged A
//   right(b, v, part)        loads from a panel of B
//   add(sum, left, right, r) multiplies and adds
//   write(sums, stride, r, v, sum)  stores as 32-bit elements
//
// A Dot that `has_in_order_loop` also has `run_in_order`, a loop over the steps of a full tile that
// is scheduled for an in-order core. Other cores use its `Doubled`, if it has one and the depth
// allows: a Dot for the same panels, with steps that are twice as deep.

/// One instruction for each of `Rows` x `Width` registers. `left(r)` and `right(v)` load them.
template <class Dot, Index Rows, Index Width, class Left, class Right>
WEFT_INLINE void add_products(typename Dot::Sum (&sums)[to_size(Rows)][to_size(Width)],
                              const Left& left, const Right& right) {
  if constexpr (Rows < Width) {
    // The registers cannot hold all of B beside the sums, so A is held and B passes through. The
    // empty asm statement keeps g++ from hoisting all the loads of B, and then spilling them.
    decltype(left(0)) held[to_size(Rows)];
    WEFT_UNROLL
    for (Index r = 0; r < Rows; ++r) held[r] = left(r);
    WEFT_UNROLL
    for (Index v = 0; v < Width; ++v) {
      if (Rows > 2 && v > 0 && v % 2 == 0) __asm__ volatile("");
      const auto passing = right(v);
      WEFT_UNROLL
      for (Index r = 0; r < Rows; ++r) sums[r][v] = Dot::add(sums[r][v], held[r], passing, r);
    }
  } else {
    decltype(right(0)) held[to_size(Width)];
    WEFT_UNROLL
    for (Index v = 0; v < Width; ++v) held[v] = right(v);
    WEFT_UNROLL
    for (Index r = 0; r < Rows; ++r) {
      const auto passing = left(r);
      WEFT_UNROLL
      for (Index v = 0; v < Width; ++v) sums[r][v] = Dot::add(sums[r][v], passing, held[v], r);
    }
  }
}

/// The inner loop. It computes `Rows` x `Vectors` registers of sums in each of `Panels` panels.
template <class Dot, Index Rows, Index Vectors, Index Panels, bool InOrder>
WEFT_INLINE void multiply_tile(const RowTable& table, const std::byte* const (&b)[to_size(Panels)],
                               Index steps, std::byte* out, Index stride) {
  constexpr Index width = Panels * Vectors;
  constexpr bool is_staged = !std::is_null_pointer_v<std::remove_const_t<decltype(Dot::stage)>>;
  typename Dot::Sum sums[to_size(Rows)][to_size(width)];
  WEFT_UNROLL
  for (Index i = 0; i < Rows * width; ++i) sums[i / width][i % width] = typename Dot::Sum{};
  const void* const* entries = table.entries;
  Index at = 0;
  for (Index tap = is_staged ? 1 : table.taps; tap > 0; --tap, entries += table.tap_stride) {
    const std::byte* rows[to_size(is_staged ? 1 : Rows)];
    WEFT_UNROLL
    for (Index r = 0; r < (is_staged ? 1 : Rows); ++r)
      rows[r] = static_cast<const std::byte*>(entries[r * table.row_stride]);
    const Index end = at + steps * Dot::b_step;
    Index k = is_staged ? 0 : table.offset;
    if constexpr (InOrder) Dot::run_in_order(sums, rows, k, b[0], at, end);
    WEFT_SHORT_LOOP
    for (; at != end; at += Dot::b_step) {
      WEFT_UNROLL
      for (Index part = 0; part < Dot::parts; ++part) {
        add_products<Dot, Rows, width>(
            sums,
            [&](Index r) __attribute__((always_inline)) {
              return is_staged ? Dot::left(rows[0], r, part) : Dot::left(rows[r] + k, 0, part);
            },
            [&](Index v) __attribute__((always_inline)) {
              return Dot::right(b[v / Vectors] + at, v % Vectors, part);
            });
      }
      if constexpr (is_staged) {
        rows[0] += Dot::a_step;
      } else {
        k += Dot::a_step;
      }
    }
  }
  WEFT_UNROLL
  for (Index i = 0; i < Rows * width; ++i) {
    const Index r = i / width;
    Dot::write(out, stride, r, i % width, sums[r][i % width]);
  }
}

/// Computes the columns from `first` up to `end`. A tile with few rows has too few independent sums
/// to hide the instruction's latency, so it spans several panels. Where those run out, it repeats
/// the last, and the extra sums are ignored.
template <class Dot, Index Rows, Index Vectors = Dot::vectors, bool InOrder = false>
[[gnu::noinline]] void multiply_tiles(const BandProduct& product, Index first, Index end) noexcept {
  constexpr Index panels =
      Rows < Dot::rows && Rows * Vectors <= 4 ? 4 / Rows / (Vectors > 2 ? 2 : 1) : 1;
  // The sums are stored as bytes, which may alias anything, so this copies what the loops read.
  RowTable a = product.a;
  const Index steps = ceil_div(product.depth, Dot::group);
  const Index stride = product.stride;
  const Index panel_bytes = product.panel_bytes;
  const Index first_panel = first / Dot::nr;
  const Index last = (end - 1) / Dot::nr;
  const std::byte* const weights = product.b;
  std::byte* sums = product.sums;
  for (Index strips = product.strips; strips > 0; --strips, sums += Dot::mr * stride) {
    for (Index panel = first_panel; panel <= last; panel += panels) {
      const std::byte* b[to_size(panels)];
      WEFT_UNROLL
      for (Index i = 0; i < panels; ++i) b[i] = weights + std::min(panel + i, last) * panel_bytes;
      multiply_tile<Dot, Rows, Vectors, panels, InOrder>(a, b, steps, sums + 4 * Dot::nr * panel,
                                                         stride);
    }
    a.entries += product.entries_per_strip;
    a.offset += product.offset_per_strip;
  }
}

/// Adds `multiply` to a Dot. It picks the smallest tile that has the band's rows, and a tile of
/// half the width for a last panel that is at most half full.
template <class Dot>
struct Tiled : Dot {
  static void multiply(const BandProduct& product) noexcept {
    const Index rows = ceil_div(product.rows, Dot::mr / Dot::rows);
    const Index columns = product.columns;
    if (rows == 1) return multiply_tiles<Dot, 1>(product, 0, columns);
    if (rows == 2) return multiply_tiles<Dot, 2>(product, 0, columns);
    if constexpr (Dot::rows > 4) {
      if (rows <= 4) return multiply_tiles<Dot, 4>(product, 0, columns);
    }
    Index wide = columns;
    if constexpr (Dot::vectors == 2 || Dot::vectors == 4) {
      wide = std::min(columns, (columns + Dot::nr / 2 - 1) / Dot::nr * Dot::nr);
      if (wide < columns) multiply_tiles<Dot, Dot::rows, Dot::vectors / 2>(product, wide, columns);
    }
    if (wide == 0) return;
    if constexpr (requires { Dot::has_in_order_loop; }) {
      if (is_in_order_core())
        return multiply_tiles<Dot, Dot::rows, Dot::vectors, true>(product, 0, wide);
    }
    if constexpr (requires { typename Dot::Doubled; }) {
      if (product.depth % Dot::Doubled::group == 0)
        return multiply_tiles<typename Dot::Doubled, Dot::rows>(product, 0, wide);
    }
    multiply_tiles<Dot, Dot::rows>(product, 0, wide);
  }
};
