// RNN, LSTM and GRU: one product for the inputs of all time steps, and then the recurrence.
//
// DynamicQuantizeLSTM has 8-bit weights, and quantizes the other operand of each product. Here its
// weights are dequantized, and those operands are rounded to the values that their bytes would
// stand for. That gives its results on the float32 kernels.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "weft/lowering/elementwise/binary.hpp"
#include "weft/lowering/quantized/element_steps.hpp"
#include "weft/lowering/recurrent/recurrence.hpp"

namespace weft::detail {

class RecurrentOp {
 public:
  RecurrentOp(Setup& setup, CellKind cell, bool is_quantized = false) : settings_(setup, cell) {
    settings_.is_quantized = is_quantized;
    std::vector<Operand> constants(inputs_with_codings);
    const auto positions = {w, r, b, p, w_scale, w_scale + 1, r_scale, r_scale + 1};
    for (const Index position : positions) {
      constants[to_size(position)] = setup.constant(position);
      if (setup.has_input(position) && !constants[to_size(position)]) return;
    }
    weights_ = prepare(setup.planner(), Operands(std::move(constants)));
    for (const Index position : positions) setup.release_input(position);
  }

  Lowered plan(Planner& planner, const Operands& in) const {
    const RecurrentWeights weights = weights_ ? *weights_ : prepare(planner, in);
    const Index features = weights.input.shape[0];
    require(in[0].type() == weights.type && in[0].rank() == 3 && in[0].shape()[2] == features,
            "X must be ", weights.type, " with 3 axes and ", features, " features, but it is ",
            in[0]);
    const Operand x = batch_second(settings_.is_quantized ? rounded_to_bytes(planner, in[0])
                                                          : cast(planner, in[0], DataType::f32));
    const Index time = x.shape()[0];
    const Shape state_shape{settings_.directions, x.shape()[1], weights.units};
    const bool is_lstm = settings_.kind == CellKind::lstm;

    RecurrenceOperands all;
    all.lengths = lengths(planner, in[sequence_lens], x.shape());
    all.first_state = initial(planner, in[initial_h], "initial_h", state_shape, weights.type);
    if (is_lstm)
      all.first_memory = initial(planner, in[initial_c], "initial_c", state_shape, weights.type);
    // Exporters usually concatenate the directions next. That is a mere view if the directions lie
    // beside the units in memory. Time and batch keep the order that they have in X.
    const Shape order = x.order()[0] == 1 ? Shape{2, 0, 1, 3} : Shape{0, 2, 1, 3};
    all.states = planner.allocate(DataType::f32,
                                  {time, state_shape[0], state_shape[1], state_shape[2]}, order);
    std::vector<Operand> outputs = {all.states, all.first_state, all.first_memory};
    if (all.states.elements() > 0) {
      all.projected = matrix_product(planner, x, weights.input, {.bias = weights.input_bias});
      if (is_lstm || settings_.phases() == 2)
        all.memory = planner.allocate(DataType::f32, state_shape);
      if (settings_.phases() == 2) all.reset = planner.allocate(DataType::f32, state_shape);
      Recurrence::add_step(planner, settings_, weights, all);
      if (all.lengths) outputs[0] = zeroed_past_lengths(planner, all.states, all.lengths);
      outputs[1] = last_states(all.states);
      outputs[2] = all.memory;
    }
    outputs.resize(is_lstm ? 3 : 2);
    for (Operand& output : outputs) {
      if (settings_.is_batch_first)
        output = output.rank() == 4 ? output.transposed({2, 0, 1, 3}) : batch_second(output);
      output = cast(planner, output, weights.type);
    }
    return outputs;
  }

 private:
  // The positions of the inputs after X.
  static constexpr Index w = 1;
  static constexpr Index r = 2;
  static constexpr Index b = 3;
  static constexpr Index sequence_lens = 4;
  static constexpr Index initial_h = 5;
  static constexpr Index initial_c = 6;
  static constexpr Index p = 7;
  static constexpr Index w_scale = 8;  // Each scale is followed by its zero point.
  static constexpr Index r_scale = 10;
  static constexpr std::size_t inputs_with_codings = 12;

  [[nodiscard]] RecurrentWeights prepare(Planner& planner, const Operands& in) const {
    if (!settings_.is_quantized) return {planner, settings_, in[w], in[r], in[b], in[p]};
    const Operand input = dequantized_weights(planner, {in[w], in[w_scale], in[w_scale + 1]});
    const Operand state = dequantized_weights(planner, {in[r], in[r_scale], in[r_scale + 1]});
    return {planner, settings_, input, state, in[b], in[p]};
  }

  /// From bytes of the form [directions, depth, gates] to the floats of an ordinary LSTM.
  static Operand dequantized_weights(Planner& planner, const Quantized& given) {
    require(given.scale && given.zero, "the scales and zero points of W and R cannot be left out");
    given.check_bytes("each of W and R");
    const Shape& shape = given.values.shape();
    const Shape& each = given.scale.shape();
    require(shape.rank() == 3 && given.zero.shape() == each &&
                (each == Shape{shape[0]} || each == Shape{shape[0], shape[2]}),
            "weights ", shape, " do not fit the scale ", each, " and the zero point ",
            given.zero.shape());
    const auto real = [&](Operand x) {
      while (x.rank() < 3) x = x.unsqueezed(1);
      return cast(Term(planner, x), DataType::f32);
    };
    return ((real(given.values) - real(given.zero)) * real(given.scale))
        .operand()
        .transposed({0, 2, 1});
  }

  static Operand rounded_to_bytes(Planner& planner, const Operand& x) {
    return reals_of(planner, quantize_dynamically(planner, x));
  }

  /// Goes between the node's layout and the one that is used here, either way.
  [[nodiscard]] Operand batch_second(const Operand& operand) const {
    return settings_.is_batch_first ? operand.transposed({1, 0, 2}) : operand;
  }

  Operand initial(Planner& planner, const Operand& given, const char* name, const Shape& shape,
                  DataType type) const {
    if (!given) return zero_filled(planner, DataType::f32, {shape[2]}).broadcast_to(shape);
    const Shape expected = settings_.is_batch_first ? permuted(shape, {1, 0, 2}) : shape;
    require(given.type() == type && given.shape() == expected, name, " must be ", type, " ",
            expected, ", but it is ", given);
    return with_unit_stride(planner, batch_second(cast(planner, given, DataType::f32)), 2);
  }

  /// Absent if every sequence is known to have the full length.
  static Operand lengths(Planner& planner, const Operand& given, const Shape& x) {
    if (!given) return given;
    require(given.type() == DataType::s32 && given.shape() == Shape{x[1]},
            "sequence_lens must be int32 [", x[1], "], but it is ", given);
    const bool are_full = given.is_constant() && x[1] <= most_planned_elements &&
                          given.ints() == Ints(to_size(x[1]), x[0]);
    return are_full ? Operand() : dense(planner, given);
  }

  [[nodiscard]] Operand last_states(const Operand& states) const {
    const Index last = states.shape()[0] - 1;
    const Operand first = states.selected(0, settings_.first_backward == 0 ? 0 : last);
    Shape strides = first.strides();
    strides[0] -= last * states.strides()[0];  // A second direction ends at time 0.
    return first.restrided(first.shape(), strides);
  }

  static Operand zeroed_past_lengths(Planner& planner, const Operand& states,
                                     const Operand& lengths) {
    const Index time = states.shape()[0];
    const Index batch = states.shape()[2];
    const Index row_size = states.shape()[1] * states.shape()[3];
    const Shape strides = states.strides();
    Operand result = planner.allocate(DataType::f32, states.shape(), states.order());
    const auto from = planner.read<float>(states);
    const auto limits = planner.read<std::int32_t>(lengths);
    const auto to = planner.write<float>(result);
    const Work work{.items = time * batch, .scalars = 20, .bytes = 8 * row_size};
    planner.add_step("mask", work, [=](const Tile& tile) {
      for (Index i = tile.begin; i < tile.end; ++i) {
        const Index length = tile[limits][i % batch];
        if (length < 0 || length > time) return tile.fail("a sequence length is out of range");
        const Index at = i / batch * strides[0] + i % batch * strides[2];
        if (i / batch < length) {
          std::copy_n(tile[from] + at, row_size, tile[to] + at);
        } else {
          std::fill_n(tile[to] + at, row_size, 0.0F);
        }
      }
    });
    return result;
  }

  RecurrentSettings settings_;
  std::optional<RecurrentWeights> weights_;  ///< If they are constant.
};

}  // namespace weft::detail
