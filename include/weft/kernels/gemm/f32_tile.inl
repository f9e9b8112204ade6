// One tile of an f32 product, held in registers from its first multiplication to its store.

/// The full tile: 8x12 on AArch64, 8x48 with AVX-512, 6x16 with AVX2, 6x8 on ARMv7, 4x8 elsewhere.
inline constexpr Index f32_mr = vector_registers == 32 ? 8 : vector_isa == Isa::portable ? 4 : 6;
inline constexpr Index f32_panel_vectors = vector_registers == 32 ? 3 : 2;
inline constexpr Index f32_nr = f32_panel_vectors * lanes;

/// `Rows` x `Vecs` vectors of sums. Only the first `last_lanes` lanes of a row's last vector count.
template <Index Rows, Index Vecs>
struct F32Tile {
  // NOLINTBEGIN(*-avoid-c-arrays): std::array makes these unrolled loops twice as slow to compile.
  Vec sums[to_size(Rows)][to_size(Vecs)];

  WEFT_INLINE void clear() {
    WEFT_UNROLL
    for (Index r = 0; r < Rows; ++r) {
      WEFT_UNROLL
      for (Index v = 0; v < Vecs; ++v) sums[r][v] = Vec{};
    }
  }

  /// Adds the outer product of a column of A, where `a(r)` broadcasts row r, and the row of B at
  /// `b`. Of the two, the one with fewer vectors stays in registers.
  template <class Broadcast>
  WEFT_INLINE void add_product(const Broadcast& a, const float* b, Index panel_stride) {
    const auto right = [&](Index v) __attribute__((always_inline)) {
      return load(b + v / f32_panel_vectors * panel_stride + v % f32_panel_vectors * lanes);
    };
    constexpr bool holds_b = Vecs <= Rows;
    constexpr Index fewer = holds_b ? Vecs : Rows;
    constexpr Index more = holds_b ? Rows : Vecs;
    Vec held[to_size(fewer)];
    WEFT_UNROLL
    for (Index i = 0; i < fewer; ++i) held[i] = holds_b ? right(i) : a(i);
    WEFT_UNROLL
    for (Index j = 0; j < more; ++j) {
      const Vec passing = holds_b ? a(j) : right(j);
      WEFT_UNROLL
      for (Index i = 0; i < fewer; ++i) {
        Vec& sum = holds_b ? sums[j][i] : sums[i][j];
        sum = fma(held[i], passing, sum);
      }
    }
  }

  /// Adds the product of A from `row` on and the columns of B at `b`.
  WEFT_INLINE void accumulate(const GemmCall& call, Index row, const float* b, Index b_stride,
                              Index panel_stride) {
    const LeftOperand& a = call.a;
    const bool is_packed = a.panel_bytes != 0;
    const Index step = is_packed ? f32_mr : 1;
    const Index end = call.depth * step;
    for (Index tap = 0; tap < a.taps; ++tap) {
      const float* rows[to_size(Rows)];
      if (a.table != nullptr) {
        const void* const* entry = a.table + tap * a.tap_stride + row * a.row_stride;
        WEFT_UNROLL
        for (Index r = 0; r < Rows; ++r, entry += a.row_stride)
          rows[r] = static_cast<const float*>(*entry) + a.offset;
      } else {
        const float* first =
            is_packed ? packed_row(a, row) : static_cast<const float*>(a.data) + row * a.row_stride;
        const Index stride = is_packed ? 1 : a.row_stride;
        WEFT_UNROLL
        for (Index r = 0; r < Rows; ++r) rows[r] = first + r * stride;
      }
      for (Index k = 0; k != end; k += step, b += b_stride) {
        add_product([&](Index r) __attribute__((always_inline)) { return broadcast(rows[r][k]); },
                    b, panel_stride);
      }
    }
  }

  /// The same for a whole panel of packed A and packed B, where the CPU multiplies by a lane.
  WEFT_INLINE void accumulate_by_lane(const GemmCall& call, Index row, const float* b) {
    const float* a = packed_row(call.a, row);
    for (Index k = call.depth; k > 0; --k, a += Rows, b += f32_nr) {
      const Vec column[2] = {load(a), load(a + lanes)};
      add_product(
          [&](Index r)
              __attribute__((always_inline)) { return broadcast(column[r / lanes][r % lanes]); },
          b, 0);
    }
  }
  // NOLINTEND(*-avoid-c-arrays)

  WEFT_INLINE static const float* packed_row(const LeftOperand& a, Index row) {
    return static_cast<const float*>(a.data) +
           row / f32_mr * (a.panel_bytes / Index{sizeof(float)}) + row % f32_mr;
  }

  template <class Function>
  WEFT_INLINE void transform(const Function& function) {
    WEFT_UNROLL
    for (Index r = 0; r < Rows; ++r) {
      WEFT_UNROLL
      for (Index v = 0; v < Vecs; ++v) sums[r][v] = function(sums[r][v]);
    }
  }

  WEFT_INLINE void add_to_each_row(const float* from, Index last_lanes) {
    WEFT_UNROLL
    for (Index v = 0; v < Vecs; ++v) {
      const Vec term =
          v + 1 < Vecs ? load(from + v * lanes) : load_partial(from + v * lanes, last_lanes);
      WEFT_UNROLL
      for (Index r = 0; r < Rows; ++r) sums[r][v] += term;
    }
  }

  WEFT_INLINE void add_scaled(const float* from, Index stride, float scale, Index last_lanes) {
    WEFT_UNROLL
    for (Index r = 0; r < Rows; ++r, from += stride) {
      WEFT_UNROLL
      for (Index v = 0; v < Vecs; ++v) {
        const Vec term =
            v + 1 < Vecs ? load(from + v * lanes) : load_partial(from + v * lanes, last_lanes);
        sums[r][v] = fma(term, broadcast(scale), sums[r][v]);
      }
    }
  }

  WEFT_INLINE void write(float* to, Index stride, Index last_lanes) {
    WEFT_UNROLL
    for (Index r = 0; r < Rows; ++r, to += stride) {
      WEFT_UNROLL
      for (Index v = 0; v + 1 < Vecs; ++v) store(to + v * lanes, sums[r][v]);
      store_partial(to + (Vecs - 1) * lanes, sums[r][Vecs - 1], last_lanes);
    }
  }

  /// The epilogue, but for activations other than a clamp.
  WEFT_INLINE void finish(const GemmCall& call, Index row, Index column, Index last_lanes) {
    const Epilogue& epilogue = call.epilogue;
    float* c = static_cast<float*>(call.c) + row * call.c_stride + column;
    if (epilogue.alpha != 1) {
      // A plain product might be fused with the next sum in tiles of one size and not of another.
      transform([&](Vec x) __attribute__((always_inline)) {
        return fma(x, broadcast(epilogue.alpha), Vec{});
      });
    }
    if (epilogue.bias != nullptr)
      add_to_each_row(static_cast<const float*>(epilogue.bias) + column, last_lanes);
    if (epilogue.beta != 0) add_scaled(c, call.c_stride, epilogue.beta, last_lanes);
    if (epilogue.residual != nullptr) {
      const Index stride = epilogue.residual_stride;
      add_scaled(static_cast<const float*>(epilogue.residual) + row * stride + column, stride, 1,
                 last_lanes);
    }
    if (const Activation& bounds = epilogue.activation; bounds.kind == ActivationKind::clamp) {
      transform([&](Vec x)
                    __attribute__((always_inline)) { return max(broadcast(bounds.alpha), x); });
      if (bounds.beta <= std::numeric_limits<float>::max()) {
        transform([&](Vec x)
                      __attribute__((always_inline)) { return min(broadcast(bounds.beta), x); });
      }
    }
    write(c, call.c_stride, last_lanes);
  }
};
