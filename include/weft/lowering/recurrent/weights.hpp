// The weights of a recurrent operator, arranged for its kernels.
//
// The hidden units are cut into blocks, and the columns of every matrix are in the order
// [direction, block, gate, unit]. So one tile has all the gates of its units.
#pragma once

#include "weft/lowering/elementwise/cast.hpp"
#include "weft/lowering/linear/matrix_product.hpp"
#include "weft/lowering/movement/assemble.hpp"
#include "weft/lowering/recurrent/settings.hpp"

namespace weft::detail {

class RecurrentWeights {
 public:
  /// W, R, B and P of the specification. The last two may be absent.
  RecurrentWeights(Planner& planner, const RecurrentSettings& settings, const Operand& w,
                   const Operand& r, const Operand& b, const Operand& p)
      : type(w.type()),
        units(checked_units(settings, w, r, b, p)),
        width(block_width(settings, units)),
        blocks(ceil_div(units, width)),
        columns(settings.gates * width),
        input(as_matrix(planner, w)),
        state(reshape(planner, in_blocks(planner, r), {settings.directions, blocks, columns, units})
                  .transposed({0, 1, 3, 2})) {
    input.pack(planner, f32_kernel());
    if (units > most_unpacked_units || blocks > 1) {
      state.pack(planner, f32_kernel(), depth_of_round(settings, f32_kernel().mr()));
    } else {
      state.data = dense(planner, state.data);
    }
    const Index directions = settings.directions;
    const Index length = r.shape()[1];
    const Operand biases = b ? b : zero().broadcast_to({directions, 2 * length});
    input_bias = as_list(planner, biases.sliced(1, 0, length));
    state_bias = as_list(planner, biases.sliced(1, length, length));
    if (p) peepholes = as_list(planner, p);
  }

  /// What one unit of the depth costs, in one block's product with so many sequences.
  [[nodiscard]] Work work_per_depth(const RecurrentSettings& settings, Index rows) const {
    const Index phase_columns = columns / settings.phases();
    const bool is_cached = state.shape.elements() * Index{sizeof(float)} <= cached_bytes;
    return {.flops = 2 * rows * phase_columns, .bytes = phase_columns * (is_cached ? 2 : 4)};
  }

  /// The most of the depth that one round of the recurrence multiplies. That may take twice as long
  /// as other items, since the workers wait for each other after each round.
  [[nodiscard]] Index depth_of_round(const RecurrentSettings& settings, Index rows) const {
    return blocks > 1 ? 2 * count_in_item(work_per_depth(settings, rows)) : units;
  }

  DataType type;
  Index units;
  Index width;  ///< The units in a block, with padding.
  Index blocks;
  Index columns;  ///< In a block.
  RightMatrix input;
  /// A matrix for each direction and block. With few units it is not packed but dense, and the cell
  /// kernel multiplies by it.
  RightMatrix state;
  Operand input_bias;
  Operand state_bias;
  Operand peepholes;

 private:
  /// Up to this, a call of the microkernel would cost more than the product itself.
  static constexpr Index most_unpacked_units = 16;

  static Operand zero() { return Operand(Tensor::scalar(0.0F)); }

  static Index checked_units(const RecurrentSettings& settings, const Operand& w, const Operand& r,
                             const Operand& b, const Operand& p) {
    require(w.rank() == 3 && r.rank() == 3 && is_floating(w.type()),
            "W and R must be floating-point with 3 axes, but they are ", w, " and ", r);
    const Index units = settings.stated_units != open_size ? settings.stated_units : r.shape()[2];
    require(units > 0, "hidden_size ", units, " is not positive");
    const Index rows = checked_product(settings.gates, units);
    const auto expect = [&](const char* name, const Operand& given, const Shape& shape) {
      if (!given) return;
      require(given.type() == w.type() && given.shape() == shape, name, " must be ", w.type(), " ",
              shape, " for hidden_size ", units, ", but it is ", given);
    };
    expect("W", w, {settings.directions, rows, w.shape()[2]});
    expect("R", r, {settings.directions, rows, units});
    expect("B", b, {settings.directions, 2 * rows});
    expect("P", p, {settings.directions, 3 * units});
    return units;
  }

  static Index block_width(const RecurrentSettings& settings, Index units) {
    // A block's weights, 128 KiB, stay in the L2 cache of the worker that has it at each time step.
    constexpr Index weights_per_block = 32768;
    const Index wanted = ceil_div(settings.gates * units * units, weights_per_block);
    // A second phase starts at its own gate, which must then begin a panel.
    const bool starts_panels = settings.phases() > 1 && units > most_unpacked_units;
    return round_up(ceil_div(units, wanted),
                    starts_panels ? f32_kernel().nr() : settings.kernels().lanes);
  }

  /// From [directions, gates * units, depth] to [directions, blocks, gates, width, depth].
  [[nodiscard, gnu::noinline]] Operand in_blocks(Planner& planner, const Operand& given) const {
    const Operand by_gate =
        split_axis(cast(planner, given, DataType::f32), 1, given.shape()[1] / units, units);
    Shape shape = by_gate.shape();
    shape[2] = blocks * width;
    const Operand padded = framed(planner, by_gate, zero(), {0, 0, 0, 0}, shape);
    return split_axis(padded, 2, blocks, width).transposed({0, 2, 1, 3, 4});
  }

  [[nodiscard]] Operand as_matrix(Planner& planner, const Operand& w) const {
    const Shape shape{w.shape()[0] * blocks * columns, w.shape()[2]};
    return reshape(planner, in_blocks(planner, w), shape).transposed({1, 0});
  }

  [[nodiscard, gnu::noinline]] Operand as_list(Planner& planner, const Operand& given) const {
    const Operand all = dense(planner, in_blocks(planner, given.unsqueezed(2)));
    return all.restrided({all.elements()}, {1});
  }
};

}  // namespace weft::detail
