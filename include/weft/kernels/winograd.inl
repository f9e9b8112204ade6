// The body of winograd.hpp. Each two-dimensional transform is a one-dimensional one,
// `WinogradLine`, applied first to the rows and then to the columns. Those come from evaluating
// polynomials at as many points as the input has pixels, and interpolating their product.

// NOLINTBEGIN(*-avoid-c-arrays): std::array makes these unrolled loops slow to compile.

/// Interpolates at the `WinogradPoints`. The values at a and at -a share their even and odd terms.
template <Index Patch, Index Kernel>
struct WinogradLine {
  static constexpr std::size_t side = Patch + Kernel - 1;
  static constexpr std::size_t pairs = side / 2 - 1;
  static constexpr WinogradPoints<pairs> table{};

  WEFT_INLINE static Vec plus(Vec x, float factor, Vec y) { return fma(broadcast(factor), y, x); }

  /// Every other element from `d` on, weighted by polynomial `i`, whose highest coefficient is 1.
  WEFT_INLINE static Vec weighted(const Vec* d, std::size_t i) {
    const std::size_t degree = i < pairs ? pairs - 1 : pairs;
    Vec sum = d[2 * degree];
    WEFT_UNROLL
    for (std::size_t k = 0; k < pairs; ++k) {
      if (k < degree) sum = plus(sum, table.coefficients[i][k], d[2 * k]);
    }
    return sum;
  }

  WEFT_INLINE static void weights(const Vec (&g)[to_size(Kernel)], Vec (&u)[side]) {
    u[0] = g[0] * table.scales[pairs];
    for (std::size_t i = 0; i < 2 * pairs; ++i) {
      const float point = table.powers[i / 2][1] * (i % 2 == 0 ? 1.0F : -1.0F);
      Vec value = g[Kernel - 1];
      WEFT_UNROLL
      for (Index k = Kernel - 2; k >= 0; --k) value = plus(g[k], point, value);
      u[i + 1] = value * table.scales[i / 2];
    }
    u[side - 1] = g[Kernel - 1];
  }

  WEFT_INLINE static void input(const Vec (&d)[side], Vec (&v)[side]) {
    v[0] = weighted(d, pairs);
    WEFT_UNROLL
    for (std::size_t i = 0; i < pairs; ++i) {
      const Vec even = weighted(d + 2, i);
      const Vec odd = weighted(d + 1, i);
      v[2 * i + 1] = plus(even, table.powers[i][1], odd);
      v[2 * i + 2] = plus(even, -table.powers[i][1], odd);
    }
    v[side - 1] = weighted(d + 1, pairs);
  }

  WEFT_INLINE static void output(const Vec (&m)[side], Vec (&y)[to_size(Patch)]) {
    WEFT_UNROLL
    for (std::size_t j = 0; j < Patch; ++j) {
      const bool has_start = j == 0 || j == Patch - 1;
      y[j] = m[j == 0 ? 0 : side - 1];
      WEFT_UNROLL
      for (std::size_t i = 0; i < pairs; ++i) {
        const Vec term = j % 2 == 0 ? m[2 * i + 1] + m[2 * i + 2] : m[2 * i + 1] - m[2 * i + 2];
        y[j] =
            i > 0 || has_start ? plus(y[j], table.powers[i][j], term) : term * table.powers[i][j];
      }
    }
  }
};

/// Interpolates at 0, 1, -1 and infinity.
template <>
struct WinogradLine<2, 3> {
  WEFT_INLINE static void weights(const Vec (&g)[3], Vec (&u)[4]) {
    u[0] = -g[0];
    u[1] = (g[0] + g[2] + g[1]) * 0.5F;
    u[2] = (g[0] + g[2] - g[1]) * 0.5F;
    u[3] = g[2];
  }

  WEFT_INLINE static void input(const Vec (&d)[4], Vec (&v)[4]) {
    v[0] = d[2] - d[0];
    v[1] = d[2] + d[1];
    v[2] = d[2] - d[1];
    v[3] = d[3] - d[1];
  }

  WEFT_INLINE static void output(const Vec (&m)[4], Vec (&y)[2]) {
    y[0] = m[1] + m[2] + m[0];
    y[1] = m[1] - m[2] + m[3];
  }
};

/// Applies `Line` to the rows of a square that `get(row, column)` gives and then to its columns.
/// With `IsLine`, there is just one row.
template <bool IsLine, std::size_t In, std::size_t Out, auto Line, class Get, class Put>
WEFT_INLINE void transform_patch(const Get& get, const Put& put) {
  constexpr std::size_t height = IsLine ? 1 : In;
  Vec rows[height][Out];
  for (std::size_t row = 0; row < height; ++row) {
    Vec line[In];
    WEFT_UNROLL
    for (std::size_t i = 0; i < In; ++i)
      line[i] = get(static_cast<Index>(row), static_cast<Index>(i));
    Line(line, rows[row]);
  }
  if constexpr (IsLine) {
    WEFT_UNROLL
    for (std::size_t i = 0; i < Out; ++i) put(0, static_cast<Index>(i), rows[0][i]);
  } else {
    for (std::size_t column = 0; column < Out; ++column) {
      Vec line[In];
      Vec result[Out];
      WEFT_UNROLL
      for (std::size_t i = 0; i < In; ++i) line[i] = rows[i][column];
      Line(line, result);
      WEFT_UNROLL
      for (std::size_t i = 0; i < Out; ++i)
        put(static_cast<Index>(i), static_cast<Index>(column), result[i]);
    }
  }
}

// NOLINTEND(*-avoid-c-arrays)

template <Index Patch, Index Kernel, bool IsLine>
void winograd_weights(const float* from, Index from_stride, Index count, float* to,
                      Index to_stride) noexcept {
  constexpr Index side = Patch + Kernel - 1;
  for (Index i = 0; i < count; i += lanes) {
    transform_patch<IsLine, Kernel, side, WinogradLine<Patch, Kernel>::weights>(
        [&](Index y, Index x) { return load(from + (y * Kernel + x) * from_stride + i); },
        [&](Index y, Index x, Vec v) { store(to + (y * side + x) * to_stride + i, v); });
  }
}

/// It depends only on the side of the input, so kernels of several sizes may share it.
template <Index Side, bool IsLine>
void winograd_input(const float* image, const PatchArea& where, Index channels, float* to,
                    Index to_stride) noexcept {
  const PatchArea area = where;
  const auto transform = [&](const auto& is_inside) __attribute__((always_inline)) {
    for (Index next = 0; next < channels; next += lanes) {
      const Index c = std::min(next, channels - lanes);  // the last vector overlaps
      transform_patch<IsLine, Side, Side, WinogradLine<Side - 2, 3>::input>(
          [&](Index y, Index x) __attribute__((always_inline)) {
            const Index at = area.offset + c + y * area.row_stride + x * area.pixel_stride;
            return is_inside(y, x) ? load(image + at) : Vec{};
          },
          [&](Index y, Index x, Vec v)
              __attribute__((always_inline)) { store(to + (y * Side + x) * to_stride + c, v); });
    }
  };
  if (area.end_row - area.first_row == (IsLine ? 1 : Side) &&
      area.end_column - area.first_column == Side) {
    return transform([](Index, Index) { return true; });
  }
  transform([&](Index y, Index x) {
    return y >= area.first_row && y < area.end_row && x >= area.first_column && x < area.end_column;
  });
}

template <Index Patch, Index Kernel, bool IsLine>
void winograd_output(const float* from, Index from_stride, Index channels, const float* bias,
                     const float* residual, const Activation& activation, float* image,
                     const PatchArea& where) noexcept {
  constexpr Index side = Patch + Kernel - 1;
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const PatchArea area = where;
  const bool clamps = activation.kind == ActivationKind::clamp;
  const float low = clamps ? activation.alpha : -infinity;
  const float high = clamps ? activation.beta : infinity;
  for (Index c = 0; c < channels; c += lanes) {
    const Index count = std::min(lanes, channels - c);
    const Vec shift = bias != nullptr ? load_partial(bias + c, count) : Vec{};
    transform_patch<IsLine, side, Patch, WinogradLine<Patch, Kernel>::output>(
        [&](Index y, Index x) __attribute__((always_inline)) {
          return load(from + (y * side + x) * from_stride + c);
        },
        [&](Index y, Index x, Vec v) __attribute__((always_inline)) {
          if (y >= area.end_row || x >= area.end_column) return;
          const Index at = area.offset + c + y * area.row_stride + x * area.pixel_stride;
          v += shift;
          if (residual != nullptr) v += load_partial(residual + at, count);
          store_partial(image + at, clamp(v, low, high), count);
        });
  }
  for (Index y = 0; y < area.end_row && activation.kind > ActivationKind::clamp; ++y) {
    float* row = image + area.offset + y * area.row_stride;
    activate(activation, row, row, channels, area.end_column, area.pixel_stride);
  }
}

template <Index Patch, Index Kernel, bool IsLine>
inline constexpr WinogradKernels winograd_variant = {Patch,
                                                     Kernel,
                                                     IsLine,
                                                     lanes,
                                                     winograd_weights<Patch, Kernel, IsLine>,
                                                     winograd_input<Patch + Kernel - 1, IsLine>,
                                                     winograd_output<Patch, Kernel, IsLine>};

inline constexpr std::array<WinogradKernels, winograd_variants> winograd_kernels = {
    winograd_variant<2, 3, false>, winograd_variant<4, 3, false>, winograd_variant<2, 5, false>,
    winograd_variant<4, 3, true>,  winograd_variant<4, 5, true>,  winograd_variant<4, 7, true>};
