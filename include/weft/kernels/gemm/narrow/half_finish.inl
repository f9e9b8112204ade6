// The driver and the epilogue of products of 16-bit floats, and the `Dot` that widens them to
// float32, which every CPU can run. The epilogue is a series of passes over a band's sums, which
// are in the L1 cache.

/// Adds `scale` times a matrix of floats, which starts at the band's first element.
inline void add_floats(const Band& band, std::byte* sums, const void* matrix, Index stride,
                       float scale = 1) noexcept {
  for_each_sum(band, sums, [&](Index r, Index n, std::byte* sum) {
    const Vec term =
        load_first<Vec>(static_cast<const float*>(matrix) + r * stride + n, band.columns - n);
    store_as(sum, fma(term, broadcast(scale), load_as<Vec>(sum)));
  });
}

inline void add_halves(const Band& band, std::byte* sums, const Float16* matrix, Index stride,
                       float scale) noexcept {
  for_each_sum(band, sums, [&](Index r, Index n, std::byte* sum) {
    StackBuffer<2 * lanes> halves{};
    std::memcpy(halves.data(), matrix + r * stride + n,
                to_size(2 * std::min(lanes, band.columns - n)));
    store_as(sum, fma(load_f16(halves.data()), broadcast(scale), load_as<Vec>(sum)));
  });
}

inline bool writes_f16(const Epilogue& epilogue) noexcept {
  return epilogue.conversion != nullptr && epilogue.conversion->output == DataType::f16;
}

inline void finish_halves(const GemmCall& call, const Band& band, std::byte* sums) noexcept {
  const Epilogue& epilogue = call.epilogue;
  const bool is_f16 = writes_f16(epilogue);
  if (const float alpha = epilogue.alpha; alpha != 1) {
    for_each_sum(band, sums,
                 [&](Index, Index, std::byte* sum) { store_as(sum, load_as<Vec>(sum) * alpha); });
  }
  if (epilogue.bias != nullptr) {
    add_floats(band, sums, static_cast<const float*>(epilogue.bias) + band.column, 0);
  }
  const Index corner = band.row * call.c_stride + band.column;
  if (epilogue.beta != 0 && is_f16) {
    add_halves(band, sums, static_cast<Float16*>(call.c) + corner, call.c_stride, epilogue.beta);
  } else if (epilogue.beta != 0) {
    add_floats(band, sums, static_cast<float*>(call.c) + corner, call.c_stride, epilogue.beta);
  }
  if (const Index stride = epilogue.residual_stride; epilogue.residual != nullptr) {
    add_floats(band, sums,
               static_cast<const float*>(epilogue.residual) + band.row * stride + band.column,
               stride);
  }
  activate_band(epilogue.activation, band, sums);
  if (is_f16) {
    write_reals<2>(call, band, sums, [&](std::byte* to, Vec v) { store_f16(to, v); });
  } else {
    write_reals<4>(call, band, sums, [&](std::byte* to, Vec v) { store_as(to, v); });
  }
}

inline void multiply_halves(const BandScheme& scheme, const GemmCall& call) noexcept {
  BandMultiplier multiplier(scheme, call, 0, RowEnds::finite);
  for (Index column = 0; column < call.columns; column += band_columns) {
    Band band = {.column = column, .columns = std::min(band_columns, call.columns - column)};
    const auto add = [&](std::byte* to, const std::byte* from) {
      add_floats(band, to, from, band_columns);
    };
    if (call.epilogue.is_plain() && !writes_f16(call.epilogue))
      band.row = multiplier.multiply_into_c(band);
    for (; band.row < call.rows; band.row += band.rows) {
      band.rows = std::min(scheme.mr, call.rows - band.row);
      finish_halves(call, band, multiplier.multiply(band, add, [](ByteRows, Index) {}));
    }
  }
}

template <class T>
WEFT_INLINE Vec load_widened(const std::byte* from) {
  return std::is_same_v<T, Float16> ? load_f16(from) : load_bf16(from);
}

namespace widening {

/// B stays narrow in memory, where it takes half the bandwidth of f32.
template <class T>
struct Dot : RowDot<Vec, vector_registers == 32 ? 8 : 6, 2, 1, 2, 4> {
  static constexpr std::string_view name =
      std::is_same_v<T, Float16> ? "f16 widened" : "bf16 widened";
  static constexpr Isa isa = vector_isa;
  static constexpr Index speed = isa == Isa::portable ? 2 : 2 * lanes;
  static constexpr auto stage = stage_rows<load_widened<T>, 2, 4>;

  WEFT_INLINE static Vec left(const std::byte* a, Index r, Index /*part*/) {
    return broadcast(load_as<float>(a + r * staged_stride));
  }
  WEFT_INLINE static Vec right(const std::byte* b, Index v, Index /*part*/) {
    return load_widened<T>(b + 2 * lanes * v);
  }
  WEFT_INLINE static Vec add(Vec sum, Vec a, Vec b, Index /*r*/) { return fma(a, b, sum); }
};

#include "weft/kernels/gemm/narrow/tile.inl"

}  // namespace widening
