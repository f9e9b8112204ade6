// Enough independent chains of multiply-adds to fill the pipelines.

inline double peak_loop(float factor, float* sink) {
  constexpr Index rounds = 100'000;
  std::array<Vec, vector_registers == 32 ? 24 : 12> chains{};
  float start = 0;
  WEFT_UNROLL
  for (Vec& chain : chains) chain = broadcast(start += factor);
  for (Index round = 0; round < rounds; ++round) {
    WEFT_UNROLL
    for (Vec& chain : chains) chain = fma(chain, broadcast(factor), broadcast(factor));
  }
  WEFT_UNROLL
  for (const Vec chain : chains) *sink += reduce_sum(chain);
  return 2.0 * rounds * lanes * static_cast<double>(chains.size());
}
