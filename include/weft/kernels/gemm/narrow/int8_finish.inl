// The driver and the epilogue of products of bytes: zero points, bias, scales and requantization.
//
// With a and b as the kernel sees them, the sum of (a - a_zero) (b - b_zero) over the depth is
//
//   sum(a b) - a_zero sum(b) - b_zero sum(a - a_zero)
//
// So the tiles multiply plain bytes. The second term is one number for each column, from the sums
// that packing left at the end of each panel. The third needs the sum of each row of A, which is
// computed only if B has a zero point.

/// The constants of the epilogue for each column of a band. They are found once for all its rows.
struct alignas(cache_line) ColumnTerms {
  std::array<std::uint32_t, band_columns> offset;  ///< The integer bias, less a_zero sum(b).
  std::array<std::uint32_t, band_columns> b_zero;
  std::array<float, band_columns> scale;
  std::array<float, band_columns> bias;
};

inline void find_column_terms(const ByteCall& bytes, const Band& band,
                              ColumnTerms& terms) noexcept {
  const Conversion& conversion = bytes.conversion;
  // The last block is encoded whole. What lies beyond the columns is dropped, but should be finite.
  for (Index n = round_up(band.columns, lanes); n % block_size != 0; n += lanes) {
    store(&terms.scale[to_size(n)], Vec{});
    store(&terms.bias[to_size(n)], Vec{});
  }
  // This runs for each tile, and in a thin product costs as much as several rows. So all that does
  // not change is copied out of the loop, and an operand that is absent reads as zeros.
  static constexpr std::array<std::uint32_t, band_columns> zeros{};
  const auto words_of = [&](const void* values) {
    return values != nullptr ? static_cast<const std::uint32_t*>(values) + band.column
                             : zeros.data();
  };
  const std::uint32_t* const bias = words_of(bytes.call.epilogue.bias);
  const std::uint32_t* const float_bias = words_of(conversion.float_bias);
  const std::uint32_t* const scales = words_of(conversion.scales);
  const float multiplier = bytes.encodes_directly() ? conversion.c_multiplier : 1;
  const Vec common_scale = broadcast(conversion.scale * multiplier);
  const Vec without_scales = conversion.scales != nullptr ? Vec{} : common_scale;
  const std::uint32_t a_zero = bytes.a_zero;
  const Index columns = band.columns;
  const Index nr = bytes.scheme.nr;
  const Index panel_bytes = bytes.call.b.panel_bytes;

  // The sums of a panel's columns are at its end.
  const std::byte* panel_end = first_panel(bytes.scheme, bytes.call, band) + panel_bytes;
  const std::byte* sums = panel_end - 4 * nr;
  const auto find = [&](Index n, Index count) __attribute__((always_inline)) {
    store_as(&terms.offset[to_size(n)],
             load_first<WordVec>(bias + n, count) - load_as<WordVec>(sums) * a_zero);
    store_as(&terms.bias[to_size(n)], load_first<Vec>(float_bias + n, count) * multiplier);
    store_as(&terms.scale[to_size(n)],
             fma(load_first<Vec>(scales + n, count), common_scale, without_scales));
  };
  Index n = 0;
  for (; n + lanes <= columns; n += lanes) {
    find(n, lanes);
    sums += 4 * lanes;
    if (sums == panel_end && n + lanes < columns) sums = (panel_end += panel_bytes) - 4 * nr;
  }
  if (n < columns) find(n, columns - n);

  const std::uint32_t* const b_zeros = words_of(conversion.b_zeros);
  for (n = 0; bytes.has_b_zero && n < columns; n += lanes) {
    store_as(&terms.b_zero[to_size(n)],
             load_first<WordVec>(b_zeros + n, columns - n) + bytes.b_zero);
  }
}

/// Adds a matrix of 32-bit integers, which starts at the band's first element.
inline void add_words(const Band& band, std::byte* sums, const void* matrix,
                      Index stride) noexcept {
  for_each_sum(band, sums, [&](Index r, Index n, std::byte* sum) {
    const auto* row = static_cast<const std::uint32_t*>(matrix) + r * stride;
    store_as(sum, load_as<WordVec>(sum) + load_first<WordVec>(row + n, band.columns - n));
  });
}

/// The terms of one vector of columns.
struct VectorTerms {
  WordVec offset;
  Vec scale;
  Vec bias;
};

WEFT_INLINE VectorTerms vector_terms(const ColumnTerms& terms, Index n) {
  return {load_as<WordVec>(&terms.offset[to_size(n)]), load(&terms.scale[to_size(n)]),
          load(&terms.bias[to_size(n)])};
}

WEFT_INLINE Vec real_value(const std::byte* sum, const VectorTerms& terms) {
  const WordVec total = load_as<WordVec>(sum) + terms.offset;
  return fma(to_float(IntVec(total)), terms.scale, terms.bias);
}

/// Writes a band of bytes. `distance(sum, terms)` turns a vector of sums into what is encoded.
template <class Distance>
WEFT_INLINE void encode_band(const ByteCall& bytes, const Band& band, const ColumnTerms& terms,
                             const std::byte* sums, const Distance& distance) {
  const BlockEncoder encode(bytes.conversion);
  const Index c_stride = bytes.call.c_stride;
  const Index stride = band.stride;
  const Index end = band.rows * stride;
  const Index columns = band.columns;
  std::byte* const c = static_cast<std::byte*>(bytes.call.c) + band.row * c_stride + band.column;
  for (Index n = 0; n < columns; n += block_size) {
    VectorTerms its[to_size(block_vectors)];
    WEFT_UNROLL
    for (Index v = 0; v < block_vectors; ++v) its[v] = vector_terms(terms, n + v * lanes);
    const auto write_rows = [&](Index count) __attribute__((always_inline)) {
      std::byte* to = c + n;
      WEFT_SHORT_LOOP
      for (const std::byte *row = sums + 4 * n, *last = row + end; row != last;
           row += stride, to += c_stride) {
        Vec distances[to_size(block_vectors)];
        WEFT_UNROLL
        for (Index v = 0; v < block_vectors; ++v)
          distances[v] = distance(row + 4 * v * lanes, its[v]);
        store_bytes(to, encode(distances), count);
      }
    };
    n + block_size <= columns ? write_rows(block_size) : write_rows(columns - n);
  }
}

inline void write_requantized(const ByteCall& bytes, const Band& band, const ColumnTerms& terms,
                              std::byte* sums) noexcept {
  if constexpr (vector_isa == Isa::neon) {
    // Its multiply-add overwrites the addend, so even a bias of zero would cost a copy.
    if (bytes.encodes_directly() && bytes.conversion.float_bias == nullptr) {
      return encode_band(bytes, band, terms, sums,
                         [&](const std::byte* sum, const VectorTerms& its) {
                           return to_float(IntVec(load_as<WordVec>(sum) + its.offset)) * its.scale;
                         });
    }
  }
  if (bytes.encodes_directly()) {
    return encode_band(bytes, band, terms, sums, [&](const std::byte* sum, const VectorTerms& its) {
      return real_value(sum, its);
    });
  }
  for_each_sum(band, sums, [&](Index, Index n, std::byte* sum) {
    store_as(sum, real_value(sum, vector_terms(terms, n)));
  });
  activate_band(bytes.call.epilogue.activation, band, sums);
  const float multiplier = bytes.conversion.c_multiplier;
  encode_band(bytes, band, terms, sums, [&](const std::byte* real, const VectorTerms& /*its*/) {
    return load_as<Vec>(real) * multiplier;
  });
}

inline void finish_bytes(const ByteCall& bytes, const Band& band, const ColumnTerms& terms,
                         std::byte* sums) noexcept {
  const GemmCall& call = bytes.call;
  const Epilogue& epilogue = call.epilogue;
  const auto corner = [&](const void* matrix, Index stride) {
    return static_cast<const std::byte*>(matrix) + 4 * (band.row * stride + band.column);
  };
  if (epilogue.beta != 0) add_words(band, sums, corner(call.c, call.c_stride), call.c_stride);
  if (const Index stride = epilogue.residual_stride; epilogue.residual != nullptr) {
    add_words(band, sums, corner(epilogue.residual, stride), stride);
  }
  const auto terms_of = [&](Index n) { return vector_terms(terms, n); };
  const DataType output = bytes.conversion.output;
  if (output == DataType::u8 || output == DataType::s8) {
    write_requantized(bytes, band, terms, sums);
  } else if (output == DataType::f32) {
    write_band<4>(call, band, sums, terms_of,
                  [&](std::byte* to, const std::byte* sum, const VectorTerms& its) {
                    store_as(to, real_value(sum, its));
                  });
    if (epilogue.activation.kind == ActivationKind::none) return;
    float* c = static_cast<float*>(call.c) + band.row * call.c_stride + band.column;
    activate(epilogue.activation, c, c, band.columns, band.rows, call.c_stride);
  } else {
    write_band<4>(call, band, sums, terms_of,
                  [&](std::byte* to, const std::byte* sum, const VectorTerms& its) {
                    store_as(to, load_as<WordVec>(sum) + its.offset);
                  });
  }
}

inline void multiply_byte_band(const ByteCall& bytes, const Band& band, const ColumnTerms& terms,
                               BandMultiplier& multiplier) noexcept {
  std::array<std::uint32_t, band_rows> row_sums{};
  std::byte* sums = multiplier.multiply(
      band, [&](std::byte* to, const std::byte* from) { add_words(band, to, from, band_columns); },
      [&](ByteRows rows, Index depth) {
        for (Index r = 0; r < band.rows; ++r) {
          row_sums[to_size(r)] += bytes.row_sum(rows.data + r * rows.stride, depth);
        }
      });
  if (bytes.has_b_zero) {
    for_each_sum(band, sums, [&](Index r, Index n, std::byte* sum) {
      const WordVec shift = load_as<WordVec>(&terms.b_zero[to_size(n)]) * row_sums[to_size(r)];
      store_as(sum, load_as<WordVec>(sum) - shift);
    });
  }
  finish_bytes(bytes, band, terms, sums);
}

inline void multiply_bytes(const ByteCall& bytes) noexcept {
  const GemmCall& call = bytes.call;
  ColumnTerms terms;
  for (Band band; band.column < call.columns; band.column += band.columns) {
    band.columns = std::min(band_columns, call.columns - band.column);
    const BandScheme& scheme = bytes.choose_scheme(band);
    const bool flips_itself = bytes.a_flip != 0 && scheme.flipping != nullptr && !bytes.has_b_zero;
    BandMultiplier multiplier(flips_itself ? *scheme.flipping : scheme, call,
                              flips_itself ? 0 : bytes.a_flip,
                              bytes.has_b_zero ? RowEnds::summed : RowEnds::any);
    band.row = bytes.is_plain() ? multiplier.multiply_into_c(band) : 0;
    if (band.row < call.rows) find_column_terms(bytes, band, terms);
    for (; band.row < call.rows; band.row += band.rows) {
      if (std::byte* const sums = multiplier.multiply_tall(band)) {
        finish_bytes(bytes, band, terms, sums);
        continue;
      }
      band.rows = std::min(bytes.scheme.mr, call.rows - band.row);
      band.stride = sums_stride;
      multiply_byte_band(bytes, band, terms, multiplier);
    }
  }
}
