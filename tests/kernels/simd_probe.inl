// Runs each vector operation on plain arrays, for simd_test.cpp.

inline void apply(Operation operation, const float* from, float* to, Index count) {
  const auto function = [&](Vec x) {
    switch (operation) {
      case Operation::exp: return exp(x);
      case Operation::exp_nonpositive: return exp_nonpositive(x);
      case Operation::expm1: return expm1(x);
      case Operation::sigmoid: return sigmoid(x);
      case Operation::tanh: return tanh(x);
      case Operation::erf: return erf(x);
      case Operation::sqrt: return sqrt(x);
      case Operation::round: return round(x);
      case Operation::floor: return floor(x);
      case Operation::ceil: break;
    }
    return ceil(x);
  };
  for (; count > lanes; count -= lanes, from += lanes, to += lanes) store(to, function(load(from)));
  store_partial(to, function(load_partial(from, count)), count);
}

inline std::array<float, 3> sum_min_max(const float* from, Index count, float fill) {
  const Vec x = load_partial(from, count, fill);
  return {reduce_sum(x), reduce_min(x), reduce_max(x)};
}

inline void transpose_square(float* square) {
  std::array<Vec, lanes> rows;
  for (Index i = 0; i < lanes; ++i) rows[to_size(i)] = load(square + i * lanes);
  transpose(rows);
  for (Index i = 0; i < lanes; ++i) store(square + i * lanes, rows[to_size(i)]);
}

inline constexpr SimdProbe simd_probe = {lanes, apply, sum_min_max, transpose_square, activate};
