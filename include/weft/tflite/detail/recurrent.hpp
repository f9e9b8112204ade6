// The recurrent layers of TFLite. Their state is in variable tensors, which they change in place.
//
// TFLite's LSTM can clip its cell, project its output and normalize its gates, and that of ONNX
// cannot. So a cell is written as its formula. The product with the input is made for all time
// steps at once, and a Scan repeats the rest. Quantized cells are computed on the real numbers.
#pragma once

#include "weft/tflite/detail/call.hpp"

namespace weft::detail::tflite {

/// From one step's part of the input product and the state, to the next state. The first part of
/// the state is also the output.
using Cell = std::function<Wires(Wire, const Wires&)>;

struct SequenceForm {
  bool is_time_major = false;
  bool is_backwards = false;
};

/// Runs `cell` over `steps`, the input product, and returns its outputs. The inputs at `state` are
/// the variable tensors. An input of rank 2 is a single step.
inline Wire run_cell(Call& call, const Cell& cell, Wire steps, const Ints& state,
                     SequenceForm form) {
  Wires now;
  for (const Index i : state) now.push_back(call.real(i));
  const Shape& sizes = call.input(0).open_shape;
  const Index axis = form.is_time_major ? 0 : 1;
  Wire output;
  if (sizes.rank() != 3) {
    now = cell(steps, now);
    output = now.front();
  } else if (sizes[axis] == 1) {
    now = cell(selected(steps, axis, 0), now);
    output = unsqueezed(now.front(), axis);
  } else {
    GraphWriter& w = call.writer;
    const Subgraph body = w.subgraph([&] {
      Wires before;
      while (before.size() < state.size()) before.push_back(w.input());
      Wires after = cell(w.input(), before);
      after.push_back(after.front());
      return after;
    });
    const Ints direction{form.is_backwards ? 1 : 0};
    now.push_back(steps);
    now = w.add("Scan", now, std::ssize(now),
                {{"body", body},
                 {"num_scan_inputs", 1},
                 {"scan_input_axes", Ints{axis}},
                 {"scan_output_axes", Ints{axis}},
                 {"scan_input_directions", direction},
                 {"scan_output_directions", direction}});
    output = now.back();
  }
  for (std::size_t i = 0; i < state.size(); ++i) {
    const TensorEntry& tensor = call.input(state[i]);
    if (tensor.is_variable) call.translation.assign(tensor, codes_of(now[i], tensor));
  }
  return output;
}

/// Where one direction of an LSTM has its inputs.
struct LstmInputs {
  /// The first of 17: four matrices for the input and four for the state, three peepholes, four
  /// biases, and the projection with its bias. The gates are input, forget, cell and output.
  Index weights;
  Index state;       ///< The output, and after it the cell.
  Index norms = -1;  ///< The first of four, if the operator can have them.
};

inline Wire lstm_direction(Call& call, const LstmInputs& at, SequenceForm form) {
  // With no input gate of its own, a cell takes in as much as it forgets.
  const Index first_gate = call.has(at.weights) ? 0 : 1;
  const bool normalizes = at.norms >= 0 && call.has(at.norms + 1);
  const auto of_all_gates = [&](Index first) {
    Wires parts;
    for (Index gate = first_gate; gate < 4; ++gate) parts.push_back(call.real(first + gate));
    return joined(parts, 0);
  };
  const Index biases = at.weights + 11;
  const Index projection = at.weights + 15;
  Wire steps = op("MatMul", {call.real(0), transposed(of_all_gates(at.weights), {1, 0})});
  if (!normalizes) steps = steps + of_all_gates(biases);

  const auto clipped = [&](Wire x, int field) {
    const auto limit = call.options.number<float>(field);
    return limit > 0 ? clamped(x, -limit, limit) : x;
  };
  const Cell cell = [&](Wire step, const Wires& state) {
    const Wire recurrence = transposed(of_all_gates(at.weights + 4), {1, 0});
    const Wires sums =
        call.writer.add("Split", {op("MatMul", {state[0], recurrence}) + step}, 4 - first_gate,
                        {{"axis", -1}, {"num_outputs", 4 - first_gate}});
    const auto gate = [&](Index number, Wire peeped) {
      Wire sum = sums[to_size(number - first_gate)];
      const Index peephole = at.weights + 8 + std::min<Index>(number, 2);
      if (peeped && call.has(peephole)) sum = sum + peeped * call.real(peephole);
      if (!normalizes) return sum;
      return op("LayerNormalization",
                {sum, call.real(at.norms + number), call.real(biases + number)},
                {{"epsilon", 1e-8F}});
    };
    const Wire forget = op("Sigmoid", {gate(1, state[1])});
    const Wire admit =
        first_gate == 0 ? op("Sigmoid", {gate(0, state[1])}) : call.writer.real(1) - forget;
    const Wire memory = clipped(forget * state[1] + admit * call.activated(gate(2, {}), 0), 1);
    Wire output = op("Sigmoid", {gate(3, memory)}) * call.activated(memory, 0);
    if (call.has(projection)) {
      output = op("MatMul", {output, call.weights(projection, {1, 0})});
      output = clipped(call.has(projection + 1) ? output + call.real(projection + 1) : output, 2);
    }
    return Wires{output, memory};
  };
  return run_cell(call, cell, steps, {at.state, at.state + 1}, form);
}

inline void lstm(Call& call, const char* /*node*/) {
  if (call.options.choice(3) != 0) fail_unsupported("the BASIC kernel is not supported");
  call.give_real(lstm_direction(call, {1, 18, 20}, {.is_time_major = true}));
}

inline void lstm_sequence(Call& call, const char* /*node*/) {
  if (call.options.flag(5)) fail_unsupported("diagonal recurrent weights are not supported");
  call.give_real(lstm_direction(call, {1, 18, 20}, {call.options.flag(3)}));
}

inline void lstm_both_ways(Call& call, const char* /*node*/) {
  if (call.has(39)) fail_unsupported("an auxiliary input is not supported");
  const bool is_time_major = call.options.flag(4, true);
  const Wire forwards = lstm_direction(call, {1, 35}, {is_time_major, false});
  const Wire backwards = lstm_direction(call, {18, 37}, {is_time_major, true});
  if (call.options.flag(3)) return call.give_real(joined({forwards, backwards}, -1));
  call.give_real(forwards);
  call.give_real(backwards, Layout::file, 1);
}

/// The inputs are x, its weights, those of the state, the bias and the state.
template <bool is_sequence>
void simple_rnn(Call& call, const char* /*node*/) {
  const Cell cell = [&](Wire step, const Wires& state) {
    const Wire sum = op("MatMul", {state[0], call.weights(2, {1, 0})}) + step;
    return Wires{call.activated(sum, is_sequence ? 1 : 0)};
  };
  const Wire steps = op("MatMul", {call.real(0), call.weights(1, {1, 0})}) + call.real(3);
  call.give_real(run_cell(call, cell, steps, {4}, {is_sequence && call.options.flag(0)}));
}

/// Each filter weighs the features, and then the last few such sums. `rank` filters make an output.
inline void filter_by_low_rank(Call& call, const char* /*node*/) {
  const Shape& filters = call.shape(2, 2);  // [filters, steps remembered]
  const Wire newest = unsqueezed(op("MatMul", {call.real(0), call.weights(1, {1, 0})}), 2);
  const Wire past = reshaped(call.real(4), {0, filters[0], filters[1]});
  const Wire memory = joined({sliced(past, 2, 1, filters[1]), newest}, 2);
  call.translation.assign(call.input(4), codes_of(reshaped(memory, {0, -1}), call.input(4)));

  const Index terms = checked_product(call.options.integer(0), filters[1]);
  const Wire sums = reduced("ReduceSum", reshaped(memory * call.real(2), {0, -1, terms}), 2, false);
  call.give_real(call.activated(call.has(3) ? sums + call.real(3) : sums, 1));
}

inline constexpr Rule recurrent_rules[] = {
    {"BIDIRECTIONAL_SEQUENCE_LSTM", lstm_both_ways, 69, "", "No auxiliary input."},
    {"LSTM", lstm, 14, "", "Not the BASIC kernel."},
    {"RNN", simple_rnn<false>, 7},
    {"SVDF", filter_by_low_rank, 6},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", lstm_sequence, 71, "", "No diagonal recurrent weights."},
    {"UNIDIRECTIONAL_SEQUENCE_RNN", simple_rnn<true>, 31},
};

}  // namespace weft::detail::tflite
