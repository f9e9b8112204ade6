// The body of blend.hpp.

inline void blend_rows(float* to, const float* from, const Index* offsets, const float* weights,
                       Index taps, Index count) noexcept {
  Index i = 0;
  if (taps == 2) {  // Linear interpolation, the usual case, keeps its weights in registers.
    const Vec first = broadcast(weights[0]);
    const Vec second = broadcast(weights[1]);
    const float* a = from + offsets[0];
    const float* b = from + offsets[1];
    for (; i + lanes <= count; i += lanes)
      store(to + i, fma(load(b + i), second, load(a + i) * first));
  }
  const auto sum_of_taps = [&](const auto& get) __attribute__((always_inline)) {
    Vec sum = get(from + offsets[0] + i) * weights[0];
    for (Index tap = 1; tap < taps; ++tap)
      sum = fma(get(from + offsets[tap] + i), broadcast(weights[tap]), sum);
    return sum;
  };
  for (; i + lanes <= count; i += lanes)
    store(to + i, sum_of_taps([&](const float* x) { return load(x); }));
  if (i == count) return;
  store_partial(to + i, sum_of_taps([&](const float* x) { return load_partial(x, count - i); }),
                count - i);
}
