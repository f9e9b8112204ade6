// The operators CumSum and CumProd. A long line takes several rounds, and the output holds what one
// round leaves to the next. Lines that lie side by side are summed together, a row of them at a
// time.
#pragma once

#include <algorithm>
#include <cstdint>

#include "weft/lowering/function_op.hpp"
#include "weft/lowering/reduction/reduce.hpp"

namespace weft::detail {

/// One call's work: the positions from `first` up to `last` of `count` adjacent lines. Position 0
/// of the first line is element `start`, and a negative stride runs backwards. `lag` is 1 for an
/// exclusive sum, which leaves out the element at its own position, and otherwise 0.
struct ScanStretch {
  Index start;
  Index stride;
  Index count;
  Index first;
  Index last;
  Index lag;
};

/// `op` is add or multiply. Whatever the comments here say of sums holds for products too.
template <Binary op, class T>
void cumulate(const void* in, void* out, ScanStretch part) noexcept {
  const auto [start, stride, count, first, last, lag] = part;
  const BinaryFunction<op> join;
  const T neutral = op == Binary::multiply ? 1 : 0;
  const T* x = static_cast<const T*>(in) + start;
  T* y = static_cast<T*>(out) + start;
  if (count == 1) {  // The sum then stays in a register.
    T sum = first == 0 ? neutral : y[(first - 1) * stride];
    for (Index i = first; i < last; ++i) {
      if (i >= lag) sum = join(sum, x[(i - lag) * stride]);
      y[i * stride] = sum;
    }
    return;
  }
  for (Index i = first; i < last; ++i) {
    for (Index at = i * stride; at < i * stride + count; ++at) {
      y[at] = join(i > 0 ? y[at - stride] : neutral, i >= lag ? x[at - lag * stride] : neutral);
    }
  }
}

using ScanKernel = void (*)(const void* in, void* out, ScanStretch part) noexcept;

template <Binary op>
ScanKernel scan_kernel(DataType type) {
  return for_ordering_type<ScanKernel>(type, cumulate<op, float>, cumulate<op, double>,
                                       cumulate<op, std::uint64_t>, cumulate<op, std::uint64_t>);
}

inline void add_cumulation(Planner& planner, ScanKernel kernel, const Lines& lines,
                           const Operand& sums, bool exclusive, bool reverse) {
  constexpr Index widest = 256;  // The lines of an item, so each row is many whole cache lines.
  const Index length = lines.length;
  const Index inner = lines.inner;
  const Index width = std::min(inner, widest);
  const Index strips = ceil_div(inner, width);
  const Work row{.scalars = 2 * width + 1,
                 .bytes = 2 * (width * size_of(sums.type()) +
                               (strips > 1 ? bytes_per_jump(span_bytes(sums)) : 0))};
  // Rounds change no sum here, so they may follow the speed of the core.
  const Index rows = std::min({length, count_in_item(row), count_in_tile(row)});
  const Work work{.items = lines.outer * strips,
                  .rounds = ceil_div(length, rows),
                  .scalars = rows * row.scalars + 16,
                  .bytes = rows * row.bytes};
  const auto from = planner.read<void>(lines.data);
  const auto to = planner.write<void>(sums);
  planner.add_step("cumulate", work, [=](const Tile& tile) {
    const Index first = tile.round * rows;
    for (Index item = tile.begin; item < tile.end; ++item) {
      const Index column = item % strips * width;
      const Index start = (item / strips * length + (reverse ? length - 1 : 0)) * inner + column;
      kernel(tile[from], tile[to],
             {start, reverse ? -inner : inner, std::min(width, inner - column), first,
              std::min(first + rows, length), exclusive ? 1 : 0});
    }
  });
}

inline Lowering cumulative_op(const Setup& setup, ScanKernel (*kernel_for)(DataType)) {
  const bool exclusive = setup.attributes().flag("exclusive");
  const bool reverse = setup.attributes().flag("reverse");
  return [=](Planner& planner, const Operands& in) -> Lowered {
    require_numbers(in[0].type());
    require(in[1].elements() == 1, "the axis must be one number, but it is ", in[1]);
    const Index axis = resolve_axis(in[1].ints().front(), in[0].rank());
    // Integers are summed in 64 bits.
    const bool keeps_type = is_floating(in[0].type()) || size_of(in[0].type()) == 8;
    const Lines lines(planner, keeps_type ? in[0] : cast(planner, in[0], DataType::s64),
                      AxisSet::only(axis));
    const Operand sums = planner.allocate(lines.data.type(), in[0].shape(), lines.order);
    if (sums.elements() > 0) {
      add_cumulation(planner, kernel_for(sums.type()), lines, sums, exclusive, reverse);
    }
    return cast(planner, sums, in[0].type());
  };
}

}  // namespace weft::detail
