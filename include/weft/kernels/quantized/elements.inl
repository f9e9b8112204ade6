// The body of elements.hpp. Most kernels first copy their call: a store of bytes may alias
// anything, so the compiler would otherwise reload each of its fields after every store.

template <class T>
WEFT_INLINE const T* row_of(const ElementSource& source, Index row) {
  return static_cast<const T*>(source.data) + row * source.row_stride;
}

/// Covers `size` elements with calls of `visit(first, count)`, as `for_each_vector` does.
template <class Visit>
WEFT_INLINE void for_each_block(Index size, const Visit& visit) {
  if (size < block_size) return visit(0, size);
  for (Index next = 0; next < size; next += block_size)
    visit(std::min(next, size - block_size), block_size);
}

/// Stores as bytes the distances from the zero point that `compute(row, first, count, vectors)`
/// sets.
template <class Compute>
WEFT_INLINE void encode_rows(const ElementCall& call, const Compute& compute) {
  const BlockEncoder encode(call.coding, call.low, call.high);
  for (Index row = 0; row < call.rows; ++row) {
    std::uint8_t* const out = static_cast<std::uint8_t*>(call.out) + row * call.out_stride;
    for_each_block(call.columns, [&](Index i, Index count) __attribute__((always_inline)) {
      Vec distances[to_size(block_vectors)];
      compute(row, i, count, distances);
      store_bytes(out + i, encode(distances), count);
    });
  }
}

/// The lanes of vector `v` in a block of `count` elements.
WEFT_INLINE Index lanes_used(Index count, Index v) {
  return std::clamp<Index>(count - v * lanes, 0, lanes);
}

inline void quantize_rows(const ElementCall& given) noexcept {
  const ElementCall call = given;
  encode_rows(call, [&](Index row, Index i, Index count, Vec* to) __attribute__((always_inline)) {
    const float* const from = row_of<float>(call.a, row) + i;
    WEFT_UNROLL
    for (Index v = 0; v < block_vectors; ++v) {
      const Vec x = (count == block_size ? load(from + v * lanes)
                                         : load_partial(from + v * lanes, lanes_used(count, v))) /
                    call.coding.scale;
      // NOLINTNEXTLINE(misc-redundant-expression): NaN counts as 0, as NEON's conversion has it.
      to[v] = vector_isa == Isa::neon ? x : as_float(as_int(x) & (x == x));
    }
  });
}

inline void dequantize_rows(const ElementCall& given) noexcept {
  const ElementCall call = given;
  const BlockDecoder decode(call.a.coding);
  for (Index row = 0; row < call.rows; ++row) {
    const auto* const from = row_of<std::uint8_t>(call.a, row);
    float* const out = static_cast<float*>(call.out) + row * call.out_stride;
    for_each_block(call.columns, [&](Index i, Index count) __attribute__((always_inline)) {
      Vec x[to_size(block_vectors)];
      decode(load_bytes(from + i, count), x);
      WEFT_UNROLL
      for (Index v = 0; v < block_vectors; ++v)
        store_partial(out + i + v * lanes, x[v] * call.a.coding.scale, lanes_used(count, v));
    });
  }
}

inline void requantize_rows(const ElementCall& given) noexcept {
  const ElementCall call = given;
  const BlockDecoder decode(call.a.coding);
  const float ratio = call.a.coding.scale / call.coding.scale;
  encode_rows(call, [&](Index row, Index i, Index count, Vec* to) __attribute__((always_inline)) {
    decode(load_bytes(row_of<std::uint8_t>(call.a, row) + i, count), to);
    WEFT_UNROLL
    for (Index v = 0; v < block_vectors; ++v) to[v] *= ratio;
  });
}

/// `b_sign` is -1 to subtract.
template <bool Multiplies>
void combine_rows(const ElementCall& given, float b_sign) noexcept {
  const ElementCall call = given;
  const BlockDecoder decode_a(call.a.coding);
  const BlockDecoder decode_b(call.b.coding);
  const float a_scale = call.a.coding.scale * (Multiplies ? call.b.coding.scale : 1);
  const Vec a_ratio = broadcast(a_scale / call.coding.scale);
  const float b_ratio = b_sign * call.b.coding.scale / call.coding.scale;
  encode_rows(call, [&](Index row, Index i, Index count, Vec* a) __attribute__((always_inline)) {
    const auto block_of = [&](const ElementSource& source) __attribute__((always_inline)) {
      const auto* const bytes = row_of<std::uint8_t>(source, row);
      return source.repeats ? Bytes16{} + *bytes : load_bytes(bytes + i, count);
    };
    Vec b[to_size(block_vectors)];
    decode_a(block_of(call.a), a);
    decode_b(block_of(call.b), b);
    WEFT_UNROLL
    for (Index v = 0; v < block_vectors; ++v)
      a[v] = Multiplies ? a[v] * b[v] * a_ratio : fma(a[v], a_ratio, b[v] * b_ratio);
  });
}

inline void add_rows(const ElementCall& call) noexcept { combine_rows<false>(call, 1); }
inline void subtract_rows(const ElementCall& call) noexcept { combine_rows<false>(call, -1); }
inline void multiply_rows(const ElementCall& call) noexcept { combine_rows<true>(call, 1); }

inline void look_up_rows(const ElementCall& call) noexcept {
  look_up_bytes(row_of<std::uint8_t>(call.b, 0),
                {row_of<std::uint8_t>(call.a, 0), call.a.row_stride,
                 static_cast<std::uint8_t*>(call.out), call.out_stride, call.rows, call.columns});
}

inline void sum_byte_columns(const ElementCall& call) noexcept {
  const Coding& coding = call.a.coding;
  const Bytes16 flip = Bytes16{} + static_cast<std::uint8_t>(coding.flip());
  for (Index i = 0; i < call.columns; i += block_size) {
    const Index count = std::min(block_size, call.columns - i);
    IntVec sums[to_size(block_vectors)]{};
    for (Index row = 0; row < call.rows; ++row) {
      IntVec terms[to_size(block_vectors)];
      widen_block(load_bytes(row_of<std::uint8_t>(call.a, row) + i, count) ^ flip,
                  coding.zero + coding.flip(), terms);
      WEFT_UNROLL
      for (Index v = 0; v < block_vectors; ++v) sums[v] += terms[v];
    }
    WEFT_UNROLL
    for (Index v = 0; v < block_vectors; ++v) {
      float* const out = static_cast<float*>(call.out) + i + v * lanes;
      const Index used = lanes_used(count, v);
      store_partial(out, load_partial(out, used) + to_float(sums[v]) * coding.scale, used);
    }
  }
}

inline void blend_bytes(const BlendCall& given) noexcept {
  const BlendCall call = given;
  const BlockDecoder decode(call.from);
  const BlockEncoder encode(call.to);
  const float ratio = call.from.scale / call.to.scale;
  const Vec upper = broadcast(call.row_weights[0] * ratio);
  const Vec lower = broadcast(call.row_weights[1] * ratio);
  for_each_block(call.channels, [&](Index i, Index count) __attribute__((always_inline)) {
    // An enlarged image blends the same two columns for several outputs.
    Vec columns[2][to_size(block_vectors)]{};
    for (Index x = 0; x < call.pixels; ++x) {
      const Index* const offsets = call.offsets + 2 * x;
      WEFT_UNROLL
      for (Index side = 0; side < 2; ++side) {
        if (x > 0 && offsets[side] == offsets[side - 2]) continue;
        Vec below[to_size(block_vectors)];
        decode(load_bytes(call.rows[0] + offsets[side] + i, count), columns[side]);
        decode(load_bytes(call.rows[1] + offsets[side] + i, count), below);
        WEFT_UNROLL
        for (Index v = 0; v < block_vectors; ++v)
          columns[side][v] = fma(columns[side][v], upper, below[v] * lower);
      }
      Vec blend[to_size(block_vectors)];
      WEFT_UNROLL
      for (Index v = 0; v < block_vectors; ++v)
        blend[v] = fma(columns[0][v], broadcast(call.weights[2 * x]),
                       columns[1][v] * call.weights[2 * x + 1]);
      store_bytes(call.out + x * call.channels + i, encode(blend), count);
    }
  });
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
                                                   .add = add_rows,
                                                   .subtract = subtract_rows,
                                                   .multiply = multiply_rows,
                                                   .look_up = look_up_rows,
                                                   .sum_columns = sum_byte_columns,
                                                   .blend = blend_bytes,
                                                   .range = range_of};
