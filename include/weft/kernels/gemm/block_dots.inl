// The body of block_dots.hpp, for the `Dot` of the namespace around it.

inline constexpr Index slice_bytes = sliced_rows.group_bytes();
inline constexpr Index code_row_bytes = code_vectors * Index{sizeof(Vec)};

// NOLINTBEGIN(*-avoid-c-arrays): std::array makes these unrolled loops slow to compile.

/// Quantizes one slice of one row. NaN or infinity in it makes its sum NaN.
WEFT_INLINE void quantize_slice(const float* from, Index row, std::byte* slice) {
  Vec peak{};
  Vec sum{};
  WEFT_UNROLL
  for (Index i = 0; i < dot_slice; i += lanes) {
    peak = max(abs(load(from + i)), peak);
    sum += load(from + i) * 0.0F;
  }
  const float largest = reduce_max(peak);
  const float scale = largest * (1.0F / 127);
  const float factor = largest > 1e-30F ? 127 / largest : 0;
  WEFT_UNROLL
  for (Index i = 0; i < dot_slice; i += lanes) {
    const Vec rounded = round(load(from + i) * factor);
    sum += rounded;
    store_u8(slice + 8 * dot_rows + row * dot_slice + i, as_int(rounded + rounding_shifter) & 255);
  }
  store_as(slice + 4 * row, scale);
  store_as(slice + 4 * (dot_rows + row), reduce_sum(sum) * scale);
}

/// The rows of `a` are contiguous.
inline void quantize_rows(const Strided& a, Index rows, Index depth, void* out) noexcept {
  if (rows % dot_rows > 1) {  // The kernel also multiplies the rows that such a panel lacks.
    const Index bytes = sliced_rows.panel_bytes(depth);
    std::memset(static_cast<std::byte*>(out) + rows / dot_rows * bytes, 0, to_size(bytes));
  }
  for (Index r = 0; r < rows; ++r) {
    const float* from = static_cast<const float*>(a.data) + r * a.row_stride;
    std::byte* slice = static_cast<std::byte*>(out) + r / dot_rows * sliced_rows.panel_bytes(depth);
    for (Index k = 0; k < depth; k += dot_slice, slice += slice_bytes) {
      float padded[dot_slice];
      const bool is_short = depth - k < dot_slice;
      if (is_short) std::fill(std::copy(from + k, from + depth, padded), padded + dot_slice, 0.0F);
      quantize_slice(is_short ? padded : from + k, r % dot_rows, slice);
    }
  }
}

/// The integer sums of one slice, for the bits of each byte of `words` that `shift` and `mask`
/// pick. With 4 bits, it takes both halves of each byte in turn.
template <Index Rows, Index Vectors, Index Bits>
WEFT_INLINE void sum_slice(const std::int8_t* bytes, const std::byte* words, std::uint32_t shift,
                           IntVec* totals) {
  constexpr bool splits = Bits == 4 || Dot::codes == DotCodes::nibbles;
  typename Dot::Sum sums[to_size(Rows * Vectors)] = {};
  WEFT_UNROLL
  for (Index i = 0; i < dot_slice / 4; ++i) {
    WordVec codes[to_size(Vectors)];
    WEFT_UNROLL
    for (Index v = 0; v < Vectors; ++v) {
      const auto word =
          load_as<WordVec>(words + i * Bits / 8 * code_row_bytes + v * Index{sizeof(Vec)});
      codes[v] = splits ? (word >> (Bits == 4 ? 4 * static_cast<std::uint32_t>(i % 2) : shift)) &
                              0x0f0f0f0fU
                 : Dot::codes == DotCodes::signed_bytes ? word ^ 0x80808080U
                                                        : word;
    }
    WEFT_UNROLL
    for (Index j = 0; j < Rows * Vectors; ++j)
      sums[j] = Dot::add(sums[j], codes[j % Vectors], bytes + j / Vectors * dot_slice, i);
  }
  WEFT_UNROLL
  for (Index j = 0; j < Rows * Vectors; ++j) totals[j] = Dot::total(sums[j]);
}

/// The panels that a tile takes together: one from each of `MemoryStreams`' runs.
struct PanelSet {
  const std::byte* first;  ///< At the tile's first column.
  Index count;
  Index stride;
};

/// Adds one slice to `out`, which has a row of `code_columns` for each row.
template <Index Rows, Index Vectors, Index Bits>
WEFT_INLINE void add_slice(const std::byte* slice, const std::byte* header, const std::byte* words,
                           bool has_offsets, Vec middle, float* out) {
  const auto* bytes =
      static_cast<const std::int8_t*>(static_cast<const void*>(slice + 8 * dot_rows));
  IntVec totals[to_size(Rows * Vectors)];
  sum_slice<Rows, Vectors, Bits>(bytes, words, 0, totals);
  if constexpr (Bits == 8 && Dot::codes == DotCodes::nibbles) {
    IntVec upper[to_size(Rows * Vectors)];
    sum_slice<Rows, Vectors, Bits>(bytes, words, 4, upper);
    WEFT_UNROLL
    for (Index j = 0; j < Rows * Vectors; ++j) totals[j] += upper[j] << 4;
  }
  WEFT_UNROLL
  for (Index v = 0; v < Vectors; ++v) {
    const Vec scales = load_as<Vec>(header + v * Index{sizeof(Vec)});
    const Vec offsets =
        fma(scales, middle,
            has_offsets ? load_as<Vec>(header + code_row_bytes + v * Index{sizeof(Vec)}) : Vec{});
    WEFT_UNROLL
    for (Index r = 0; r < Rows; ++r) {
      float* const sum = out + r * code_columns + v * lanes;
      const Vec shifted =
          fma(offsets, broadcast(load_as<float>(slice + 4 * (dot_rows + r))), load(sum));
      store(sum, fma(to_float(totals[r * Vectors + v]), scales * load_as<float>(slice + 4 * r),
                     shifted));
    }
  }
}

/// Adds the whole depth to `out`, which has the rows of one panel after those of another.
template <Index Rows, Index Vectors, Index Bits>
[[gnu::noinline]] void sum_tile(const PanelFormat& format, const std::byte* slice,
                                const PanelSet& panels, Index depth, float* out) noexcept {
  constexpr Index slice_word_bytes = dot_slice * Bits / 32 * code_row_bytes;
  constexpr Index prefetch_lead = Rows == 1 ? slice_word_bytes + code_row_bytes : 4096;
  constexpr bool is_flipped = Bits == 8 && Dot::codes == DotCodes::signed_bytes;
  const bool has_offsets = format.group_floats == 2;
  const Vec middle = broadcast(is_flipped    ? (has_offsets ? 128.0F : 0.0F)
                               : has_offsets ? 0.0F
                                             : -float{1 << (Bits - 1)});
  const Index header_bytes = format.group_floats * code_row_bytes;
  const Index group_mask = format.depth_multiple - 1;
  const Index count = Rows == 1 ? panels.count : 1;
  const Index stride = panels.stride;

  const std::byte* words = panels.first;
  const std::byte* header = words;
  for (Index k = 0; k < depth; k += dot_slice, slice += slice_bytes, words += slice_word_bytes) {
    if ((k & group_mask) == 0) header = std::exchange(words, words + header_bytes);
    for (Index p = 0; p < count; ++p) {
      if (Vectors == code_vectors) {
        WEFT_UNROLL
        for (Index i = 0; i < slice_word_bytes + code_row_bytes; i += cache_line)
          prefetch(address_number(words, p * stride + i + prefetch_lead));
      }
      add_slice<Rows, Vectors, Bits>(slice, header + p * stride, words + p * stride, has_offsets,
                                     middle, out + p * code_columns);
    }
  }
}

/// One panel of A past all the panels of B. Each row's result is the same for any number of rows.
template <Index Rows, Index Bits>
void multiply_rows(const GemmCall& call, const F32Strip& strip, Index row, Index rows) noexcept {
  constexpr Index vectors = Rows == 1 ? code_vectors : Dot::vectors;
  constexpr Index runs = Rows == 1 ? MemoryStreams::most : 1;
  static_assert(code_vectors % vectors == 0);
  const auto* slices =
      static_cast<const std::byte*>(call.a.data) + row / dot_rows * call.a.panel_bytes;
  const MemoryStreams streams(ceil_div(call.columns, code_columns), runs);
  for (Index position = 0; position < streams.length(); ++position) {
    alignas(cache_line) float sums[to_size(runs * Rows * code_columns)] = {};
    PanelSet panels{static_cast<const std::byte*>(call.b.data) + position * call.b.panel_bytes,
                    runs == 1 ? 1 : streams.count(position), streams.length() * call.b.panel_bytes};
    for (Index v = 0; v < code_vectors && position * code_columns + v * lanes < call.columns;
         v += vectors, panels.first += vectors * Index{sizeof(Vec)}) {
      sum_tile<Rows, vectors, Bits>(*call.b.format, slices, panels, call.depth, sums + v * lanes);
    }
    for (Index p = 0; p < panels.count; ++p) {
      const Index column = streams.piece(p, position) * code_columns;
      for (Index r = 0; r < rows; ++r)
        finish_row<code_vectors>(strip, sums + (p + r) * code_columns, row + r, column,
                                 call.columns - column);
    }
  }
}

// NOLINTEND(*-avoid-c-arrays)

inline void multiply(const GemmCall& call) noexcept {
  WEFT_ASSERT(call.a.panel_bytes != 0 && call.b.format != nullptr);
  const F32Strip strip = strip_of(f32_tiles, call);
  const bool has_nibbles = call.b.format->code_bits == 4;
  for (Index row = 0; row < call.rows; row += dot_rows) {
    const Index rows = std::min(dot_rows, call.rows - row);
    (rows == 1     ? has_nibbles ? multiply_rows<1, 4> : multiply_rows<1, 8>
         : has_nibbles ? multiply_rows<dot_rows, 4>
                   : multiply_rows<dot_rows, 8>)(call, strip, row, rows);
  }
  finish_activation(strip, call);
}

inline constexpr BlockDotKernel kernel = {Dot::isa, code_columns, quantize_rows, multiply};
