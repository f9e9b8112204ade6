// `reduce`, which all reductions and normalizations use. lines.hpp explains the terms.
//
// It reduces one *run* of axes at a time, which are neighbours in memory, so no layout needs a
// copy. A long line is cut into *pieces*, and later steps reduce the results of the pieces. The
// size of a piece depends on the shape alone, so tiles stay short and the order of every sum is
// fixed.
//
// float32 has vector kernels. Every other type is first widened to float32 or to a 64-bit type, and
// those have scalar kernels.
#pragma once

#include <algorithm>
#include <limits>

#include "weft/kernels/reduce.hpp"
#include "weft/lowering/elementwise/unary.hpp"
#include "weft/lowering/reduction/lines.hpp"

namespace weft::detail {

enum class Reduction : std::uint8_t { sum, mean, sum_abs, sum_square, product, max, min };

/// The first kernel reads the elements, and the later one partial results. They differ for a sum of
/// squares, say, whose partial results must not be squared again. Only the last step divides.
struct ReduceStages {
  ReduceKernel first;
  ReduceKernel later;
  float divisor = 1;
};

template <Binary op, class T>
void reduce_elements(const ReduceCall& call) noexcept {
  for (Index line = 0; line < call.count; ++line) {
    const T* x = static_cast<const T*>(call.in) + line * call.line_stride;
    T result = *x;
    for (Index i = 1; i < call.length; ++i) {
      result = BinaryFunction<op>{}(result, x[i * call.element_stride]);
    }
    static_cast<T*>(call.out)[line] = result;
  }
}

/// The scalar kernels for a 64-bit type. Sums and products read int64 as unsigned, to wrap around.
template <Binary op, class Signed = std::int64_t>
ReduceStages wide_stages(DataType type) {
  const ReduceKernel kernel = type == DataType::f64   ? reduce_elements<op, double>
                              : type == DataType::s64 ? reduce_elements<op, Signed>
                                                      : reduce_elements<op, std::uint64_t>;
  return {kernel, kernel};
}

/// Reduces each `piece` elements of the lines to one, into an output of the form [outer, pieces,
/// inner]. An item is one piece of a *strip* of `width` lines that lie side by side.
inline void add_reduce_step(Planner& planner, const Lines& lines, const Operand& output,
                            ReduceKernel kernel, Index piece, Index width, float divisor) {
  const Index length = lines.length;
  const Index inner = lines.inner;
  const Index pieces = ceil_div(length, piece);
  const Index strips = ceil_div(inner, width);
  const Index size = size_of(output.type());
  const auto from = planner.read<std::byte>(lines.data);
  const auto to = planner.write<std::byte>(output);
  const Index each = std::min(piece, length) * width;
  const Index jumps = strips > 1 ? std::min(piece, length) : 0;
  const Work work{.items = lines.outer * pieces * strips,
                  .flops = each,
                  .scalars = (inner == 1 ? 10 : 30) + (size == 4 ? 0 : each * 2),
                  .bytes = (each + width) * size + jumps * bytes_per_jump(span_bytes(lines.data))};
  planner.add_step("reduce", work, [=](const Tile& tile) {
    if (inner == 1 && pieces == 1) {
      return kernel({tile[from] + tile.begin * length * size, tile[to] + tile.begin * size,
                     tile.end - tile.begin, length, length, 1, divisor});
    }
    for (Index item = tile.begin; item < tile.end; ++item) {
      const Index row = item / strips;
      const Index column = item % strips * width;
      const Index first = row % pieces * piece;
      kernel({tile[from] + ((row / pieces * length + first) * inner + column) * size,
              tile[to] + (row * inner + column) * size, std::min(width, inner - column),
              std::min(piece, length - first), 1, inner, divisor});
    }
  });
}

/// Among `axes`, those that lie together in memory and hold the most elements.
inline AxisSet longest_run(const Operand& x, AxisSet axes) {
  AxisSet best;
  AxisSet run;
  for (const Index axis : x.order()) {
    if (x.shape()[axis] == 1) continue;
    if (axes.contains(axis)) {
      run.insert(axis);
    } else {
      run = {};
    }
    if (run.line(x.shape()).elements() > best.line(x.shape()).elements()) best = run;
  }
  return best;
}

/// `x` is not empty. The axes stay, with size 1.
inline Operand add_reduction(Planner& planner, Operand x, AxisSet axes, ReduceStages stages) {
  // The 64-bit types go one element at a time, and so fewer fit an item.
  const Index elements_per_item = size_of(x.type()) == 8 ? 4096 : 16384;
  constexpr Index widest = 128;  // Of a strip. Each of its rows is then several whole cache lines.
  const Shape wanted = axes.collapsed(x.shape());
  do {
    const AxisSet run = longest_run(x, axes);
    const Shape shape = run.collapsed(x.shape());
    Lines lines(planner, x, run);
    const Index width = std::min(lines.inner, widest);
    const Index piece = elements_per_item / width;
    while (lines.length > piece) {
      const Index pieces = ceil_div(lines.length, piece);
      const Operand partial = planner.allocate(x.type(), {lines.outer, pieces, lines.inner});
      add_reduce_step(planner, lines, partial, stages.first, piece, width, 1);
      stages.first = stages.later;
      lines.data = partial;
      lines.length = pieces;
    }
    x = planner.allocate(x.type(), shape, lines.order);
    add_reduce_step(planner, lines, x, stages.first, piece, width,
                    shape == wanted ? stages.divisor : 1);
    stages.first = stages.later;
  } while (x.shape() != wanted);
  return x;
}

/// What reducing no elements gives.
inline Term neutral_result(Reduction kind, const Term& x, const Shape& shape) {
  using Limits = std::numeric_limits<double>;
  double value = kind == Reduction::product ? 1 : 0;
  if (kind == Reduction::mean) value = Limits::quiet_NaN();
  if (kind == Reduction::min) value = Limits::infinity();
  if (kind == Reduction::max && x.type() != DataType::boolean) value = -Limits::infinity();
  return {x.planner(), x.number(value).operand().broadcast_to(shape)};
}

/// float32, or else a 64-bit type, that holds every value of `type`.
inline DataType ordering_type(DataType type) {
  if (type == DataType::s32 || type == DataType::u32) return DataType::s64;
  return size_of(type) == 8 ? type : DataType::f32;
}

/// Picks the instance of a kernel for one of the types that `ordering_type` gives.
template <class Kernel>
Kernel for_ordering_type(DataType type, Kernel f32, Kernel f64, Kernel s64, Kernel u64) {
  if (is_floating(type)) return type == DataType::f32 ? f32 : f64;
  return type == DataType::s64 ? s64 : u64;
}

/// The axes stay, with size 1. Integers wrap around.
inline Term reduce(Reduction kind, const Term& x, AxisSet axes) {
  if (x.shape().elements() == 0) return neutral_result(kind, x, axes.collapsed(x.shape()));
  const Index length = axes.line(x.shape()).elements();
  const bool orders = kind == Reduction::max || kind == Reduction::min;
  DataType type = ordering_type(x.type());
  if (!orders && !is_floating(x.type()) && size_of(x.type()) < 8) type = DataType::s64;
  if (kind == Reduction::product && type == DataType::f32) type = DataType::f64;
  Term source = cast(x, type);
  const auto run = [&](const ReduceStages& stages) {
    return source.viewed_as(add_reduction(x.planner(), source.operand(), axes, stages));
  };
  if (type == DataType::f32) {
    const ReduceKernels& kernels = WEFT_FOR_ISA(best_isa(), reducing::kernels);
    ReduceStages stages{kernels.sum, kernels.sum};
    if (kind == Reduction::mean) stages.divisor = static_cast<float>(length);
    if (kind == Reduction::sum_abs) stages.first = kernels.sum_abs;
    if (kind == Reduction::sum_square) stages.first = kernels.sum_square;
    if (orders) stages.first = stages.later = kind == Reduction::max ? kernels.max : kernels.min;
    return cast(run(stages), x.type());
  }
  ReduceStages stages = wide_stages<Binary::add, std::uint64_t>(type);
  if (kind == Reduction::sum_abs) source = magnitude(source);
  if (kind == Reduction::sum_square) source = source * source;
  if (kind == Reduction::product) stages = wide_stages<Binary::multiply, std::uint64_t>(type);
  if (kind == Reduction::max) stages = wide_stages<Binary::maximum>(type);
  if (kind == Reduction::min) stages = wide_stages<Binary::minimum>(type);
  const Term result = run(stages);
  return cast(kind == Reduction::mean ? result / static_cast<double>(length) : result, x.type());
}

/// log(sum(exp(x))), for lines whose greatest element has been subtracted from them. The powers of
/// exactly 1 are summed apart, because beside them the others would be rounded away if small.
inline Term log_of_powers(const Term& shifted, AxisSet axes) {
  const Term zero = shifted.number(0);
  const Term others =
      reduce(Reduction::sum, where(equal(shifted, zero), zero, real::exp(shifted)), axes);
  const Term ones = reduce(Reduction::sum, cast(equal(shifted, zero), shifted.type()), axes);
  return real::log1p(others + (ones + -1));
}

}  // namespace weft::detail
