// The body of kernels/reduce.hpp.

namespace reducing {

/// A *fold* describes one reduction. `take` adds elements to a partial result, `join` combines two
/// partial results, and `total` combines the lanes of one. `neutral` changes no result.
struct Sum {
  static constexpr float neutral = 0;
  WEFT_INLINE static Vec take(Vec partial, Vec x) { return partial + x; }
  WEFT_INLINE static Vec join(Vec a, Vec b) { return a + b; }
  WEFT_INLINE static float total(Vec v) { return reduce_sum(v); }
};

struct SumAbs : Sum {
  WEFT_INLINE static Vec take(Vec partial, Vec x) { return partial + abs(x); }
};

struct SumSquare : Sum {
  WEFT_INLINE static Vec take(Vec partial, Vec x) { return fma(x, x, partial); }
};

template <bool greatest>
struct Extreme {
  static constexpr float neutral = (greatest ? -1 : 1) * std::numeric_limits<float>::infinity();
  WEFT_INLINE static Vec take(Vec partial, Vec x) {
    return greatest ? mapping::maximum(x, partial) : mapping::minimum(x, partial);
  }
  WEFT_INLINE static Vec join(Vec a, Vec b) { return take(a, b); }
  WEFT_INLINE static float total(Vec v) {
    // `reduce_max` may ignore a NaN, but a sum does not.
    const float nan_or_zero = reduce_sum(select(mapping::is_number(v), Vec{}, v));
    return (greatest ? reduce_max(v) : reduce_min(v)) - nan_or_zero;
  }
};

/// Four independent partial results, so that no operation waits for the one before it.
template <class Fold>
struct Partials {
  Vec a, b, c, d;

  WEFT_INLINE static Partials neutral() {
    const Vec v = broadcast(Fold::neutral);
    return {v, v, v, v};
  }
  WEFT_INLINE void take(const float* x) {
    a = Fold::take(a, load(x));
    b = Fold::take(b, load(x + lanes));
    c = Fold::take(c, load(x + 2 * lanes));
    d = Fold::take(d, load(x + 3 * lanes));
  }
  WEFT_INLINE Vec joined() const { return Fold::join(Fold::join(a, b), Fold::join(c, d)); }
};

template <class Fold>
WEFT_INLINE float along(const float* x, Index length) {
  Vec partial = broadcast(Fold::neutral);
  Index i = 0;
  if (length >= 4 * lanes) {
    auto partials = Partials<Fold>::neutral();
    for (; i + 4 * lanes <= length; i += 4 * lanes) partials.take(x + i);
    partial = partials.joined();
  }
  for (; i + lanes <= length; i += lanes) partial = Fold::take(partial, load(x + i));
  if (i < length) partial = Fold::take(partial, load_partial(x + i, length - i, Fold::neutral));
  return Fold::total(partial);
}

template <class Fold>
WEFT_INLINE void across(const ReduceCall call) {
  const auto* in = static_cast<const float*>(call.in);
  auto* out = static_cast<float*>(call.out);
  const Index stride = call.element_stride;
  Index line = 0;
  for (; line + 4 * lanes <= call.count; line += 4 * lanes) {
    auto partials = Partials<Fold>::neutral();
    for (Index i = 0; i < call.length; ++i) partials.take(in + line + i * stride);
    store(out + line, partials.a / call.divisor);
    store(out + line + lanes, partials.b / call.divisor);
    store(out + line + 2 * lanes, partials.c / call.divisor);
    store(out + line + 3 * lanes, partials.d / call.divisor);
  }
  // With fewer than four vectors of lines left, the partial results take turns along the lines.
  for (; line < call.count; line += lanes) {
    const Index width = std::min(lanes, call.count - line);
    const float* x = in + line;
    auto partials = Partials<Fold>::neutral();
    Index i = 0;
    for (; i + 4 <= call.length; i += 4) {
      partials.a = Fold::take(partials.a, load_partial(x + i * stride, width));
      partials.b = Fold::take(partials.b, load_partial(x + (i + 1) * stride, width));
      partials.c = Fold::take(partials.c, load_partial(x + (i + 2) * stride, width));
      partials.d = Fold::take(partials.d, load_partial(x + (i + 3) * stride, width));
    }
    Vec partial = partials.joined();
    for (; i < call.length; ++i) partial = Fold::take(partial, load_partial(x + i * stride, width));
    store_partial(out + line, partial / call.divisor, width);
  }
}

template <class Fold>
void reduce_lines(const ReduceCall& call) noexcept {
  if (call.element_stride != 1) return across<Fold>(call);
  for (Index line = 0; line < call.count; ++line) {
    const float* x = static_cast<const float*>(call.in) + line * call.line_stride;
    static_cast<float*>(call.out)[line] = along<Fold>(x, call.length) / call.divisor;
  }
}

inline constexpr ReduceKernels kernels = {
    .sum = reduce_lines<Sum>,
    .sum_abs = reduce_lines<SumAbs>,
    .sum_square = reduce_lines<SumSquare>,
    .max = reduce_lines<Extreme<true>>,
    .min = reduce_lines<Extreme<false>>,
};

}  // namespace reducing
