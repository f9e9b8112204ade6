// Applies an Activation to vectors.

WEFT_INLINE Vec hard_sigmoid(Vec x, float slope, float offset) {
  return clamp(fma(x, broadcast(slope), broadcast(offset)), 0, 1);
}

WEFT_INLINE Vec gelu(Vec x) {
  const Vec half = x * 0.5F;
  return fma(half, erf(x * 0.707106781F), half);
}

/// (1 + tanh(y)) / 2 is sigmoid(2 y).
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

/// Applies `activation` to `rows` rows of `count` floats, `stride` apart both in `from` and in
/// `to`, which may be the same. A kernel clamps in its registers, and leaves the other kinds to
/// this function while its results are still in the cache.
[[gnu::noinline]] inline void activate(const Activation& activation, const float* from, float* to,
                                       Index count, Index rows = 1, Index stride = 0) noexcept {
  with_activation(activation, [&](const auto& function) {
    const Index whole = count / lanes * lanes;
    const Index rest = count - whole;
    const Index end = rows;
    const Index step = stride;
    const float* x = from;
    float* y = to;
    for (Index row = 0; row < end; ++row, x += step, y += step) {
      for (Index i = 0; i < whole; i += lanes) store(y + i, function(load(x + i)));
      if (rest > 0) store_partial(y + whole, function(load_partial(x + whole, rest)), rest);
    }
  });
}
