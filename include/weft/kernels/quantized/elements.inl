// The body of elements.hpp. Most kernels first copy their call: a store of bytes may alias
// anything, so the compiler would otherwise reload each of its fields after every store.

template <class T>
WEFT_INLINE const T* row_of(const ElementSource& source, Index row) {
  return static_cast<const T*>(source.data) + row * source.row_stride;
}

/// Stores `compute(row, first, count)`, a vector of distances from the zero point, as bytes.
template <class Compute>
WEFT_INLINE void encode_rows(const ElementCall& call, const Compute& compute) {
  const ByteEncoder encoder(call.coding, call.low, call.high);
  for (Index row = 0; row < call.rows; ++row) {
    std::uint8_t* const out = static_cast<std::uint8_t*>(call.out) + row * call.out_stride;
    for_each_vector(call.columns, [&](Index i, Index count) __attribute__((always_inline)) {
      encoder.store(out + i, compute(row, i, count), count);
    });
  }
}

inline void quantize_rows(const ElementCall& given) noexcept {
  const ElementCall call = given;
  encode_rows(call, [&](Index row, Index i, Index count) __attribute__((always_inline)) {
    return load_first<Vec>(row_of<float>(call.a, row) + i, count) / call.coding.scale;
  });
}

inline void dequantize_rows(const ElementCall& given) noexcept {
  const ElementCall call = given;
  const ByteDecoder decode(call.a.coding);
  for (Index row = 0; row < call.rows; ++row) {
    const auto* const from = row_of<std::uint8_t>(call.a, row);
    float* const out = static_cast<float*>(call.out) + row * call.out_stride;
    for_each_vector(call.columns, [&](Index i, Index count) __attribute__((always_inline)) {
      store_partial(out + i, to_float(decode(load_u8(from + i, count))) * call.a.coding.scale,
                    count);
    });
  }
}

inline void requantize_rows(const ElementCall& given) noexcept {
  const ElementCall call = given;
  const ByteDecoder decode(call.a.coding);
  const float ratio = call.a.coding.scale / call.coding.scale;
  encode_rows(call, [&](Index row, Index i, Index count) __attribute__((always_inline)) {
    return to_float(decode(load_u8(row_of<std::uint8_t>(call.a, row) + i, count))) * ratio;
  });
}

template <bool Multiplies>
void combine_rows(const ElementCall& given) noexcept {
  const ElementCall call = given;
  const ByteDecoder decode_a(call.a.coding);
  const ByteDecoder decode_b(call.b.coding);
  const float a_scale = call.a.coding.scale * (Multiplies ? call.b.coding.scale : 1);
  const Vec a_ratio = broadcast(a_scale / call.coding.scale);
  const float b_ratio = call.b.coding.scale / call.coding.scale;
  encode_rows(call, [&](Index row, Index i, Index count) __attribute__((always_inline)) {
    const auto* const x = row_of<std::uint8_t>(call.a, row);
    const auto* const y = row_of<std::uint8_t>(call.b, row);
    const Vec a = to_float(decode_a(call.a.repeats ? IntVec{} + *x : load_u8(x + i, count)));
    const Vec b = to_float(decode_b(call.b.repeats ? IntVec{} + *y : load_u8(y + i, count)));
    return Multiplies ? a * b * a_ratio : fma(a, a_ratio, b * b_ratio);
  });
}

inline void look_up_rows(const ElementCall& given) noexcept {
  const ElementCall call = given;
  const auto* const table = row_of<std::uint8_t>(call.b, 0);
  for (Index row = 0; row < call.rows; ++row) {
    const auto* const from = row_of<std::uint8_t>(call.a, row);
    std::uint8_t* const out = static_cast<std::uint8_t*>(call.out) + row * call.out_stride;
    for (Index i = look_up_vectors(table, from, out, call.columns); i < call.columns; ++i) {
      out[i] = table[from[i]];
    }
  }
}

inline void sum_byte_columns(const ElementCall& call) noexcept {
  const ByteDecoder decode(call.a.coding);
  for (Index i = 0; i < call.columns; i += lanes) {
    const Index count = std::min(lanes, call.columns - i);
    IntVec sum{};
    for (Index row = 0; row < call.rows; ++row) {
      sum += decode(load_u8(row_of<std::uint8_t>(call.a, row) + i, count));
    }
    float* const out = static_cast<float*>(call.out) + i;
    store_partial(out, load_partial(out, count) + to_float(sum) * call.a.coding.scale, count);
  }
}

inline ValueRange range_of(const float* values, Index count) noexcept {
  Vec low[4]{};
  Vec high[4]{};
  const auto take = [&](Index part, Vec v) __attribute__((always_inline)) {
    low[part] = select(v < low[part], v, low[part]);
    high[part] = select(v > high[part], v, high[part]);
  };
  for (; count >= 4 * lanes; count -= 4 * lanes, values += 4 * lanes) {
    WEFT_UNROLL
    for (Index part = 0; part < 4; ++part) take(part, load(values + part * lanes));
  }
  for (Index i = 0; i < count; i += lanes)
    take(0, load_partial(values + i, std::min(lanes, count - i)));
  return {reduce_min(min(min(low[0], low[1]), min(low[2], low[3]))),
          reduce_max(max(max(high[0], high[1]), max(high[2], high[3])))};
}

inline constexpr ElementKernels element_kernels = {.quantize = quantize_rows,
                                                   .dequantize = dequantize_rows,
                                                   .requantize = requantize_rows,
                                                   .add = combine_rows<false>,
                                                   .multiply = combine_rows<true>,
                                                   .look_up = look_up_rows,
                                                   .sum_columns = sum_byte_columns,
                                                   .range = range_of};
