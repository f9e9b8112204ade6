// Interleaves a matrix of floats into panels. A "line" is a row of A or a column of B.

/// Writes the transpose of `Rows` vectors, as `lanes` rows of `Rows` floats.
template <Index Rows>
WEFT_INLINE void transpose_block(const float* from, Index from_stride, float* to, Index to_stride) {
  std::array<Vec, lanes> square;
  WEFT_UNROLL
  for (Index i = 0; i < lanes; ++i)
    square[to_size(i)] = i < Rows ? load(from + i * from_stride) : Vec{};
  transpose(square);
  WEFT_UNROLL
  for (Index i = 0; i < lanes; ++i) {
    if constexpr (Rows == lanes) {
      store(to + i * to_stride, square[to_size(i)]);
    } else {
      store_partial(to + i * to_stride, square[to_size(i)], Rows);
    }
  }
}

/// The same for up to `lanes` rows and columns. The rows that it writes are padded to `width`.
[[gnu::noinline]] inline void transpose_edge(const float* from, Index from_stride, Index rows,
                                             Index columns, float* to, Index to_stride,
                                             Index width) noexcept {
  std::array<Vec, lanes> square{};
  for (Index i = 0; i < rows; ++i)
    square[to_size(i)] = load_partial(from + i * from_stride, columns);
  transpose(square);
  for (Index i = 0; i < columns; ++i) store_partial(to + i * to_stride, square[to_size(i)], width);
}

/// Lines lie side by side: each step in depth is a copy.
template <Index Width>
void pack_adjacent_lines(const float* from, Index depth_stride, Index lines, Index depth,
                         float* out) noexcept {
  constexpr Index band = 16;  // Rows read at a time: few enough streams for the prefetcher.
  const Index whole = lines / Width * Width;
  for (Index first = 0; first < depth; first += band) {
    const Index last = std::min(first + band, depth);
    for (Index line = 0; line < whole; line += Width) {
      for (Index k = first; k < last; ++k) {
        const float* source = from + k * depth_stride + line;
        float* target = out + line * depth + k * Width;
        WEFT_UNROLL
        for (Index i = 0; i < Width; i += 16)
          prefetch(address_number(source + i, band * depth_stride * 4));
        WEFT_UNROLL
        for (Index i = 0; i + lanes <= Width; i += lanes) store(target + i, load(source + i));
        constexpr Index rest = Width % lanes;
        if (rest > 0)
          std::memcpy(target + Width - rest, source + Width - rest, rest * sizeof(float));
      }
    }
  }
  if (whole == lines) return;
  for (Index k = 0; k < depth; ++k) {
    for (Index i = 0; i < Width; i += lanes) {
      const Index count = std::min(lines - whole - i, lanes);
      const Vec v = count > 0 ? load_partial(from + k * depth_stride + whole + i, count) : Vec{};
      store_partial(out + whole * depth + k * Width + i, v, std::min(Width - i, lanes));
    }
  }
}

/// Each line is contiguous: squares are transposed in registers.
template <Index Width>
void pack_contiguous_lines(const float* from, Index line_stride, Index lines, Index depth,
                           float* out) noexcept {
  constexpr Index group = std::min(Width, lanes);
  for (Index line = 0; line < lines; line += Width, out += Width * depth) {
    for (Index i = 0; i < Width; i += group) {
      const Index count = std::clamp<Index>(lines - line - i, 0, std::min(group, Width - i));
      const float* source = count > 0 ? from + (line + i) * line_stride : from;
      Index k = 0;
      for (; count == group && k + lanes <= depth; k += lanes) {
        transpose_block<group>(source + k, line_stride, out + k * Width + i, Width);
      }
      for (; k < depth; k += lanes) {
        transpose_edge(source + k, line_stride, count, std::min(depth - k, lanes),
                       out + k * Width + i, Width, std::min(group, Width - i));
      }
    }
  }
}

/// Panels of `Width` lines, the last one padded with zeros.
template <Index Width>
void pack_lines(const void* data, Index line_stride, Index depth_stride, Index lines, Index depth,
                void* panels) noexcept {
  const auto* from = static_cast<const float*>(data);
  auto* out = static_cast<float*>(panels);
  if (line_stride == 1) return pack_adjacent_lines<Width>(from, depth_stride, lines, depth, out);
  if (depth_stride == 1) return pack_contiguous_lines<Width>(from, line_stride, lines, depth, out);
  for (Index line = 0; line < lines; line += Width) {
    for (Index k = 0; k < depth; ++k) {
      for (Index i = line; i < line + Width; ++i) {
        *out++ = i < lines ? from[i * line_stride + k * depth_stride] : 0;
      }
    }
  }
}
