// The body of winograd.hpp. Each two-dimensional transform is a one-dimensional one,
// `WinogradLine`, applied first to the rows and then to the columns. Those come from evaluating
// polynomials at m + 2 points, and interpolating their product.

// NOLINTBEGIN(*-avoid-c-arrays): std::array makes these unrolled loops slow to compile.

template <Index Patch, Index Kernel = 3>
struct WinogradLine;

/// Interpolates at 0, 1, -1 and infinity.
template <>
struct WinogradLine<2> {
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

/// Interpolates at 0, a, -a, b, -b and infinity. With fused multiply-adds any a and b cost the
/// same, and these have smaller rounding errors than the usual 1 and 2.
template <>
struct WinogradLine<4> {
  static constexpr float a = 0.625F;
  static constexpr float b = 1.5F;
  static constexpr float aa = a * a;
  static constexpr float bb = b * b;

  WEFT_INLINE static Vec plus(Vec x, float factor, Vec y) { return fma(broadcast(factor), y, x); }

  WEFT_INLINE static void weights(const Vec (&g)[3], Vec (&u)[6]) {
    u[0] = g[0] * (1 / (aa * bb));
    u[1] = plus(plus(g[0], aa, g[2]), a, g[1]) * (1 / (2 * aa * (aa - bb)));
    u[2] = plus(plus(g[0], aa, g[2]), -a, g[1]) * (1 / (2 * aa * (aa - bb)));
    u[3] = plus(plus(g[0], bb, g[2]), b, g[1]) * (1 / (2 * bb * (bb - aa)));
    u[4] = plus(plus(g[0], bb, g[2]), -b, g[1]) * (1 / (2 * bb * (bb - aa)));
    u[5] = g[2];
  }

  WEFT_INLINE static void input(const Vec (&d)[6], Vec (&v)[6]) {
    const Vec even_a = plus(d[4], -bb, d[2]);
    const Vec odd_a = plus(d[3], -bb, d[1]);
    const Vec even_b = plus(d[4], -aa, d[2]);
    const Vec odd_b = plus(d[3], -aa, d[1]);
    v[0] = plus(even_a, -aa, plus(d[2], -bb, d[0]));
    v[1] = plus(even_a, a, odd_a);
    v[2] = plus(even_a, -a, odd_a);
    v[3] = plus(even_b, b, odd_b);
    v[4] = plus(even_b, -b, odd_b);
    v[5] = plus(plus(d[5], -bb, d[3]), -aa, odd_a);
  }

  WEFT_INLINE static void output(const Vec (&m)[6], Vec (&y)[4]) {
    const Vec sum_a = m[1] + m[2];
    const Vec sum_b = m[3] + m[4];
    const Vec odd_a = (m[1] - m[2]) * a;
    const Vec difference_b = m[3] - m[4];
    y[0] = m[0] + sum_a + sum_b;
    y[1] = plus(odd_a, b, difference_b);
    y[2] = plus(sum_a * aa, bb, sum_b);
    y[3] = plus(plus(m[5], aa, odd_a), b * bb, difference_b);
  }
};

/// The same six points, and so the same transform of the input.
template <>
struct WinogradLine<2, 5> : WinogradLine<4> {
  WEFT_INLINE static void weights(const Vec (&g)[5], Vec (&u)[6]) {
    u[0] = g[0] * (1 / (aa * bb));
    WEFT_UNROLL
    for (int i = 1; i < 5; ++i) {
      const float point = (i < 3 ? a : b) * (i % 2 == 1 ? 1.0F : -1.0F);
      const Vec value =
          plus(g[0], point, plus(g[1], point, plus(g[2], point, plus(g[3], point, g[4]))));
      u[i] = value * (i < 3 ? 1 / (2 * aa * (aa - bb)) : 1 / (2 * bb * (bb - aa)));
    }
    u[5] = g[4];
  }

  WEFT_INLINE static void output(const Vec (&m)[6], Vec (&y)[2]) {
    y[0] = m[0] + (m[1] + m[2]) + (m[3] + m[4]);
    y[1] = plus(plus(m[5], a, m[1] - m[2]), b, m[3] - m[4]);
  }
};

/// Applies `Line` to the rows of a square that `get(row, column)` gives and then to its columns.
template <std::size_t In, std::size_t Out, auto Line, class Get, class Put>
WEFT_INLINE void transform_square(const Get& get, const Put& put) {
  Vec rows[In][Out];
  for (std::size_t row = 0; row < In; ++row) {
    Vec line[In];
    WEFT_UNROLL
    for (std::size_t i = 0; i < In; ++i)
      line[i] = get(static_cast<Index>(row), static_cast<Index>(i));
    Line(line, rows[row]);
  }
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

// NOLINTEND(*-avoid-c-arrays)

template <Index Patch, Index Kernel>
void winograd_weights(const float* from, Index from_stride, Index count, float* to,
                      Index to_stride) noexcept {
  constexpr Index side = Patch + Kernel - 1;
  for (Index i = 0; i < count; i += lanes) {
    transform_square<Kernel, side, WinogradLine<Patch, Kernel>::weights>(
        [&](Index y, Index x) { return load(from + (y * Kernel + x) * from_stride + i); },
        [&](Index y, Index x, Vec v) { store(to + (y * side + x) * to_stride + i, v); });
  }
}

template <Index Patch>
void winograd_input(const float* image, const PatchArea& where, Index channels, float* to,
                    Index to_stride) noexcept {
  constexpr Index side = Patch + 2;
  const PatchArea area = where;
  const auto transform = [&](const auto& is_inside) __attribute__((always_inline)) {
    for (Index next = 0; next < channels; next += lanes) {
      const Index c = std::min(next, channels - lanes);  // the last vector overlaps
      transform_square<side, side, WinogradLine<Patch>::input>(
          [&](Index y, Index x) __attribute__((always_inline)) {
            const Index at = area.offset + c + y * area.row_stride + x * area.pixel_stride;
            return is_inside(y, x) ? load(image + at) : Vec{};
          },
          [&](Index y, Index x, Vec v)
              __attribute__((always_inline)) { store(to + (y * side + x) * to_stride + c, v); });
    }
  };
  if (area.end_row - area.first_row == side && area.end_column - area.first_column == side) {
    return transform([](Index, Index) { return true; });
  }
  transform([&](Index y, Index x) {
    return y >= area.first_row && y < area.end_row && x >= area.first_column && x < area.end_column;
  });
}

template <Index Patch, Index Kernel>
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
    transform_square<side, Patch, WinogradLine<Patch, Kernel>::output>(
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

inline constexpr std::array<WinogradKernels, 3> winograd_kernels = {
    {{2, 3, lanes, winograd_weights<2, 3>, winograd_input<2>, winograd_output<2, 3>},
     {4, 3, lanes, winograd_weights<4, 3>, winograd_input<4>, winograd_output<4, 3>},
     {2, 5, lanes, winograd_weights<2, 5>, winograd_input<4>, winograd_output<2, 5>}}};
