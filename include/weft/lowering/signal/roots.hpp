// The roots of unity that Fourier transforms multiply by. They are computed in float64 from exact
// integer powers, so their error does not grow with the length of a transform.
#pragma once

#include <bit>
#include <cmath>
#include <numbers>

#include "weft/lowering/table.hpp"

namespace weft::detail {

/// cos(2 pi k / period), for k that is not negative. It is exact at each quarter turn.
inline double cosine_of_turn(Index k, Index period) noexcept {
  // The angle's distance from the nearer zero of the cosine, in quarters of a step.
  const Index distance = std::abs(4 * (k % period) - 2 * period) - period;
  return std::sin(std::numbers::pi / 2 * static_cast<double>(distance) /
                  static_cast<double>(period));
}

/// [count, 2]: exp(-2 pi i k step / period), for each k below `count`.
inline Operand roots_of_unity(Planner& planner, DataType type, Index period, Index count,
                              Index step = 1) {
  return tabulated(planner, type, {count, 2}, 80, [=](Index i) {
    // The imaginary part is the real part a quarter turn later.
    return cosine_of_turn(i / 2 * step * 4 + i % 2 * period, 4 * period);
  });
}

/// [rows * columns, 2]: exp(-2 pi i power(row, column) / period), or its conjugate. Each power is
/// from 0 to `period - 1`. Such a table may be too large to fold, and is then filled in each
/// request. So an entry is the product of two roots from short tables, which is much faster than a
/// sine.
template <class Power>
Operand powers_of_root(Planner& planner, DataType type, Index period, bool conjugates, Index rows,
                       Index columns, Power power) {
  const int shift = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(period))) / 2;
  const Index step = Index{1} << shift;
  const Operand small_turns = roots_of_unity(planner, DataType::f64, period, step);
  const Operand large_turns =
      roots_of_unity(planner, DataType::f64, period, ceil_div(period, step), step);
  Operand table = planner.allocate(type, {rows * columns, 2});
  const auto fine = planner.read<double>(small_turns);
  const auto coarse = planner.read<double>(large_turns);
  const auto to = planner.write<void>(table);
  const double sign = conjugates ? -1 : 1;
  const Work work{.items = rows * columns, .scalars = 10, .bytes = 2 * size_of(type)};
  planner.add_step("roots", work, [=](const Tile& tile) {
    const double* const low = tile[fine];
    const double* const high = tile[coarse];
    const auto fill = [&]<class T>(T* out) {
      Index row = tile.begin / columns;
      Index column = tile.begin % columns;
      for (Index i = tile.begin; i < tile.end; ++i) {
        const Index k = power(row, column);
        const double* const a = low + 2 * (k & (step - 1));
        const double* const b = high + 2 * (k >> shift);
        out[2 * i] = static_cast<T>(a[0] * b[0] - a[1] * b[1]);
        out[2 * i + 1] = static_cast<T>(sign * (a[0] * b[1] + a[1] * b[0]));
        if (++column < columns) continue;
        column = 0;
        ++row;
      }
    };
    if (type == DataType::f32) return fill(static_cast<float*>(tile[to]));
    fill(static_cast<double*>(tile[to]));
  });
  return table;
}

}  // namespace weft::detail
