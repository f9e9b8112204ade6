// The f32 microkernel: which sizes of tile it has.

/// With few rows, a tile spans several panels, or there are too few sums to hide the latency.
constexpr Index widest_f32_tile(Index rows) {
  Index vectors = f32_panel_vectors;
  while (rows * vectors < 8 && vector_isa != Isa::portable) vectors *= 2;
  return vectors;
}

template <Index Rows, F32Loop Loop, Index Vecs = widest_f32_tile(Rows)>
constexpr void fill_ladder(F32TileChoice* rung) {
  *rung = {multiply_f32_tile<Rows, Vecs, Loop>, (Vecs - 1) * lanes, Vecs * lanes,
           Vecs / f32_panel_vectors};
  // The narrower tiles of a strip are rare, and keep only the loops that save many instructions.
  constexpr bool keeps_loop = Vecs > f32_panel_vectors || Loop == F32Loop::by_pairs;
  constexpr bool is_packed = Loop == F32Loop::by_lane || Loop == F32Loop::in_order;
  constexpr F32Loop next = keeps_loop ? Loop : is_packed ? F32Loop::by_lane : F32Loop::plain;
  constexpr Index narrower = Vecs > f32_panel_vectors ? Vecs / 2 : Vecs - 1;
  if constexpr (Vecs > 1) fill_ladder<Rows, next, narrower>(rung + 1);
}

/// Tiles for every odd number of rows would add much to the compile time and little to the speed.
template <Index Rows = vector_isa == Isa::portable ? 1 : 4>
constexpr F32Tiles make_f32_tiles() {
  F32Tiles tiles{};
  if constexpr (Rows > 0) {
    tiles = make_f32_tiles<Rows - 1>();
    tiles.most_odd_rows = Rows;
    fill_ladder<Rows, F32Loop::far>(tiles.by_rows[Rows].data());
  } else {
    using enum F32Loop;
    constexpr bool is_x86 = vector_isa == Isa::avx2 || vector_isa == Isa::avx512;
    tiles.mr = f32_mr;
    tiles.nr = f32_nr;
    tiles.activate = activate;
    tiles.dots = multiply_f32_dots;
    tiles.row = multiply_f32_row;
    fill_ladder<f32_mr, plain>(tiles.tall[0].data());
    fill_ladder<f32_mr, (vector_isa != Isa::portable ? far : plain)>(tiles.tall[1].data());
    fill_ladder<f32_mr, (is_x86                    ? unrolled
                         : vector_isa == Isa::neon ? far
                                                   : plain)>(tiles.tall[2].data());
    constexpr bool has_lanes = f32_mr == 2 * lanes;
    fill_ladder<f32_mr, (has_lanes ? by_lane : plain)>(tiles.tall[3].data());
    fill_ladder<f32_mr, (has_lanes ? by_pairs : plain)>(tiles.tall[4].data());
    fill_ladder<f32_mr, (has_lanes ? in_order : plain)>(tiles.tall[5].data());
  }
  return tiles;
}

inline constexpr F32Tiles f32_tiles = make_f32_tiles();

struct GemmF32 {
  static constexpr GemmKernelTraits traits = {
      .name = "f32",
      .isa = vector_isa,
      .a = {.width = f32_mr},
      .b = {.width = f32_nr, .is_plain = true},
      .speed = vector_isa == Isa::portable ? lanes : 2 * lanes,
      .pack_a_from_columns =
          vector_isa == Isa::neon && f32_mr == 8 ? 4 * f32_nr : std::numeric_limits<Index>::max(),
      .in_place_columns = lanes,
      .least_block_columns = vector_isa == Isa::neon   ? 16 * f32_nr
                             : vector_isa == Isa::avx2 ? 64
                                                       : 128,
      .dot_rows = 4};

  static void pack_a(const Strided& a, Index rows, Index depth, void* out) noexcept {
    pack_lines<f32_mr>(a.data, a.row_stride, a.column_stride, rows, depth, out);
  }

  static void pack_b(const Strided& b, Index depth, Index columns, void* out) noexcept {
    pack_lines<f32_nr>(b.data, b.column_stride, b.row_stride, columns, depth, out);
  }

  static void multiply(const GemmCall& call) noexcept {
    multiply_f32(f32_tiles, call, call.rows / f32_mr, call.columns / f32_nr);
  }
};
