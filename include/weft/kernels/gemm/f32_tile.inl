// One tile of an f32 product, held in registers from its first multiplication to its store.

/// The full tile: 8x12 on AArch64, 6x64 with AVX-512, 6x16 with AVX2, 6x8 on ARMv7, 4x8 elsewhere.
inline constexpr Index f32_mr = vector_isa == Isa::portable            ? 4
                                : lanes == 4 && vector_registers == 32 ? 8
                                                                       : 6;
inline constexpr Index f32_panel_vectors = vector_registers == 32 ? 24 / f32_mr : 2;
inline constexpr Index f32_nr = f32_panel_vectors * lanes;

/// `Rows` x `Vecs` vectors of sums. If `Ragged`, only `last_lanes` of a row's last vector count.
///
/// It has plain arrays and loops where std::array and lambdas would double its time to compile.
template <Index Rows, Index Vecs, bool Ragged>
struct F32Tile {
  Vec sums[to_size(Rows * Vecs)];  ///< Row after row.
  Index last_lanes;

  WEFT_INLINE void clear() {
    WEFT_UNROLL
    for (Index i = 0; i < Rows * Vecs; ++i) sums[i] = Vec{};
  }

  WEFT_INLINE static void find_rows(const F32Strip& strip, const void* const* entries,
                                    const float** rows) {
    WEFT_UNROLL
    for (Index r = 0; r < Rows; ++r)
      rows[r] = static_cast<const float*>(entries[r * strip.entry_stride]);
  }

  /// Adds the outer product of element `k` of `rows` and the row of B at `b`. Of the two, the one
  /// with fewer vectors stays in registers.
  template <F32Loop Loop>
  WEFT_INLINE void add_product(const F32Strip& strip, const float* const* rows, Index k,
                               const float* b) {
    constexpr bool holds_b = Vecs <= Rows;
    Vec left[to_size(Rows)];
    Vec right[to_size(Vecs)];
    WEFT_UNROLL
    for (Index i = 0; i < Rows * Vecs; ++i) {
      const Index r = holds_b ? i / Vecs : i % Rows;
      const Index v = holds_b ? i % Vecs : i / Rows;
      if (r == 0) {
        const float* from =
            b + v / f32_panel_vectors * strip.panel_stride + v % f32_panel_vectors * lanes;
        right[v] = load(from);
        if (Loop == F32Loop::far && v % f32_panel_vectors * lanes % 16 == 0)
          prefetch(address_number(from, strip.b_lead));
      }
      // g++ for Arm would move every load to the top, and then spill.
      if (vector_isa == Isa::neon && v == 0 && r == 4) __asm__ volatile("");
      if (v == 0) left[r] = broadcast(rows[r][k]);
      if constexpr (Loop == F32Loop::unrolled) {
        Vec sum = sums[r * Vecs + v];
#if WEFT_X86 && !defined(__clang__)
        // g++ would move the sums from register to register, and spill.
        __asm__ volatile("vfmadd231ps {%2, %1, %0|%0, %1, %2}"
                         : "+v"(sum)
                         : "v"(left[r]), "v"(right[v]));
#else
        sum = fma(left[r], right[v], sum);
#endif
        sums[r * Vecs + v] = sum;
      } else {
        sums[r * Vecs + v] = fma(left[r], right[v], sums[r * Vecs + v]);
      }
    }
  }

  /// The same for packed A, with two loads in place of eight.
  WEFT_INLINE void add_product_by_lane(const float* a, const float* b) {
    const Vec left[2] = {load(a), load(a + lanes)};
    WEFT_UNROLL
    for (Index i = 0; i < Rows * Vecs; ++i) {
      const Index r = i / Vecs;
      sums[i] = fma(load(b + i % Vecs * lanes), broadcast(left[r / lanes][r % lanes]), sums[i]);
    }
  }

  /// Two steps for rows that lie anywhere. One load brings both elements of a row.
  WEFT_INLINE void add_two_products(const float* const* rows, Index k, const float* b) {
    using Pair = float __attribute__((vector_size(8)));
    Vec right[to_size(2 * Vecs)];
    WEFT_UNROLL
    for (Index i = 0; i < 2 * Vecs; ++i) right[i] = load(b + i / Vecs * f32_nr + i % Vecs * lanes);
    WEFT_UNROLL
    for (Index r = 0; r < Rows; ++r) {
      if (Vecs > 2) __asm__ volatile("");  // g++ would move every load to the top, and then spill.
      const auto left = load_as<Pair>(rows[r] + k);
      WEFT_UNROLL
      for (Index i = 0; i < 2 * Vecs; ++i) {
        Vec& sum = sums[r * Vecs + i % Vecs];
#if defined(__aarch64__)
        if (i < Vecs)
          __asm__ volatile("fmla %0.4s, %1.4s, %2.s[0]" : "+w"(sum) : "w"(right[i]), "w"(left));
        if (i >= Vecs)
          __asm__ volatile("fmla %0.4s, %1.4s, %2.s[1]" : "+w"(sum) : "w"(right[i]), "w"(left));
#else
        sum = fma(right[i], broadcast(left[i / Vecs]), sum);
#endif
      }
    }
  }

  /// All steps of packed panels, which have one tap.
  WEFT_INLINE void accumulate_in_order(const F32Strip& strip, F32Rows at, const float* b) {
    if (strip.taps == 0) return;
    const float* a = static_cast<const float*>(at.entries[0]) + at.offset;
    const float* const last = a + strip.span - Rows;
#if defined(__aarch64__)
    if constexpr (Rows * Vecs == 24) {
      Vec left[2] = {load(a), load(a + lanes)};
      Vec right[3] = {load(b), load(b + lanes), load(b + 2 * lanes)};
      while (a != last) add_f32_step_in_order(sums, left, right, a += Rows, b += f32_nr);
    }
#endif
    for (; a <= last; a += Rows, b += f32_nr) add_product_by_lane(a, b);
  }

  template <F32Loop Loop>
  WEFT_INLINE void accumulate(const F32Strip& strip, F32Rows at, const float* b) {
    const void* const* entries = at.entries;
    const Index end = at.offset + strip.span;
    constexpr bool is_strided = Loop == F32Loop::plain || Loop == F32Loop::far;
    const Index step = is_strided ? strip.step : Loop == F32Loop::by_lane ? Rows : 1;
    const Index b_stride = is_strided ? strip.b_stride : f32_nr;

    for (Index tap = strip.taps; tap > 0; --tap, entries += strip.tap_stride) {
      const float* rows[to_size(Rows)];
      find_rows(strip, entries, rows);
      Index k = at.offset;
      if constexpr (Loop == F32Loop::by_pairs) {
        for (; k + 1 < end; k += 2, b += 2 * f32_nr) add_two_products(rows, k, b);
        if (k == end) continue;
      }
      do {
        if constexpr (Loop == F32Loop::by_lane) {
          add_product_by_lane(rows[0] + k, b);
        } else {
          add_product<Loop>(strip, rows, k, b);
        }
        b += b_stride;
        k += step;
      } while (k != end);
    }
  }

  WEFT_INLINE Vec load_vector(const float* row, Index v) const {
    if constexpr (Ragged) {
      if (v == Vecs - 1) return load_partial(row + v * lanes, last_lanes);
    }
    return load(row + v * lanes);
  }

  /// The epilogue, but for activations other than a clamp.
  WEFT_INLINE void finish(const F32Strip& strip, Index row, Index column) {
    if (strip.is_scaled) {
      // A plain product might be fused with the next sum in tiles of one size and not of another.
      const Vec alpha = broadcast(strip.alpha);
      WEFT_UNROLL
      for (Index i = 0; i < Rows * Vecs; ++i) sums[i] = fma(sums[i], alpha, Vec{});
    }
    if (strip.bias != nullptr) {
      WEFT_UNROLL
      for (Index i = 0; i < Rows * Vecs; ++i) sums[i] += load_vector(strip.bias + column, i % Vecs);
    }
    for (const F32Addend* addend = strip.addends.data(); addend->data != nullptr; ++addend) {
      const float* from = addend->data + row * addend->stride + column;
      const Vec scale = broadcast(addend->scale);
      WEFT_UNROLL
      for (Index i = 0; i < Rows * Vecs; ++i) {
        sums[i] = fma(load_vector(from + i / Vecs * addend->stride, i % Vecs), scale, sums[i]);
      }
    }
    if (strip.has_low) {
      const Vec low = broadcast(strip.low);
      WEFT_UNROLL
      for (Index i = 0; i < Rows * Vecs; ++i) sums[i] = max(low, sums[i]);
    }
    if (strip.has_high) {
      const Vec high = broadcast(strip.high);
      WEFT_UNROLL
      for (Index i = 0; i < Rows * Vecs; ++i) sums[i] = min(high, sums[i]);
    }
    float* const c = strip.c + row * strip.c_stride + column;
    if (Ragged && (vector_isa == Isa::avx512 || last_lanes < lanes))
      return write<Ragged>(c, strip.c_stride);
    write<false>(c, strip.c_stride);
  }

  template <bool Partly>
  WEFT_INLINE void write(float* to, Index stride) const {
    WEFT_UNROLL
    for (Index r = 0; r < Rows; ++r, to += stride) {
      WEFT_UNROLL
      for (Index v = 0; v < Vecs - 1; ++v) store(to + v * lanes, sums[r * Vecs + v]);
      if constexpr (Partly) {
        store_partial(to + (Vecs - 1) * lanes, sums[r * Vecs + Vecs - 1], last_lanes);
      } else {
        store(to + (Vecs - 1) * lanes, sums[r * Vecs + Vecs - 1]);
      }
    }
  }
};

/// Without masks, partial loads and stores are long, so the rarer tiles share one copy of them.
[[gnu::noinline]] inline void finish_ragged_tile(const F32Strip& strip, const float* sums,
                                                 Index row, Index rows, Index column,
                                                 Index columns) noexcept {
  for (const Index end = row + rows; row < end; ++row) {
    for (Index done = 0; done < columns; done += lanes, sums += lanes) {
      F32Tile<1, 1, true> tile{{load(sums)}, std::min(columns - done, lanes)};
      tile.finish(strip, row, column + done);
    }
  }
}

/// Finishes one row of sums that is `Vectors` wide, of which `columns_left` or all exist in C.
template <Index Vectors>
WEFT_INLINE void finish_row(const F32Strip& strip, const float* sums, Index row, Index column,
                            Index columns_left) {
  if (columns_left < Vectors * lanes)
    return finish_ragged_tile(strip, sums, row, 1, column, columns_left);
  F32Tile<1, Vectors, false> tile;
  WEFT_UNROLL
  for (Index v = 0; v < Vectors; ++v) tile.sums[v] = load(sums + v * lanes);
  tile.finish(strip, row, column);
}

/// A tile applies a clamp itself. Any other activation is a pass over the finished C.
WEFT_INLINE void finish_activation(const F32Strip& strip, const GemmCall& call) {
  if (call.epilogue.activation.kind <= ActivationKind::clamp) return;
  activate(call.epilogue.activation, strip.c, strip.c, call.columns, call.rows, strip.c_stride);
}

WEFT_INLINE void prefetch_tile_of_c(const F32Strip& strip, Index row, Index column) {
  const float* c = strip.c + row * strip.c_stride + column;
  WEFT_UNROLL
  for (Index r = 0; r < f32_mr; ++r, c += strip.c_stride) {
    // From the end, because the tile before has brought the line that they may share.
    WEFT_UNROLL
    for (Index byte = f32_nr * 4 - 1; byte >= 0; byte -= cache_line)
      prefetch(address_number(c, byte));
  }
}

/// The sums of a full tile, the `panel`th of its strip. Meanwhile it prefetches two rows of the
/// next strip and some of what is upcoming. Beside an epilogue, g++ would run out of registers
/// here.
template <Index Rows, Index Vecs>
[[gnu::noinline]] void sum_unrolled(const F32Strip& strip, F32Rows at, const float* b, Index panel,
                                    Prefetcher& upcoming, float* sums) noexcept {
  F32Tile<Rows, Vecs, false> tile;
  tile.clear();
  upcoming.begin_pass(&strip);
  std::uintptr_t ahead = upcoming.address;
  const auto ahead_stride = static_cast<std::uintptr_t>(upcoming.stride);
  const Index first = panel % (Rows / 2) * 2 * strip.entry_stride;
  const Index a_lead = strip.prefetches_a ? strip.offset_per_strip * 4 : 0;
  const Index end = at.offset + strip.span;
  for (Index tap = strip.taps; tap > 0; --tap, at.entries += strip.tap_stride) {
    const float* rows[to_size(Rows)];
    tile.find_rows(strip, at.entries, rows);
    const std::uintptr_t next[2] = {address_number(at.entries[first], a_lead),
                                    address_number(at.entries[first + strip.entry_stride], a_lead)};
    Index k = at.offset;
    do {
      prefetch(ahead);
      prefetch(next[0] + static_cast<std::uintptr_t>(k) * 4);
      prefetch(next[1] + static_cast<std::uintptr_t>(k) * 4);
      WEFT_UNROLL
      for (Index i = 0; i < f32_unroll; ++i)
        tile.template add_product<F32Loop::unrolled>(strip, rows, k + i, b + i * f32_nr);
      ahead += ahead_stride;
      b += f32_unroll * f32_nr;
      k += f32_unroll;
    } while (k != end);
  }
  upcoming.address = ahead;
  tile.template write<false>(sums, Vecs * lanes);
}

/// Covers `area` with tiles of one size. For a tile of less than full height, that is one tile.
template <Index Rows, Index Vecs, F32Loop Loop>
void multiply_f32_tile(const F32Strip& strip, const F32Area& area) noexcept {
  constexpr bool is_tall = Rows == f32_mr;
  constexpr bool is_ragged = vector_isa == Isa::avx512 || (is_tall && vector_isa != Isa::portable);
  F32Rows at = area.first;
  do {
    const float* b = area.b;
    for (Index column = area.column;; column += f32_nr, b += strip.panel_stride) {
      const Index left = area.end_column - column;
      F32Tile<Rows, Vecs, is_ragged> tile;
      tile.last_lanes = left < Vecs * lanes ? left - (Vecs - 1) * lanes : lanes;
      if constexpr (Loop == F32Loop::unrolled || Loop == F32Loop::in_order)
        prefetch_tile_of_c(strip, at.row, column);
      if constexpr (Loop == F32Loop::unrolled) {
        alignas(cache_line) float sums[to_size(Rows * Vecs * lanes)];
        sum_unrolled<Rows, Vecs>(strip, at, b, column / f32_nr, *area.prefetcher, sums);
        WEFT_UNROLL
        for (Index i = 0; i < Rows * Vecs; ++i) tile.sums[i] = load(sums + i * lanes);
      } else {
        tile.clear();
        if constexpr (Loop == F32Loop::in_order) {
          tile.accumulate_in_order(strip, at, b);
        } else {
          tile.template accumulate<Loop>(strip, at, b);
        }
      }
      if constexpr (!is_ragged) {
        if (tile.last_lanes < lanes) {
          float sums[to_size(Rows * Vecs * lanes)];
          tile.template write<false>(sums, Vecs * lanes);
          finish_ragged_tile(strip, sums, at.row, Rows, column, left);
          break;
        }
      }
      tile.finish(strip, at.row, column);
      if (!is_tall || Vecs < f32_panel_vectors || left <= f32_nr) break;
    }
    at = {at.row + Rows, at.entries + strip.entries_per_strip, at.offset + strip.offset_per_strip};
  } while (is_tall && at.row < area.end_row);
}
