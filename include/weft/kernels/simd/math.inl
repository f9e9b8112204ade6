// Transcendental functions of vectors. Each turns NaN into NaN.
//
// All but `erf` are built on one range reduction, `split_exp`, which leaves a small argument for a
// short polynomial. Errors are bounds in units of the last place (ulp) of the result, for normal
// results, and tests/kernels/simd_test.cpp checks them. The coefficients are minimax fits of the
// relative error.

/// The last bit of a float of this size has the value 1. Adding it to a small number therefore
/// rounds that number to an integer, ties to even, and leaves the integer in the low bits.
inline constexpr float rounding_shifter = 0x1.8p23F;

/// With x = n ln(2) + r, for an integer n and |r| <= ln(2) / 2, exp(x) is 2^n (1 + expm1(r)).
struct ExpParts {
  IntVec n;
  Vec expm1_of_r;
};

/// For |x| < 170.
WEFT_INLINE ExpParts split_exp(Vec x) {
  const Vec shifter = broadcast(rounding_shifter);
  const Vec shifted = fma(x, broadcast(1.44269504F), shifter);
  const Vec n = shifted - shifter;
  // ln(2) is subtracted in two parts. The first has so few bits that its product with n is exact.
  const Vec r = fma(n, broadcast(-1.42860682e-6F), fma(n, broadcast(-0x1.62e4p-1F), x));
  const Vec tail =
      polynomial(r, 0.499999982F, 0.166665435F, 0.0416672005F, 0.00836653847F, 0.00138825124F);
  return {as_int(shifted) - as_int(shifter), fma(tail, r * r, r)};
}

/// 2^n for n from -126 to 127. One below that gives 0, and one above infinity.
WEFT_INLINE Vec power_of_two(IntVec n) { return as_float((n + 127) << 23); }

/// Within 2 ulp. Overflows to infinity and underflows gradually to 0.
WEFT_INLINE Vec exp(Vec x) {
  const ExpParts parts = split_exp(clamp(x, -104.5F, 89.0F));
  // 2^n is applied as two factors, because n may lie outside the range of a float's exponent.
  const IntVec half = parts.n >> 1;
  const Vec scale = power_of_two(half);
  return fma(parts.expm1_of_r, scale, scale) * power_of_two(parts.n - half);
}

/// exp(x) for x <= 0, as softmax needs it. Within 2 ulp, and 0 below -87.7.
WEFT_INLINE Vec exp_nonpositive(Vec x) {
  const ExpParts parts = split_exp(max(broadcast(-88.0F), x));
  const Vec scale = power_of_two(parts.n);
  return fma(parts.expm1_of_r, scale, scale);
}

/// exp(min(x, 88)) - 1, within 3 ulp.
WEFT_INLINE Vec expm1(Vec x) {
  const ExpParts parts = split_exp(clamp(x, -20.0F, 88.0F));
  const Vec scale = power_of_two(parts.n);
  return fma(parts.expm1_of_r, scale, scale - 1.0F);
}

/// 1 + exp(x), and infinity from 88.4 up.
WEFT_INLINE Vec one_plus_exp(Vec x) {
  const ExpParts parts = split_exp(clamp(x, -20.0F, 89.0F));
  return fma(parts.expm1_of_r + 1.0F, power_of_two(parts.n), broadcast(1));
}

/// Within 4 ulp.
WEFT_INLINE Vec sigmoid(Vec x) { return 1.0F / one_plus_exp(-x); }

/// Within 4 ulp.
WEFT_INLINE Vec tanh(Vec x) {
  const ExpParts parts = split_exp(min(broadcast(20), abs(x + x)));
  const Vec scale = power_of_two(parts.n);
  const Vec grown = fma(parts.expm1_of_r, scale, scale - 1.0F);
  return copysign(grown / (grown + 2.0F), x);
}

/// Within 8 ulp, never beyond -1 and 1, and exactly those from |x| = 3.92 on.
WEFT_INLINE Vec erf(Vec x) {
  const Vec size = abs(x);
  const Vec square = x * x;
  const Vec above = polynomial(square, 1.12837915F, 0.190400165F, 0.0527479133F, 0.00376535418F,
                               0.000284878066F, 2.05015129e-6F);
  const Vec below = polynomial(square, 1.0F, 0.502070496F, 0.114106528F, 0.0149686884F,
                               0.00116247419F, 3.80921363e-5F);
  const Vec one = broadcast(1);
  return copysign(select(size >= 3.92F, one, min(one, size * above / below)), x);
}
