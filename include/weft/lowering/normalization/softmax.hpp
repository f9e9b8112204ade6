// The operators Softmax and LogSoftmax.
//
// Lines of float32 that fit into a tile take one step, with the kernel of kernels/normalize.hpp.
// Longer lines and float64 are spelled out as reductions and element-wise formulas, which split
// their work.
#pragma once

#include <algorithm>

#include "weft/kernels/normalize.hpp"
#include "weft/lowering/function_op.hpp"
#include "weft/lowering/reduction/reduce.hpp"

namespace weft::detail {

/// For each element: the maximum, the exponential, the sum and the scaling.
inline constexpr Index softmax_flops = 20;

/// The most elements that a normalizing kernel gets in one piece. Longer lines would make long
/// tiles, and go through the reduction driver instead.
inline Index longest_kernel_line() { return count_in_item({.flops = softmax_flops, .bytes = 4}); }

inline Operand softmax_in_one_step(Planner& planner, const Operand& x, AxisSet axes,
                                   bool logarithmic) {
  // Where the lines lie side by side, an item is a *strip* of them, one in each lane. That avoids a
  // transposition, but needs enough lines to fill the narrowest vector, and a strip must fit an
  // item.
  constexpr Index strip = most_lanes;
  constexpr Index fewest_lines = 4;
  // Each row of a strip is a jump in the input and in the output.
  const Index jump_bytes = axes.beside(x) > strip ? 2 * bytes_per_jump(span_bytes(x)) : 0;
  const Index longest =
      count_in_item({.flops = strip * softmax_flops, .bytes = strip * 4 + jump_bytes});
  const bool in_place =
      axes.beside(x) >= fewest_lines && axes.line(x.shape()).elements() <= longest;
  const Lines lines(planner, x, axes, in_place ? Lines::Place::anywhere : Lines::Place::innermost);
  Operand y = planner.allocate(DataType::f32, x.shape(), lines.order);
  const Index length = lines.length;
  const Index inner = lines.inner;
  const Index strips = ceil_div(inner, strip);
  const Index each = length * std::min(inner, strip);
  const auto kernel = WEFT_FOR_ISA(best_isa(), normalizing::kernels).softmax;
  const auto from = planner.read<float>(lines.data);
  const auto to = planner.write<float>(y);
  const Work work{.items = lines.outer * strips,
                  .flops = each * softmax_flops,
                  .scalars = inner == 1 ? 8 : 60,
                  .bytes = each * 8 + (strips > 1 ? length * jump_bytes : 0)};
  planner.add_step("softmax", work, [=](const Tile& tile) {
    if (inner == 1) {
      const Index at = tile.begin * length;
      return kernel(
          {tile[from] + at, tile[to] + at, tile.end - tile.begin, length, 1, logarithmic});
    }
    for (Index item = tile.begin; item < tile.end; ++item) {
      const Index column = item % strips * strip;
      const Index at = item / strips * length * inner + column;
      kernel({tile[from] + at, tile[to] + at, std::min(strip, inner - column), length, inner,
              logarithmic});
    }
  });
  return y;
}

/// Softmax, or its logarithm, over lines along `axes`.
inline Operand softmax(Planner& planner, const Operand& x, AxisSet axes, bool logarithmic = false) {
  require_floats(x.type());
  if (x.elements() == 0) return x;
  if (x.type() == DataType::f32 && axes.line(x.shape()).elements() <= longest_kernel_line()) {
    return softmax_in_one_step(planner, x, axes, logarithmic);
  }
  const Term input(planner, x);
  const Term shifted = input - reduce(Reduction::max, input, axes);
  if (logarithmic) return (shifted - log_of_powers(shifted, axes)).operand();
  const Term powers = real::exp(shifted);
  return (powers / reduce(Reduction::sum, powers, axes)).operand();
}

/// The lines of Softmax and its relatives. Before opset 13, one covers `axis` and all axes after
/// it.
class SoftmaxAxes {
 public:
  SoftmaxAxes(const Attributes& attributes, Index opset)
      : flattens_(opset < 13), axis_(attributes.get<Index>("axis", flattens_ ? 1 : -1)) {}

  [[nodiscard]] AxisSet of(const Operand& x) const {
    const Index axis = resolve_axis(axis_, x.rank());
    return AxisSet::range(axis, flattens_ ? x.rank() : axis + 1);
  }

 private:
  bool flattens_;
  Index axis_;
};

inline Lowering softmax_op(const Setup& setup, bool logarithmic) {
  const SoftmaxAxes axes(setup.attributes(), setup.opset());
  return [=](Planner& planner, const Operands& in) -> Lowered {
    return softmax(planner, in[0], axes.of(in[0]), logarithmic);
  };
}

}  // namespace weft::detail
