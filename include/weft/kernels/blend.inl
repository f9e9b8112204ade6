// A weighted sum of rows.

inline void blend_rows(float* to, const float* from, const Index* offsets, const float* weights,
                       Index taps, Index count) noexcept {
  Index i = 0;
  if (taps == 2) {
    const Vec first = broadcast(weights[0]);
    const Vec second = broadcast(weights[1]);
    const float* a = from + offsets[0];
    const float* b = from + offsets[1];
    for (; i + lanes <= count; i += lanes)
      store(to + i, fma(load(b + i), second, load(a + i) * first));
  }
  for (; i + lanes <= count; i += lanes) {
    Vec sum = load(from + offsets[0] + i) * weights[0];
    for (Index tap = 1; tap < taps; ++tap) {
      sum = fma(load(from + offsets[tap] + i), broadcast(weights[tap]), sum);
    }
    store(to + i, sum);
  }
  if (i == count) return;
  Vec sum = load_partial(from + offsets[0] + i, count - i) * weights[0];
  for (Index tap = 1; tap < taps; ++tap) {
    sum = fma(load_partial(from + offsets[tap] + i, count - i), broadcast(weights[tap]), sum);
  }
  store_partial(to + i, sum, count - i);
}
