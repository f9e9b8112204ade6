// The vector half of the trial in core_speed.hpp.

/// Eight independent chains of multiply-adds, about as many as a microkernel keeps in flight.
[[gnu::noinline]] inline float run_vector_trial(float seed, Index flops) noexcept {
  constexpr Index chains = 8;
  const Vec factor = broadcast(seed);
  Vec sums[chains];
  WEFT_UNROLL
  for (Index i = 0; i < chains; ++i) sums[i] = factor + static_cast<float>(i);
  for (; flops > 0; flops -= 2 * chains * lanes) {
    WEFT_UNROLL
    for (Vec& sum : sums) sum = fma(sum, factor, factor);
  }
  Vec total{};
  WEFT_UNROLL
  for (const Vec& sum : sums) total += sum;
  return reduce_sum(total);
}
