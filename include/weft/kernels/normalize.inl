// The body of kernels/normalize.hpp.

namespace normalizing {

/// A cheaper maximum than `reducing::Extreme`. It may ignore a NaN, which reaches the result
/// through the sum of the softmax anyway.
struct Peak {
  static constexpr float neutral = -std::numeric_limits<float>::infinity();
  WEFT_INLINE static Vec take(Vec partial, Vec x) { return max(partial, x); }
  WEFT_INLINE static Vec join(Vec a, Vec b) { return max(a, b); }
  WEFT_INLINE static float total(Vec v) { return reduce_max(v); }
};

/// Each pass over a line ends in a reduction of the lanes, and the next pass has to wait for it.
/// This many lines go through each pass together, so that those waits overlap.
inline constexpr Index batch = 4;

/// Prefetches the same position of the next batch while this one computes. If no whole batch
/// follows, the distance is 0, which keeps the addresses inside the arrays without a branch in the
/// loop.
struct Lookahead {
  Index distance;

  WEFT_INLINE static Lookahead of(Index lines_left, Index length) {
    return {lines_left >= 2 * batch ? batch * length : 0};
  }
  WEFT_INLINE void fetch(const float* x, const float* y) const {
    __builtin_prefetch(x + distance);
    __builtin_prefetch(y + distance);
  }
};

/// The sum of the powers that LogSoftmax takes the logarithm of. The peak's power is exactly 1, and
/// added to it, the others would be rounded away if they are small. So those of 1 are kept apart.
struct PowerSum {
  Vec ones{};
  Vec others{};

  WEFT_INLINE void add(Vec shifted) {
    const IntVec is_peak = shifted == 0.0F;
    ones += select(is_peak, broadcast(1), Vec{});
    others += select(is_peak, Vec{}, exp_nonpositive(shifted));
  }

  [[nodiscard]] WEFT_INLINE Vec logarithm() const { return mapping::log1p(others + (ones - 1.0F)); }
};

[[gnu::noinline]] inline void log_softmax_along(const SoftmaxCall call) {
  const Index rest = call.length & (lanes - 1);
  const Index whole = call.length - rest;
  for (Index line = 0; line < call.count; ++line) {
    const float* x = call.in + line * call.length;
    float* y = call.out + line * call.length;
    const Vec peak = broadcast(reducing::along<Peak>(x, call.length));
    const Vec tail = load_partial(x + whole, rest, Peak::neutral) - peak;
    PowerSum sum;
    sum.add(tail);
    for (Index i = 0; i < whole; i += lanes) sum.add(load(x + i) - peak);
    const Vec shift =
        PowerSum{broadcast(reduce_sum(sum.ones)), broadcast(reduce_sum(sum.others))}.logarithm();
    for (Index i = 0; i < whole; i += lanes) store(y + i, load(x + i) - peak - shift);
    store_partial(y + whole, tail - shift, rest);
  }
}

inline void softmax_along(const SoftmaxCall call) {
  if (call.logarithmic) return log_softmax_along(call);
  const Index length = call.length;
  const Index rest = length & (lanes - 1);
  const Index whole = length - rest;
  for (Index first = 0; first < call.count; first += batch) {
    const Index count = std::min(batch, call.count - first);
    const auto next = Lookahead::of(call.count - first, length);
    float peaks[batch];
    float sums[batch];
    Vec tails[batch];
    for (Index line = 0; line < count; ++line) {
      peaks[line] = reducing::along<Peak>(call.in + (first + line) * length, length);
    }
    for (Index line = 0; line < count; ++line) {
      const float* x = call.in + (first + line) * length;
      float* y = call.out + (first + line) * length;
      const Vec peak = broadcast(peaks[line]);
      Vec sum{};
      // The partial vector at the end stays in `tails` until it is scaled, and is stored only once.
      if (rest > 0) sum = exp_nonpositive(load_partial(x + whole, rest, Peak::neutral) - peak);
      tails[line] = sum;
      for (Index i = 0; i < whole; i += lanes) {
        next.fetch(x + i, y + i);
        const Vec power = exp_nonpositive(load(x + i) - peak);
        store(y + i, power);
        sum += power;
      }
      sums[line] = reduce_sum(sum);
    }
    for (Index line = 0; line < count; ++line) {
      float* y = call.out + (first + line) * length;
      const Vec factor = broadcast(1 / sums[line]);
      for (Index i = 0; i < whole; i += lanes) store(y + i, load(y + i) * factor);
      store_partial(y + whole, tails[line] * factor, rest);
    }
  }
}

/// Does `width` adjacent lines, one in each lane. It is inlined so that a `width` of `lanes`
/// compiles to plain loads and stores.
WEFT_INLINE void softmax_strip(const SoftmaxCall& call, Index line, Index width) {
  const float* x = call.in + line;
  float* y = call.out + line;
  const Index stride = call.stride;
  const Index end = call.length * stride;
  const auto get = [&](const float* from) {
    return width == lanes ? load(from) : load_partial(from, width);
  };
  Vec peak = get(x);
  for (Index i = stride; i < end; i += stride) peak = max(peak, get(x + i));
  if (call.logarithmic) {
    PowerSum sum;
    for (Index i = 0; i < end; i += stride) sum.add(get(x + i) - peak);
    const Vec shift = sum.logarithm();
    for (Index i = 0; i < end; i += stride) store_partial(y + i, get(x + i) - peak - shift, width);
    return;
  }
  Vec sum{};
  for (Index i = 0; i < end; i += stride) {
    const Vec power = exp_nonpositive(get(x + i) - peak);
    store_partial(y + i, power, width);
    sum += power;
  }
  const Vec factor = 1.0F / sum;
  for (Index i = 0; i < end; i += stride) store_partial(y + i, get(y + i) * factor, width);
}

[[gnu::noinline]] inline void softmax_across(const SoftmaxCall call) {
  Index line = 0;
  for (; line + lanes <= call.count; line += lanes) softmax_strip(call, line, lanes);
  if (line < call.count) softmax_strip(call, line, call.count - line);
}

/// Going along a line of up to this length would leave most lanes empty, and reduce the lanes twice
/// for very few elements.
inline constexpr Index longest_short_line = 6;

/// Transposes groups of short lines on the stack, goes across them, and transposes them back.
inline void softmax_short(const SoftmaxCall call) {
  constexpr Index side = 64;
  float before[longest_short_line * side];
  float after[longest_short_line * side];
  for (Index first = 0; first < call.count; first += side) {
    const Index count = std::min(side, call.count - first);
    const float* x = call.in + first * call.length;
    float* y = call.out + first * call.length;
    for (Index i = 0; i < call.length; ++i) {
      mapping::gather_row(x + i, call.length, before + i * side, count);
    }
    softmax_across({before, after, count, call.length, side, call.logarithmic});
    for (Index i = 0; i < call.length; ++i) {
      for (Index line = 0; line < count; ++line) y[line * call.length + i] = after[i * side + line];
    }
  }
}

inline void softmax_lines(const SoftmaxCall& call) noexcept {
  if (call.stride != 1) return softmax_across(call);
  if (call.length <= longest_short_line) return softmax_short(call);
  softmax_along(call);
}

/// The sum of (x - mean)^2. That takes a second pass, but the one-pass formula E[x^2] - mean^2
/// loses all its digits where the mean is large beside the spread.
WEFT_INLINE float squared_deviation(const float* x, Index length, float mean) {
  Vec even{};
  Vec odd{};
  Index i = 0;
  for (; i + 2 * lanes <= length; i += 2 * lanes) {
    even = reducing::SumSquare::take(even, load(x + i) - mean);
    odd = reducing::SumSquare::take(odd, load(x + i + lanes) - mean);
  }
  for (; i < length; i += lanes) {
    const Vec last = load_partial(x + i, std::min(lanes, length - i), mean);
    even = reducing::SumSquare::take(even, last - mean);
  }
  return reduce_sum(even + odd);
}

inline void standardize_lines(const StandardizeCall& given) noexcept {
  const StandardizeCall call = given;
  const Index length = call.length;
  const Index rest = length & (lanes - 1);
  const Index whole = length - rest;
  const auto size = static_cast<float>(length);
  for (Index first = 0; first < call.count; first += batch) {
    const Index count = std::min(batch, call.count - first);
    const float* const lines = call.in + first * length;
    const auto next = Lookahead::of(call.count - first, length);
    float means[batch] = {};
    Vec factors[batch];
    for (Index line = 0; call.centered && line < count; ++line) {
      means[line] = reducing::along<reducing::Sum>(lines + line * length, length) / size;
    }
    for (Index line = 0; line < count; ++line) {
      const float variance = squared_deviation(lines + line * length, length, means[line]) / size;
      factors[line] = 1.0F / sqrt(broadcast(variance + call.epsilon));
    }
    for (Index line = 0; line < count; ++line) {
      const float* x = lines + line * length;
      float* y = call.out + (first + line) * length;
      const Vec mean = broadcast(means[line]);
      if (call.per_line) {
        const Vec scale = factors[line] * call.scale[first + line];
        const Vec bias = broadcast(call.bias[first + line]);
        for (Index i = 0; i < whole; i += lanes) store(y + i, fma(load(x + i) - mean, scale, bias));
        store_partial(y + whole, fma(load_partial(x + whole, rest) - mean, scale, bias), rest);
        continue;
      }
      const Vec factor = factors[line];
      for (Index i = 0; i < whole; i += lanes) {
        next.fetch(x + i, y + i);
        store(y + i, fma((load(x + i) - mean) * factor, load(call.scale + i), load(call.bias + i)));
      }
      if (rest == 0) continue;
      const Vec last =
          fma((load_partial(x + whole, rest) - mean) * factor,
              load_partial(call.scale + whole, rest), load_partial(call.bias + whole, rest));
      store_partial(y + whole, last, rest);
    }
  }
}

inline constexpr NormalizeKernels kernels = {.softmax = softmax_lines,
                                             .standardize = standardize_lines};

}  // namespace normalizing
