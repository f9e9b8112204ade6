// The cells of RNN, LSTM and GRU on every instruction set, against the equations of ONNX.
#include "weft/kernels/recurrent.hpp"

#include "kernels/sweep.hpp"
#include "support/catch.hpp"

namespace weft::detail {
namespace {

using test::CheckedOutput;
using test::GuardedFloats;
using test::span_of;
using test::varied;
using Functions = std::array<GateFunction, 3>;

double gate_reference(const GateFunction& function, double unclipped) {
  using enum GateFunction::Kind;
  const double x = std::clamp<double>(unclipped, -function.clip, function.clip);
  const double alpha = function.alpha;
  const double beta = function.beta;
  switch (function.kind) {
    case sigmoid: return 1 / (1 + std::exp(-x));
    case tanh: return std::tanh(x);
    case relu: return std::max(x, 0.0);
    case affine: return alpha * x + beta;
    case leaky_relu: return x < 0 ? alpha * x : x;
    case thresholded_relu: return x > alpha ? x : 0;
    case scaled_tanh: return alpha * std::tanh(beta * x);
    case hard_sigmoid: return std::clamp(alpha * x + beta, 0.0, 1.0);
    case elu: return x < 0 ? alpha * (std::exp(x) - 1) : x;
    case softsign: return x / (1 + std::abs(x));
    case softplus: break;
  }
  return std::log(1 + std::exp(x));
}

/// The next state of one unit, and its next memory.
std::pair<double, double> cell_reference(CellKind kind, const CellCall& call, Index row,
                                         Index unit) {
  const auto input = [&](Index gate) {
    return double{call.projected[row][gate * call.width + unit]};
  };
  const auto state = [&](Index gate) {
    const Index at = gate * call.width + unit;
    double sum = call.bias[at];
    if (call.product.data != nullptr) return sum + call.product[row][at];
    for (Index k = 0; k < call.units; ++k) sum += double{call.factor[row][k]} * call.weights[k][at];
    return sum;
  };
  const auto gate = [&](Index function, Index number, double memory = 0) {
    const double peephole =
        call.peepholes != nullptr ? call.peepholes[number * call.width + unit] : 0;
    return gate_reference(call.functions[function],
                          input(number) + state(number) + peephole * memory);
  };
  const double h = call.previous[row][unit];
  const double kept = call.next_memory[row][unit];
  switch (kind) {
    case CellKind::rnn: return {gate(0, 0), kept};
    case CellKind::gru_gates: return {gate(0, 1) * h, gate(0, 0)};
    case CellKind::gru_update: return {(1 - kept) * gate(1, 0) + kept * h, kept};
    case CellKind::gru: {
      const double candidate = gate_reference(call.functions[1], input(2) + gate(0, 1) * state(2));
      return {(1 - gate(0, 0)) * candidate + gate(0, 0) * h, kept};
    }
    case CellKind::lstm: break;
  }
  const double c = call.previous_memory[row][unit];
  const double forget = call.couples_forget ? 1 - gate(0, 0, c) : gate(0, 2, c);
  const double next = forget * c + gate(0, 0, c) * gate(1, 3);
  return {gate(0, 1, next) * gate_reference(call.functions[2], next), next};
}

/// `variant` has one bit each for a given product, for peepholes, and for a coupled forget gate.
void check_cell(const CellKernels& kernels, CellKind kind, const Functions& functions, Index units,
                int variant) {
  constexpr Index rows = 2;
  const Index width = round_up(units, kernels.lanes);
  const Index all = gates_of(kind) * width;
  const Index stride = units + 1;
  const GuardedFloats projected = varied(span_of(rows, all + 1, all), 0, 1);
  const GuardedFloats product = varied(span_of(rows, all + 2, all), 1, 1);
  const GuardedFloats weights = varied(span_of(units, all + 3, all), 2, 0.25);
  const GuardedFloats bias = varied(all, 3, 1);
  const GuardedFloats peepholes = varied(all, 4, 1);
  const GuardedFloats factor = varied(span_of(rows, stride, units), 5, 1);
  const GuardedFloats previous = varied(factor.size(), 6, 1);
  const GuardedFloats previous_memory = varied(factor.size(), 7, 1);
  CheckedOutput next(factor.size());
  CheckedOutput memory(factor.size());
  const CellCall call{.rows = rows,
                      .units = units,
                      .width = width,
                      .projected = {projected.data(), all + 1},
                      .bias = bias.data(),
                      .product = {(variant & 1) != 0 ? product.data() : nullptr, all + 2},
                      .factor = {factor.data(), stride},
                      .weights = {weights.data(), all + 3},
                      .previous = {previous.data(), stride},
                      .next = {next.data(), stride},
                      .previous_memory = {previous_memory.data(), stride},
                      .next_memory = {memory.data(), stride},
                      .peepholes = (variant & 2) != 0 ? peepholes.data() : nullptr,
                      .functions = functions.data(),
                      .couples_forget = (variant & 4) != 0};
  for (Index i = 0; i < rows * units; ++i) {
    const Index at = i / units * stride + i % units;
    memory.data()[at] = static_cast<float>(i % 7) / 8;  // The update gate, for `gru_update`.
    const auto [state, kept] = cell_reference(kind, call, i / units, i % units);
    next.expect(at, state);
    memory.expect(at, kept);
  }
  kernels.by_kind[static_cast<std::size_t>(kind)](call);
  CHECK(next.first_wrong(1e-5) == -1);
  CHECK(memory.first_wrong(1e-5) == -1);
}

TEST_CASE("recurrent cells follow their equations at every remainder") {
  using enum GateFunction::Kind;
  using enum CellKind;
  constexpr Functions usual = {{{sigmoid}, {tanh}, {tanh}}};
  constexpr Functions unusual = {{{hard_sigmoid, 0.2F, 0.5F}, {softsign}, {tanh, 0, 0, 0.5F}}};
  for (const Isa isa : available_isas()) {
    const auto& [for_any, for_usual] = WEFT_FOR_ISA(isa, cell_kernels);
    for (const CellKind kind : {rnn, lstm, gru, gru_gates, gru_update}) {
      for (const Index units : test::around_vectors) {
        for (int variant = 0; variant < (kind == lstm ? 8 : 2); ++variant) {
          CAPTURE(to_string(isa), kind, units, variant);
          check_cell(for_usual, kind, usual, units, variant);
          check_cell(for_any, kind, unusual, units, variant);
        }
      }
    }
  }
}

TEST_CASE("a recurrent cell applies each gate function, clipped or not") {
  for (const Isa isa : available_isas()) {
    for (int number = 0; number <= static_cast<int>(GateFunction::Kind::softplus); ++number) {
      for (const float clip : {0.75F, std::numeric_limits<float>::infinity()}) {
        CAPTURE(to_string(isa), number, clip);
        const GateFunction function{static_cast<GateFunction::Kind>(number), 0.3F, 0.6F, clip};
        check_cell(WEFT_FOR_ISA(isa, cell_kernels)[0], CellKind::rnn, {function}, 19, 1);
      }
    }
  }
}

}  // namespace
}  // namespace weft::detail
