// The body of block_codes.hpp. One or two rows of A meet the weights as they are decoded in
// registers. For more, a panel is decoded into the cache and goes to the float32 microkernel. Both
// ways add the same terms in the same order, so a row's result does not depend on the other rows.

/// A panel is whole float32 panels, and at least four vectors, so that a single row has enough
/// independent sums to hide their latency.
inline constexpr Index code_vectors = round_up(4, f32_panel_vectors);
inline constexpr Index code_columns = code_vectors * lanes;

/// A decoded panel of this depth takes at most 32 KiB of the stack, and is a short item.
inline constexpr Index deepest_code_block = vector_isa == Isa::avx2 ? 256 : 128;

/// Calls `use(k, v, weights)` for each row k of a panel in turn, and for each vector v of that row.
template <class Use>
WEFT_INLINE void decode_panel(const PanelFormat& format, const std::byte* next, Index depth,
                              const Use& use) {
  constexpr Index bytes_each = sizeof(Vec);
  constexpr Index row_bytes = code_vectors * bytes_each;
  constexpr Index prefetch_lead = 2048;
  const Index group = format.depth_multiple;
  const bool has_offsets = format.group_floats == 2;
  const auto bits = static_cast<std::uint32_t>(format.code_bits);
  const Index rows_per_word = 32 / bits;
  const std::uint32_t mask = (1U << bits) - 1;
  const float middle = -static_cast<float>(1U << (bits - 1));
  for (Index k = 0; k < depth;) {
    Vec scales[to_size(code_vectors)];
    Vec offsets[to_size(code_vectors)];
    WEFT_UNROLL
    for (Index v = 0; v < code_vectors; ++v) {
      scales[v] = load_as<Vec>(next + v * bytes_each);
      offsets[v] =
          has_offsets ? load_as<Vec>(next + row_bytes + v * bytes_each) : scales[v] * middle;
    }
    next += has_offsets ? 2 * row_bytes : row_bytes;
    for (const Index end = std::min(k + group, depth); k < end; next += row_bytes) {
      WordVec words[to_size(code_vectors)];
      WEFT_UNROLL
      for (Index v = 0; v < code_vectors; ++v) {
        words[v] = load_as<WordVec>(next + v * bytes_each);
        if (v * bytes_each % cache_line == 0)
          prefetch(address_number(next, v * bytes_each + prefetch_lead));
      }
      for (const Index last = std::min(k + rows_per_word, end); k < last;) {
        WEFT_UNROLL
        for (std::uint32_t shift = 0; shift < 32; shift += 8) {
          WEFT_UNROLL
          for (Index v = 0; v < code_vectors; ++v) {
            use(k, v, fma(to_float(IntVec((words[v] >> shift) & mask)), scales[v], offsets[v]));
          }
          if (++k == last) break;
        }
        WEFT_UNROLL
        for (auto& word : words) word >>= bits;
      }
    }
  }
}

/// Computes all the columns for a call of `Rows` rows.
template <Index Rows>
[[gnu::noinline]] void multiply_codes_in_registers(const GemmCall& call) noexcept {
  const F32Strip strip = strip_of(f32_tiles, call);
  const auto* const a = static_cast<const float*>(call.a.data);
  const Index a_stride = call.a.row_stride;
  const auto* panel = static_cast<const std::byte*>(call.b.data);
  for (Index column = 0; column < call.columns; column += code_columns) {
    F32Tile<Rows, code_vectors, false> tile;
    tile.clear();
    decode_panel(*call.b.format, panel, call.depth,
                 [&](Index k, Index v, Vec weights) __attribute__((always_inline)) {
                   WEFT_UNROLL
                   for (Index r = 0; r < Rows; ++r) {
                     Vec& sum = tile.sums[r * code_vectors + v];
                     sum = fma(broadcast(a[r * a_stride + k]), weights, sum);
                   }
                 });
    float sums[to_size(Rows * code_columns)];
    tile.template write<false>(sums, code_columns);
    for (Index r = 0; r < Rows; ++r) {
      finish_row<code_vectors>(strip, sums + r * code_columns, r, column, call.columns - column);
    }
    panel += call.b.panel_bytes;
  }
  finish_activation(strip, call);
}

[[gnu::noinline]] inline void decode_code_panel(const GemmCall& call, const std::byte* panel,
                                                float* to) noexcept {
  decode_panel(*call.b.format, panel, call.depth,
               [&](Index k, Index v, Vec weights) __attribute__((always_inline)) {
                 store(to + (v / f32_panel_vectors * deepest_code_block + k) * f32_nr +
                           v % f32_panel_vectors * lanes,
                       weights);
               });
}

inline void multiply_block_codes(const GemmCall& call) noexcept {
  WEFT_ASSERT(call.a.table == nullptr && call.a.panel_bytes == 0 && call.b.format != nullptr);
  if (call.rows == 1) return multiply_codes_in_registers<1>(call);
  if (call.rows == 2) return multiply_codes_in_registers<2>(call);
  multiply_decoded_panels<code_columns, deepest_code_block>(call, decode_code_panel);
}

inline constexpr BlockCodeKernels block_code_kernels = {.isa = vector_isa,
                                                        .panel_columns = code_columns,
                                                        .deepest = deepest_code_block,
                                                        .multiply = multiply_block_codes};
