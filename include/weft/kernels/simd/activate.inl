// Applies an Activation to vectors, and to rows of floats in memory.

WEFT_INLINE Vec hard_sigmoid(Vec x, float slope, float offset) {
  return clamp(fma(x, broadcast(slope), broadcast(offset)), 0, 1);
}

WEFT_INLINE Vec gelu(Vec x) {
  const Vec half = x * 0.5F;
  return fma(half, erf(x * 0.707106781F), half);
}

/// Uses that (1 + tanh(y)) / 2 equals sigmoid(2 y), which is cheaper.
WEFT_INLINE Vec gelu_tanh(Vec x) {
  return x / one_plus_exp(x * polynomial(x * x, -1.59576912F, -0.0713548163F));
}

/// Calls `use(function)` with the activation as a function from Vec to Vec, so that a loop inside
/// `use` has no branch on the kind. It compiles `use` once per kind: keep that small.
template <class Use>
WEFT_INLINE void with_activation(const Activation& activation, const Use& use) {
  const float alpha = activation.alpha;
  const float beta = activation.beta;
  switch (activation.kind) {
    case ActivationKind::none: return use([&](Vec x) { return x; });
    case ActivationKind::clamp: return use([&](Vec x) { return clamp(x, alpha, beta); });
    case ActivationKind::leaky_relu:
      return use([&](Vec x) { return select(x < 0.0F, x * alpha, x); });
    case ActivationKind::elu:
      return use([&](Vec x) { return select(x < 0.0F, expm1(x) * alpha, x); });
    case ActivationKind::sigmoid: return use([&](Vec x) { return sigmoid(x); });
    case ActivationKind::tanh: return use([&](Vec x) { return tanh(x); });
    case ActivationKind::silu: return use([&](Vec x) { return x / one_plus_exp(-x); });
    case ActivationKind::hard_sigmoid:
      return use([&](Vec x) { return hard_sigmoid(x, alpha, beta); });
    case ActivationKind::hard_swish:
      return use([&](Vec x) { return x * hard_sigmoid(x, alpha, beta); });
    case ActivationKind::gelu: return use([&](Vec x) { return gelu(x); });
    case ActivationKind::gelu_tanh: return use([&](Vec x) { return gelu_tanh(x); });
  }
}

/// `activate`, for a `count` that is a multiple of `lanes`.
[[gnu::noinline]] inline void activate_vectors(const Activation& activation, const float* from,
                                               float* to, Index count, Index rows,
                                               Index stride) noexcept {
  with_activation(activation, [&](const auto& function) __attribute__((always_inline)) {
    for (; rows > 0; --rows, from += stride, to += stride) {
      for (Index i = 0; i < count; i += lanes) store(to + i, function(load(from + i)));
    }
  });
}

/// Applies `activation` to `rows` rows of `count` floats, `stride` apart both in `from` and in
/// `to`, which may be the same. A kernel clamps in its registers, and leaves the other kinds to
/// this function while its results are still in the cache.
[[gnu::noinline]] inline void activate(const Activation& activation, const float* from, float* to,
                                       Index count, Index rows = 1, Index stride = 0) noexcept {
  if (stride == count) count *= std::exchange(rows, 1);
  const Index whole = count / lanes * lanes;
  if (whole > 0) activate_vectors(activation, from, to, whole, rows, stride);
  // The ends of the rows are copied into whole vectors, a batch of rows at a time. A second loop
  // with partial loads would compile every activation twice.
  constexpr Index batch = 8;
  for (Index first = 0; whole < count && first < rows; first += batch) {
    const Index taken = rows - first < batch ? rows - first : batch;
    std::array<float, batch * lanes> ends;
    const Index at = first * stride + whole;
    for (Index r = 0; r < taken; ++r)
      store(ends.data() + r * lanes, load_partial(from + at + r * stride, count - whole));
    activate_vectors(activation, ends.data(), ends.data(), taken * lanes, 1, 0);
    for (Index r = 0; r < taken; ++r)
      store_partial(to + at + r * stride, load(ends.data() + r * lanes), count - whole);
  }
}
