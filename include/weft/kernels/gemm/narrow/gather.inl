// The stages before and after the tiles that 8-bit and 16-bit products share: gathering and staging
// the rows of A, and walking over a band's sums to write them to C. band.hpp has the overview.

/// Copies at least one `Piece`, in pieces of that size, of which the last overlaps the one before.
template <class Piece>
WEFT_INLINE void copy_pieces(std::byte* to, const std::byte* from, Index count, Piece flip) {
  const Index last = count - Index{sizeof(Piece)};
  WEFT_SHORT_LOOP
  for (Index i = 0; i < last; i += Index{sizeof(Piece)}) {
    store_as(to + i, load_as<Piece>(from + i) ^ flip);
  }
  store_as(to + last, load_as<Piece>(from + last) ^ flip);
}

/// Copies exactly `count` bytes, each xor-ed with `flip`.
WEFT_INLINE void copy_flipped(std::byte* to, const std::byte* from, Index count,
                              std::uint8_t flip = 0) {
  const std::uint32_t flips = flip * 0x01010101U;
  if (count >= Index{sizeof(Vec)}) return copy_pieces(to, from, count, WordVec{} + flips);
  if (count >= 16) return copy_pieces(to, from, count, Bytes16{} + flip);
  if (count >= 4) return copy_pieces(to, from, count, flips);
  WEFT_SHORT_LOOP
  for (Index i = 0; i < count; ++i) to[i] = from[i] ^ std::byte{flip};
}

/// The same into a buffer that has room for a vector more, so a short piece can be one masked load.
template <class V = WordVec>
WEFT_INLINE void gather_piece(std::byte* to, const std::byte* from, Index count,
                              std::uint8_t flip) {
  if constexpr (vector_isa == Isa::avx512) {
    if (count < Index{sizeof(V)}) {
      return store_as(to, load_masked<V>(from, count) ^ (flip * 0x01010101U));
    }
  }
  copy_flipped(to, from, count, flip);
}

/// Copies `count` of the `Bytes` bytes that were just stored at `from`.
template <Index Bytes>
WEFT_INLINE void store_first(std::byte* to, const std::byte* from, Index count) {
  if constexpr (vector_isa == Isa::avx512) {
    store_masked<Bytes>(to, from, count);
  } else {
    copy_flipped(to, from, count);
  }
}

/// Copies a chunk of each of the band's rows to `to`, `staged_stride` apart, and pads it with
/// zeros. The taps of an indirect A are joined into one row. `size` is the bytes of an element.
inline void gather_band(const GemmCall& call, const Band& band, Chunk chunk, Index size,
                        std::uint8_t flip, std::byte* to) noexcept {
  const LeftOperand a = call.a;
  const Index rows = band.rows;
  const Index bytes = chunk.depth * size;
  if (a.table == nullptr) {
    const Index stride = (a.panel_bytes != 0 ? call.depth : a.row_stride) * size;
    const std::byte* from =
        static_cast<const std::byte*>(a.data) + band.row * stride + chunk.first * size;
    WEFT_SHORT_LOOP
    for (Index r = 0; r < rows; ++r)
      gather_piece(to + r * staged_stride, from + r * stride, bytes, flip);
  } else if (bytes > 0) {
    const Index tap_bytes = call.depth * size;
    const Index tap = chunk.first == 0 ? 0 : chunk.first / call.depth;
    const void* const* entry = a.table + band.row * a.row_stride + tap * a.tap_stride;
    Index skipped = chunk.first * size - tap * tap_bytes;
    for (Index done = 0; done < bytes; entry += a.tap_stride, skipped = 0) {
      const Index count = std::min(tap_bytes - skipped, bytes - done);
      WEFT_SHORT_LOOP
      for (Index r = 0; r < rows; ++r) {
        const auto* from = static_cast<const std::byte*>(entry[r * a.row_stride]);
        gather_piece(to + r * staged_stride + done, from + a.offset * size + skipped, count, flip);
      }
      done += count;
    }
  }
  WEFT_SHORT_LOOP
  for (Index r = 0; r < rows; ++r)
    std::memset(to + r * staged_stride + bytes, 0, 2 * chunk_multiple);
}

/// Stages A row by row, for instructions that broadcast its elements from memory. `Convert` turns
/// elements of `From` bytes into a vector of elements of `To` bytes.
template <auto Convert, Index From, Index To>
void stage_rows(ByteRows from, Index rows, Index depth, std::byte* to) noexcept {
  constexpr Index count = Index{sizeof(Convert(to))} / To;
  static_assert(chunk_multiple % count == 0);
  for (Index r = 0; r < rows; ++r, from.data += from.stride, to += staged_stride) {
    WEFT_SHORT_LOOP
    for (Index k = 0; k < depth; k += chunk_multiple) {
      WEFT_UNROLL
      for (Index i = 0; i < chunk_multiple; i += count) {
        store_as(to + (k + i) * To, Convert(from.data + (k + i) * From));
      }
    }
  }
}

/// The same for Arm's instructions that multiply by one lane of a register. It stores one `Unit`
/// of each of 8 rows in turn, so that one load serves several rows. Missing rows repeat the last.
template <auto Convert, Index From, Index To, class Unit>
void stage_interleaved(ByteRows from, Index rows, Index depth, std::byte* to) noexcept {
  using Units = typename Shuffles<Unit>::Vector;
  std::array<const std::byte*, band_rows> starts{};
  WEFT_UNROLL
  for (Index r = 0; r < band_rows; ++r)
    starts[to_size(r)] = from.data + std::min(r, rows - 1) * from.stride;
  for (Index k = 0; k < depth; k += 16 / To) {
    std::array<Units, band_rows> block;
    WEFT_UNROLL
    for (std::size_t r = 0; r < block.size(); ++r) {
      block[r] = __builtin_bit_cast(Units, Convert(starts[r] + k * From));
    }
    Shuffles<Unit>::template riffle<band_rows>(block);
    WEFT_UNROLL
    for (std::size_t r = 0; r < block.size(); ++r, to += 16) store_as(to, block[r]);
  }
}

/// Calls `visit(row, column, sums)` for each vector of a band's sums.
template <class Visit>
WEFT_INLINE void for_each_sum(const Band& band, std::byte* sums, const Visit& visit) {
  const Index rows = band.rows;
  const Index columns = band.columns;
  for (Index r = 0; r < rows; ++r, sums += band.stride) {
    for (Index n = 0; n < columns; n += lanes) visit(r, n, sums + 4 * n);
  }
}

/// Writes a band of C, whose elements have `Size` bytes. It calls `terms_of(column)` once for each
/// vector of columns, and then `write(to, sums, terms)` for each row. `write` always stores a whole
/// vector, so at the right edge it is given a buffer on the stack.
template <Index Size, class TermsOf, class Write>
WEFT_INLINE void write_band(const GemmCall& call, const Band& band, const std::byte* sums,
                            const TermsOf& terms_of, const Write& write) {
  const Index stride = call.c_stride * Size;
  const Index columns = band.columns;
  const Index step = band.stride;
  const Index end = band.rows * step;
  std::byte* c = static_cast<std::byte*>(call.c) + band.row * stride + band.column * Size;
  for (Index n = 0; n < columns; n += lanes, sums += sizeof(Vec), c += lanes * Size) {
    const auto terms = terms_of(n);
    if (n + lanes <= columns) {
      WEFT_SHORT_LOOP
      for (Index at = 0, to = 0; at != end; at += step, to += stride)
        write(c + to, sums + at, terms);
    } else {
      WEFT_SHORT_LOOP
      for (Index at = 0, to = 0; at != end; at += step, to += stride) {
        StackBuffer<sizeof(Vec)> last;
        write(last.data(), sums + at, terms);
        store_first<Size * lanes>(c + to, last.data(), (columns - n) * Size);
      }
    }
  }
}

/// The same for floats that need only a conversion, which `write(to, vector)` does.
template <Index Size, class Write>
WEFT_INLINE void write_reals(const GemmCall& call, const Band& band, const std::byte* reals,
                             const Write& write) {
  write_band<Size>(
      call, band, reals, [&](Index) { return 0; },
      [&](std::byte* to, const std::byte* real, int) { write(to, load_as<Vec>(real)); });
}

inline void activate_band(const Activation& activation, const Band& band,
                          std::byte* sums) noexcept {
  if (activation.kind == ActivationKind::none) return;
  auto* reals = static_cast<float*>(static_cast<void*>(sums));
  activate(activation, reals, reals, band.columns, band.rows, band.stride / 4);
}
