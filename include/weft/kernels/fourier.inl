// The body of fourier.hpp. `V` is Vec for float32. For float64 it is double, a vector of one lane.

namespace fourier {

// NOLINTBEGIN(*-avoid-c-arrays): std::array makes these unrolled loops slow to compile.

template <class V>
struct Complex {
  V re;
  V im;
};

template <class V>
WEFT_INLINE Complex<V> operator+(const Complex<V>& a, const Complex<V>& b) {
  return {a.re + b.re, a.im + b.im};
}

template <class V>
WEFT_INLINE Complex<V> operator-(const Complex<V>& a, const Complex<V>& b) {
  return {a.re - b.re, a.im - b.im};
}

template <class V, class T>
WEFT_INLINE Complex<V> operator*(const Complex<V>& a, T factor) {
  return {a.re * factor, a.im * factor};
}

/// `a` times the complex number at `root`.
template <class V, class T>
WEFT_INLINE Complex<V> rotated(const Complex<V>& a, const T* root) {
  return {a.re * root[0] - a.im * root[1], a.im * root[0] + a.re * root[1]};
}

/// Sets `ahead` to a + i b, and `behind` to a - i b.
template <class V>
WEFT_INLINE void spread(const Complex<V>& a, const Complex<V>& b, Complex<V>& ahead,
                        Complex<V>& behind) {
  ahead = {a.re - b.im, a.im + b.re};
  behind = {a.re + b.im, a.im - b.re};
}

/// Transforms an odd number of points. Bins k and `radix - k` share their products, since their
/// roots are conjugates. Root k of the radix is at `roots + k * step`.
template <Index Most, class V, class T>
WEFT_INLINE void odd_butterfly(Complex<V>* x, Index radix, const T* roots, Index step) {
  Complex<V> sums[to_size(Most / 2)];
  Complex<V> differences[to_size(Most / 2)];
  const Complex<V> first = x[0];
  const Index half = radix / 2;
  WEFT_PRAGMA(GCC unroll 2)
  for (Index j = 0; j < half; ++j) {
    sums[j] = x[j + 1] + x[radix - 1 - j];
    differences[j] = x[j + 1] - x[radix - 1 - j];
    x[0] = x[0] + sums[j];
  }
  WEFT_PRAGMA(GCC unroll 2)
  for (Index k = 1; k <= half; ++k) {
    Complex<V> even = first + sums[0] * roots[k * step];
    Complex<V> odd = differences[0] * roots[k * step + 1];
    Index power = k;
    for (Index j = 1; j < half; ++j) {
      power += power + k < radix ? k : k - radix;
      even = even + sums[j] * roots[power * step];
      odd = odd + differences[j] * roots[power * step + 1];
    }
    spread(even, odd, x[k], x[radix - k]);
  }
}

template <Index Most, class V, class T>
WEFT_INLINE void butterfly(Complex<V>* x, Index radix, const T* roots, Index step) {
  if constexpr (Most == 2) {
    const Complex<V> difference = x[0] - x[1];
    x[0] = x[0] + x[1];
    x[1] = difference;
  } else if constexpr (Most == 4) {
    const Complex<V> even = x[0] + x[2];
    const Complex<V> odd = x[1] + x[3];
    spread(x[0] - x[2], x[1] - x[3], x[3], x[1]);
    x[0] = even + odd;
    x[2] = even - odd;
  } else {
    odd_butterfly<Most>(x, radix, roots, step);
  }
}

/// Splits each block of `span` points. `Most` is the radix, unless it is `largest_radix`, which
/// stands for any odd one.
template <Index Most, class V, class T>
[[gnu::noinline]] void pass(const FourierCall<T>& call, Index span, Index any_radix) noexcept {
  const Index radix = Most == largest_radix ? any_radix : Most;
  const Index part = span / radix;
  const T* const roots = call.roots;
  const Index radix_step = 2 * call.shape.length / radix;
  const Index span_step = 2 * call.shape.length / span;
  V* const end = static_cast<V*>(call.buffer) + 2 * call.shape.points();
  for (V* block = static_cast<V*>(call.buffer); block != end; block += 2 * span) {
    for (Index j = 0; j < part; ++j) {
      V* const at = block + 2 * j;
      Complex<V> x[to_size(Most)];
      x[0] = {at[0], at[1]};
      WEFT_PRAGMA(GCC unroll 4)
      for (Index q = 1; q < radix; ++q) x[q] = {at[2 * q * part], at[2 * q * part + 1]};
      butterfly<Most>(x, radix, roots, radix_step);
      at[0] = x[0].re;
      at[1] = x[0].im;
      WEFT_PRAGMA(GCC unroll 4)
      for (Index q = 1; q < radix; ++q) {
        const Complex<V> y = j == 0 ? x[q] : rotated(x[q], roots + q * j * span_step);
        at[2 * q * part] = y.re;
        at[2 * q * part + 1] = y.im;
      }
    }
  }
}

// NOLINTEND(*-avoid-c-arrays)

/// Fills `to` with the first `values` of each line.
inline void read_lines(const FourierCall<float>& call, Index values, Vec* to) noexcept {
  for (Index first = 0; first < values; first += lanes) {
    const Index count = std::min(lanes, values - first);
    std::array<Vec, lanes> rows;
    WEFT_UNROLL
    for (Index i = 0; i < lanes; ++i) {
      const float* const from = call.lines[to_size(std::min(i, call.count - 1))] + first;
      rows[to_size(i)] = count == lanes ? load(from) : load_partial(from, count);
    }
    transpose(rows);
    WEFT_UNROLL
    for (Index i = 0; i < lanes; ++i) {
      if (i < count) to[first + i] = rows[to_size(i)];
    }
  }
}

inline void read_lines(const FourierCall<double>& call, Index values, double* to) noexcept {
  std::copy_n(call.lines[0], values, to);
}

/// Writes `count` values, from `first` on, to each line of the output.
inline void write_lines(const FourierCall<float>& call, const Vec* from, Index first,
                        Index count) noexcept {
  std::array<Vec, lanes> rows;
  WEFT_UNROLL
  for (Index i = 0; i < lanes; ++i) rows[to_size(i)] = from[i];
  transpose(rows);
  float* const out = call.out + first;
  const Index stride = 2 * call.shape.kept;
  const Index lines = call.count;
  WEFT_UNROLL
  for (Index i = 0; i < lanes; ++i) {
    if (i < lines) store_partial(out + i * stride, rows[to_size(i)], count);
  }
}

inline void write_lines(const FourierCall<double>& call, const double* from, Index first,
                        Index count) noexcept {
  std::copy_n(from, count, call.out + first);
}

template <class V, class T>
void fill_buffer(const FourierCall<T>& call) noexcept {
  const FourierShape& shape = call.shape;
  V* const buffer = static_cast<V*>(call.buffer);
  Index values = shape.given * shape.parts;
  read_lines(call, values, buffer);
  if (const T* const window = call.window) {
    const Index shift = shape.parts - 1;
    for (Index i = 0; i < values; ++i) buffer[i] *= window[i >> shift];
  }
  for (Index i = 1; shape.is_inverse && shape.parts == 2 && i < values; i += 2)
    buffer[i] = -buffer[i];
  if (shape.parts == 1 && !shape.is_packed()) {
    for (Index i = values - 1; i >= 0; --i) {
      buffer[2 * i] = buffer[i];
      buffer[2 * i + 1] = V{};
    }
    values *= 2;
  }
  for (const Index end = 2 * shape.points(); values < end; ++values) buffer[values] = V{};
}

template <class V, class T>
void write_bins(const FourierCall<T>& call) noexcept {
  const FourierShape& shape = call.shape;
  const V* const buffer = static_cast<const V*>(call.buffer);
  const bool is_packed = shape.is_packed();
  const Index points = shape.points();
  const T scale = is_packed ? call.scale / 2 : call.scale;
  std::array<V, lanes> values{};
  for (Index first = 0; first < shape.kept; first += lanes / 2) {
    const Index count = std::min(lanes / 2, shape.kept - first);
    for (Index i = 0; i < count; ++i) {
      const Index k = first + i;
      const Index own = k < points ? k : k - points;
      const V* const z = buffer + 2 * call.places[own];
      Complex<V> bin{z[0], z[1]};
      if (is_packed) {
        // The even elements of the line were its real parts, and the odd ones its imaginary parts.
        const V* const mirror = buffer + 2 * call.places[own == 0 ? 0 : points - own];
        const Complex<V> even{z[0] + mirror[0], z[1] - mirror[1]};
        const Complex<V> odd{z[1] + mirror[1], mirror[0] - z[0]};
        bin = even + rotated(odd, call.roots + 2 * k);
      }
      values[to_size(2 * i)] = bin.re * scale;
      values[to_size(2 * i + 1)] = bin.im * (shape.is_inverse ? -scale : scale);
    }
    write_lines(call, values.data(), 2 * first, 2 * count);
  }
}

template <class T>
struct VectorOf {
  using Type = T;
};

template <>
struct VectorOf<float> {
  using Type = Vec;
};

template <class T>
void transform(const FourierCall<T>& call) noexcept {
  using V = typename VectorOf<T>::Type;
  fill_buffer<V>(call);
  Index span = call.shape.points();
  for (const Index radix : call.shape.radices) {
    switch (radix) {
      case 2: pass<2, V>(call, span, radix); break;
      case 3: pass<3, V>(call, span, radix); break;
      case 4: pass<4, V>(call, span, radix); break;
      case 5: pass<5, V>(call, span, radix); break;
      default: pass<largest_radix, V>(call, span, radix);
    }
    span /= radix;
  }
  write_bins<V>(call);
}

}  // namespace fourier
