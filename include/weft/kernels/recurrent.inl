// The body of recurrent.hpp.

/// The four common functions run on vectors, and the others one lane at a time.
[[gnu::noinline]] inline Vec apply_any_gate(const GateFunction& function, Vec x) {
  using Kind = GateFunction::Kind;
  const Vec clipped = clamp(x, -function.clip, function.clip);
  switch (function.kind) {
    case Kind::sigmoid: return sigmoid(clipped);
    case Kind::tanh: return tanh(clipped);
    case Kind::relu: return max(Vec{}, clipped);
    case Kind::hard_sigmoid: return hard_sigmoid(clipped, function.alpha, function.beta);
    default: break;
  }
  std::array<float, lanes> values{};
  store(values.data(), x);
  for (float& value : values) value = function(value);
  return load(values.data());
}

/// With `IsUsual`, the functions are the default ones and nothing is clipped.
template <CellKind Kind, bool IsUsual>
struct Cell {
  static constexpr std::size_t gates = to_size(gates_of(Kind));
  using Gates = std::array<Vec, gates>;

  static void run(const CellCall& call) noexcept {
    for (Index row = 0; row < call.rows; ++row) {
      for (Index unit = 0; unit < call.units; unit += lanes) {
        const Index count = std::min(lanes, call.units - unit);
        const Gates x = by_gate(call.projected[row] + unit, call.width);
        const Gates s = state_share(call, row, unit);
        Vec result;
        if constexpr (Kind == CellKind::rnn) {
          result = cell_function(call.functions[0], x[0] + s[0]);
        } else if constexpr (Kind == CellKind::lstm) {
          Vec memory = load_partial(call.previous_memory[row] + unit, count);
          result = lstm(call, unit, x, s, memory);
          store_partial(call.next_memory[row] + unit, memory, count);
        } else {
          const Vec previous = load_partial(call.previous[row] + unit, count);
          if constexpr (Kind == CellKind::gru) {
            const Vec reset = gate(call.functions[0], x[1] + s[1]);
            const Vec update = gate(call.functions[0], x[0] + s[0]);
            const Vec candidate = cell_function(call.functions[1], fma(reset, s[2], x[2]));
            result = fma(1.0F - update, candidate, update * previous);
          } else if constexpr (Kind == CellKind::gru_gates) {
            store_partial(call.next_memory[row] + unit, gate(call.functions[0], x[0] + s[0]),
                          count);
            result = gate(call.functions[0], x[1] + s[1]) * previous;
          } else {
            const Vec update = load_partial(call.next_memory[row] + unit, count);
            result = fma(1.0F - update, cell_function(call.functions[1], x[0] + s[0]),
                         update * previous);
          }
        }
        store_partial(call.next[row] + unit, result, count);
      }
    }
  }

  /// `gate` is for the functions whose default is the sigmoid, and `cell_function` for those of
  /// tanh.
  WEFT_INLINE static Vec gate(const GateFunction& function, Vec x) {
    return IsUsual ? sigmoid(x) : apply_any_gate(function, x);
  }

  WEFT_INLINE static Vec cell_function(const GateFunction& function, Vec x) {
    return IsUsual ? tanh(x) : apply_any_gate(function, x);
  }

  WEFT_INLINE static Gates by_gate(const float* from, Index width) {
    Gates values;
    WEFT_UNROLL
    for (std::size_t g = 0; g < gates; ++g) values[g] = load(from + static_cast<Index>(g) * width);
    return values;
  }

  WEFT_INLINE static Gates state_share(const CellCall& call, Index row, Index unit) {
    Gates sums = by_gate(call.bias + unit, call.width);
    // A product that is given goes through the same loop, as a single term with the factor 1.
    const bool is_given = call.product.data != nullptr;
    for (Index k = 0; k < (is_given ? 1 : call.units); ++k) {
      const Gates terms =
          by_gate((is_given ? call.product[row] : call.weights[k]) + unit, call.width);
      const Vec factor = broadcast(is_given ? 1 : call.factor[row][k]);
      WEFT_UNROLL
      for (std::size_t g = 0; g < gates; ++g) sums[g] = fma(terms[g], factor, sums[g]);
    }
    return sums;
  }

  WEFT_INLINE static Vec lstm(const CellCall& call, Index unit, const Gates& x, const Gates& s,
                              Vec& memory) {
    const auto gate_number = [&](std::size_t g) __attribute__((always_inline)) {
      Vec sum = x[g] + s[g];
      if (call.peepholes != nullptr) {
        sum = fma(load(call.peepholes + static_cast<Index>(g) * call.width + unit), memory, sum);
      }
      return gate(call.functions[0], sum);
    };
    const Vec input = gate_number(0);
    const Vec forget = call.couples_forget ? 1.0F - input : gate_number(2);
    memory = fma(forget, memory, input * cell_function(call.functions[1], x[3] + s[3]));
    return gate_number(1) * cell_function(call.functions[2], memory);
  }
};

/// Only LSTM and the one-cell GRU are compiled for the usual case, because the other cells are
/// rare.
template <bool IsUsual>
inline constexpr std::array<CellKernel, 5> cells_by_kind = {
    Cell<CellKind::rnn, false>::run, Cell<CellKind::lstm, IsUsual>::run,
    Cell<CellKind::gru, IsUsual>::run, Cell<CellKind::gru_gates, false>::run,
    Cell<CellKind::gru_update, false>::run};

/// Entry 0 is for any gate functions, and entry 1 for the default ones without a clip.
inline constexpr std::array<CellKernels, 2> cell_kernels = {
    {{lanes, cells_by_kind<false>}, {lanes, cells_by_kind<true>}}};
