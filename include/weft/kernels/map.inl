// The body of kernels/map.hpp.

namespace mapping {

WEFT_INLINE IntVec is_number(Vec x) { return abs(x) <= std::numeric_limits<float>::infinity(); }

WEFT_INLINE Vec add(Vec a, Vec b) { return a + b; }
WEFT_INLINE Vec subtract(Vec a, Vec b) { return a - b; }
WEFT_INLINE Vec multiply(Vec a, Vec b) { return a * b; }
WEFT_INLINE Vec divide(Vec a, Vec b) { return a / b; }
WEFT_INLINE Vec minimum(Vec a, Vec b) { return select(is_number(a), min(a, b), a); }
WEFT_INLINE Vec maximum(Vec a, Vec b) { return select(is_number(a), max(a, b), a); }
WEFT_INLINE Vec prelu(Vec x, Vec slope) { return select(x < 0.0F, x * slope, x); }
WEFT_INLINE Vec penalty(Vec a, Vec b) {
  const Vec infinity = broadcast(std::numeric_limits<float>::infinity());
  return select(is_number(a) & (a != b), infinity, Vec{});
}
WEFT_INLINE Vec same(Vec x) { return x; }
WEFT_INLINE Vec negate(Vec x) { return -x; }

/// Splits x into 2^n m, with m between sqrt(1/2) and sqrt(2), and sums the series of
/// log(m) = 2 atanh((m - 1) / (m + 1)). A subnormal x is scaled up first.
inline Vec logarithm(Vec x) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  constexpr std::int32_t root_of_half = 0x3f3504f3;
  const IntVec is_tiny = x < std::numeric_limits<float>::min();
  const IntVec bits = as_int(abs(select(is_tiny, x * 0x1p23F, x))) - root_of_half;
  const Vec n = to_float((bits >> 23) - (is_tiny & 23));
  const Vec m = as_float((bits & 0x7fffff) + root_of_half);
  const Vec s = (m - 1.0F) / (m + 1.0F);
  const Vec tail = s * s * s * polynomial(s * s, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9);
  const Vec result = fma(n, broadcast(0.693147181F), s + s + tail);
  const Vec outside =
      select(x == 0.0F, broadcast(-infinity), broadcast(std::numeric_limits<float>::quiet_NaN()));
  return select(x > 0.0F, select(x < infinity, result, x), outside);
}

/// log(1 + x), corrected for what the sum with 1 rounds away.
inline Vec log1p(Vec x) {
  const Vec sum = x + 1.0F;
  const IntVec is_ordinary = (sum > 0.0F) & (sum < std::numeric_limits<float>::infinity());
  const Vec correction = select(is_ordinary, (x - (sum - 1.0F)) / sum, Vec{});
  return select(sum == 1.0F, x, logarithm(sum) + correction);
}

/// Unlike `expm1`, it overflows to infinity and keeps the sign of a zero.
inline Vec whole_expm1(Vec x) { return select(x > 87.0F, exp(x), copysign(expm1(x), x)); }

inline Vec softplus(Vec x) { return max(Vec{}, x) + log1p(exp_nonpositive(-abs(x))); }

/// sin(x + quarters pi / 2), by Taylor's series about the nearest multiple of pi / 2.
inline Vec shifted_sine(Vec x, std::int32_t quarters) {
  // pi / 2 is subtracted in three parts. Below this angle, the products of n with the first two are
  // exact. Larger angles are rare, and go to the C library one lane at a time.
  constexpr float largest_angle = 8192;
  const IntVec is_near = abs(x) < largest_angle;
  const Vec n = round(select(is_near, x, Vec{}) * 0.636619772F);
  const Vec r = ((x - n * 0x1.92p0F) - n * 0x1.fb4p-12F) - n * 7.54978995e-8F;
  const Vec square = r * r;
  const Vec odd = r * polynomial(square, 1.0F, -1.0F / 6, 1.0F / 120, -1.0F / 5040, 1.0F / 362880);
  const Vec even =
      polynomial(square, 1.0F, -0.5F, 1.0F / 24, -1.0F / 720, 1.0F / 40320, -1.0F / 3628800);
  const IntVec quadrant = to_int(n) + quarters;
  Vec y = select((quadrant & 1) == 0, odd, even);
  y = select((quadrant & 2) == 0, y, -y);
  if (reduce_sum(to_float(~is_near)) == 0) return y;
  for (Index lane = 0; lane < lanes; ++lane) {
    if (is_near[lane] == 0) y[lane] = quarters == 0 ? std::sin(x[lane]) : std::cos(x[lane]);
  }
  return y;
}

WEFT_INLINE Vec sine(Vec x) { return shifted_sine(x, 0); }
WEFT_INLINE Vec cosine(Vec x) { return shifted_sine(x, 1); }

/// Reads a source whose column stride is 1.
struct Contiguous {
  const float* row;
  WEFT_INLINE Vec whole(Index column) const { return load(row + column); }
  WEFT_INLINE Vec part(Index column, Index count) const {
    return load_partial(row + column, count);
  }
  WEFT_INLINE static Contiguous at(const float* first) { return {first}; }
};

/// Reads a source whose column stride is 0.
struct Repeated {
  Vec value;
  WEFT_INLINE Vec whole(Index /*column*/) const { return value; }
  WEFT_INLINE Vec part(Index /*column*/, Index /*count*/) const { return value; }
  WEFT_INLINE static Repeated at(const float* first) { return {broadcast(*first)}; }
};

/// The loop of all the kernels. `A` and `B` say how to read each source.
template <Vec (*function)(Vec, Vec), class A, class B>
WEFT_INLINE void map_rows(const MapCall& call, const MapSource first, const MapSource second) {
  const Index columns = call.columns;
  const Index rest = columns & (lanes - 1);
  const Index whole = columns - rest;
  auto* out = static_cast<float*>(call.out);
  const float* const end = out + call.rows * columns;
  for (Index row = 0; out != end; ++row, out += columns) {
    const A a = A::at(first.row<float>(row));
    const B b = B::at(second.row<float>(row));
    for (Index i = 0; i < whole; i += lanes) store(out + i, function(a.whole(i), b.whole(i)));
    if (rest == 0) continue;
    // A whole store is cheaper than a partial one. It runs over into the next rows, which are
    // written afterwards, so only the end of the block needs the partial one.
    const Vec last = function(a.part(whole, rest), b.part(whole, rest));
    if (end - out >= whole + lanes) {
      store(out + whole, last);
    } else {
      store_partial(out + whole, last, rest);
    }
  }
}

/// A function that commutes takes a repeated source second, which saves compiling one of the loops.
template <Vec (*function)(Vec, Vec), bool commutes = false>
const char* binary(const MapCall& call) noexcept {
  const bool swaps = commutes && call.in[0].column_stride == 0;
  const MapSource& a = call.in[swaps ? 1 : 0];
  const MapSource& b = call.in[swaps ? 0 : 1];
  if (b.column_stride == 0) {
    map_rows<function, Contiguous, Repeated>(call, a, b);
  } else if (commutes || a.column_stride != 0) {
    map_rows<function, Contiguous, Contiguous>(call, a, b);
  } else {
    map_rows<function, Repeated, Contiguous>(call, a, b);
  }
  return nullptr;
}

template <Vec (*function)(Vec)>
WEFT_INLINE Vec of_first(Vec x, Vec /*unused*/) {
  return function(x);
}

template <Vec (*function)(Vec), class Source = Contiguous>
const char* unary(const MapCall& call) noexcept {
  map_rows<of_first<function>, Source, Source>(call, call.in[0], call.in[0]);
  return nullptr;
}

template <std::size_t... lane>
WEFT_INLINE Vec even_lanes(Vec low, Vec high, std::index_sequence<lane...> /*lanes*/) {
  return __builtin_shufflevector(low, high, (2 * lane)...);
}

inline void gather_row(const float* in, Index stride, float* out, Index count) {
  Index i = 0;
  // A stride of 2 takes the even lanes of two loads. Those also read the odd element after the last
  // that is wanted, so the final elements are left to the scalar loop.
  for (; stride == 2 && i + lanes < count; i += lanes) {
    store(out + i, even_lanes(load(in + 2 * i), load(in + 2 * i + lanes),
                              std::make_index_sequence<to_size(lanes)>()));
  }
  for (; i < count; ++i) out[i] = in[i * stride];
}

/// For rows of 2 or 3 elements, such as coordinates or colours, where a loop costs more than the
/// copy.
template <Index columns>
WEFT_INLINE void gather_narrow(const MapSource source, float* out, Index rows) {
  for (Index row = 0; row < rows; ++row, out += columns) {
    WEFT_UNROLL
    for (Index i = 0; i < columns; ++i) out[i] = source.row<float>(row)[i * source.column_stride];
  }
}

inline const char* gather(const MapCall& call) noexcept {
  const MapSource source = call.in[0];
  auto* out = static_cast<float*>(call.out);
  if (call.columns == 2) {
    gather_narrow<2>(source, out, call.rows);
  } else if (call.columns == 3) {
    gather_narrow<3>(source, out, call.rows);
  } else if (source.column_stride == 1) {
    unary<same>(call);
  } else if (source.column_stride == 0) {
    unary<same, Repeated>(call);
  } else {
    for (Index row = 0; row < call.rows; ++row) {
      gather_row(source.row<float>(row), source.column_stride, out + row * call.columns,
                 call.columns);
    }
  }
  return nullptr;
}

/// `activate` needs the same stride on both sides, so several rows are first copied to the output.
inline const char* activate_block(const MapCall& call) noexcept {
  auto* out = static_cast<float*>(call.out);
  if (call.rows > 1) unary<same>(call);
  activate(call.activation, call.rows > 1 ? out : call.in[0].row<float>(0), out,
           call.rows * call.columns);
  return nullptr;
}

inline constexpr MapKernels kernels = {
    .gather = gather,
    .add = binary<add, true>,
    .subtract = binary<subtract>,
    .multiply = binary<multiply, true>,
    .divide = binary<divide>,
    .minimum = binary<minimum, true>,
    .maximum = binary<maximum, true>,
    .prelu = binary<prelu>,
    .penalty = binary<penalty>,
    .activate = activate_block,
    .negate = unary<negate>,
    .abs = unary<abs>,
    .floor = unary<floor>,
    .ceil = unary<ceil>,
    .round = unary<round>,
    .sqrt = unary<sqrt>,
    .exp = unary<exp>,
    .expm1 = unary<whole_expm1>,
    .log = unary<logarithm>,
    .log1p = unary<log1p>,
    .erf = unary<erf>,
    .softplus = unary<softplus>,
    .sin = unary<sine>,
    .cos = unary<cosine>,
};

}  // namespace mapping
