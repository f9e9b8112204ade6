// The body of half_weights.hpp. One row of A meets the weights as they are widened in registers.
// For more, a panel is widened into the cache. Both ways add the same terms in the same order, so a
// row's result does not depend on the other rows.

/// A widened panel of this depth takes at most 32 KiB of the stack, and is a short item.
inline constexpr Index deepest_half_block = vector_isa == Isa::avx2     ? 512
                                            : vector_isa == Isa::avx512 ? 128
                                                                        : 256;

template <bool IsF16>
struct HalfWeights {
  static constexpr Index vector_bytes = 2 * lanes;

  WEFT_INLINE static Vec widen(const std::byte* from) {
    if constexpr (IsF16) return load_f16(from);
    return load_bf16(from);
  }

  /// `b` is float32, and each of its values fits.
  static void pack_b(const Strided& b, Index depth, Index columns, void* out) noexcept {
    constexpr Index rows_at_once = 32;
    auto* to = static_cast<std::byte*>(out);
    for (Index column = 0; column < columns; column += f32_nr) {
      for (Index k = 0; k < depth; k += rows_at_once) {
        const Index rows = std::min(rows_at_once, depth - k);
        std::array<float, rows_at_once * f32_nr> wide;
        GemmF32::pack_b(b.from(k, column), rows, std::min(f32_nr, columns - column), wide.data());
        for (Index i = 0; i < rows * f32_nr; i += lanes, to += vector_bytes) {
          using Shorts = std::uint16_t __attribute__((vector_size(vector_bytes)));
          const Vec values = load(&wide[to_size(i)]);
          if (IsF16) store_f16(to, values);
          if (!IsF16) store_as(to, __builtin_convertvector(WordVec(values) >> 16, Shorts));
        }
      }
    }
  }

  static void widen_panel(const GemmCall& call, const std::byte* panel, float* to) noexcept {
    const Index count = call.depth * f32_nr;
    for (Index i = 0; i < count; i += lanes) store(to + i, widen(panel + 2 * i));
  }

  static void multiply_row(const GemmCall& call) noexcept {
    constexpr Index runs = MemoryStreams::most;
    const F32Strip strip = strip_of(f32_tiles, call);
    const auto* const a = static_cast<const float*>(call.a.data);
    const MemoryStreams streams(ceil_div(call.columns, f32_nr));
    for (Index position = 0; position < streams.length(); ++position) {
      std::array<const std::byte*, runs> panels{};
      for (Index p = 0; p < runs; ++p) {
        panels[to_size(p)] = static_cast<const std::byte*>(call.b.data) +
                             streams.piece(p, position) * call.b.panel_bytes;
      }
      F32Tile<runs, f32_panel_vectors, false> tile;  // Each of its rows is one panel's sums.
      tile.clear();
      for (Index k = 0; k < call.depth; ++k) {
        WEFT_UNROLL
        for (Index i = 0; i < runs * f32_panel_vectors; ++i) {
          const Index offset = i % f32_panel_vectors * vector_bytes;
          const std::byte* from = panels[to_size(i / f32_panel_vectors)] + 2 * k * f32_nr + offset;
          if (offset % cache_line == 0) prefetch(address_number(from, MemoryStreams::lead));
          tile.sums[i] = fma(broadcast(a[k]), widen(from), tile.sums[i]);
        }
      }
      std::array<float, runs * f32_nr> sums;
      tile.template write<false>(sums.data(), f32_nr);
      for (Index p = 0; p < streams.count(position); ++p) {
        const Index column = streams.piece(p, position) * f32_nr;
        finish_row<f32_panel_vectors>(strip, &sums[to_size(p * f32_nr)], 0, column,
                                      call.columns - column);
      }
    }
    finish_activation(strip, call);
  }

  static void multiply(const GemmCall& call) noexcept {
    WEFT_ASSERT(call.a.table == nullptr && call.a.panel_bytes == 0);
    if (call.rows == 1) return multiply_row(call);
    multiply_decoded_panels<f32_nr, deepest_half_block>(call, widen_panel);
  }

  /// A is read in place, so it has no function that packs it.
  static constexpr GemmKernel kernel = {
      {.name = IsF16 ? "f32 x f16 weights" : "f32 x bf16 weights",
       .isa = vector_isa,
       .a = {.width = rows_per_decoding},
       .b = {.width = f32_nr, .element_bytes = 2, .is_plain = true},
       .speed = GemmF32::traits.speed,
       .pack_a_from_columns = std::numeric_limits<Index>::max()},
      nullptr,
      pack_b,
      multiply};
};

inline constexpr HalfWeightKernels half_weight_kernels = {
    .f16 = HalfWeights<true>::kernel,
    .bf16 = HalfWeights<false>::kernel,
    .has_fast_f16 = vector_isa == Isa::avx2 || vector_registers == 32,
    .deepest = deepest_half_block};
