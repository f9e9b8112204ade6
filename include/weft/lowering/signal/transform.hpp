// Fourier transforms of any length, in O(n log n) time and in short tiles.
//
// Only short transforms have a kernel (short_transform.hpp). The others are made of short ones and
// of ordinary steps, so that many workers can share even a single line:
//
// - A length with small prime factors only is *split*, as by Cooley and Tukey. The line is viewed
// as
//   a matrix. Its columns are transformed, each element is multiplied by a root of unity, and then
//   its rows are transformed.
// - Any other length takes Bluestein's method, which writes the transform as a convolution with a
//   *chirp*. Transforms of a greater length that can be split then compute that convolution.
#pragma once

#include <algorithm>

#include "weft/lowering/elementwise/binary.hpp"
#include "weft/lowering/movement/assemble.hpp"
#include "weft/lowering/signal/short_transform.hpp"

namespace weft::detail {

/// With this bound, the squares of a chirp's positions fit an Index.
inline constexpr Index longest_transform = Index{1} << 30;

template <class T>
void multiply_complex(const T* x, Index parts, const T* factors, T* out, Index count) noexcept {
  for (Index i = 0; i < count; ++i, x += parts, factors += 2, out += 2) {
    const T re = x[0];
    const T im = parts == 2 ? x[1] : 0;
    const T cosine = factors[0];
    const T sine = factors[1];
    out[0] = re * cosine - im * sine;
    out[1] = im * cosine + re * sine;
  }
}

/// Multiplies each line of `x`, which is [lines, elements, parts], by the first of the complex
/// `factors`. The result is complex.
inline Operand modulated(Planner& planner, const Operand& x, const Operand& factors) {
  const Operand source = dense(planner, x);
  const Operand table = dense(planner, factors);
  const Index elements = x.shape()[1];
  const Index parts = x.shape()[2];
  const DataType type = x.type();
  Operand result = planner.allocate(type, {x.shape()[0], elements, 2});
  const auto from = planner.read<void>(source);
  const auto by = planner.read<void>(table);
  const auto to = planner.write<void>(result);
  const Work work{.items = result.elements() / 2, .scalars = 3, .bytes = 6 * size_of(type)};
  planner.add_step("modulate", work, [=](const Tile& tile) {
    const auto multiply = [&]<class T>(T* out) {
      for (Index i = tile.begin, at = i % elements; i < tile.end; i += elements - at, at = 0) {
        multiply_complex(static_cast<const T*>(tile[from]) + i * parts, parts,
                         static_cast<const T*>(tile[by]) + 2 * at, out + 2 * i,
                         std::min(elements - at, tile.end - i));
      }
    };
    if (type == DataType::f32) return multiply(static_cast<float*>(tile[to]));
    multiply(static_cast<double*>(tile[to]));
  });
  return result;
}

/// The height of the matrix that a long line is split into: a short length that divides it, and is
/// near its square root if that is short. Returns 0 if the line has a large prime factor.
inline Index split_height(Index length) {
  Index height = 1;
  for (Index rest = length; rest > 1;) {
    const Index radix = take_radix(rest);
    if (radix == 0) return 0;
    if (height * height * radix <= length && short_radices(height * radix)) height *= radix;
  }
  return height;
}

/// The least number from `least` on that has no prime factor but 2, 3 and 5.
inline Index next_smooth_length(Index least) noexcept {
  Index best = INT64_MAX;
  for (Index fives = 1; fives < 2 * least; fives *= 5) {
    for (Index odd = fives; odd < 2 * least; odd *= 3) {
      Index length = odd;
      while (length < least) length *= 2;
      best = std::min(best, length);
    }
  }
  return best;
}

// NOLINTBEGIN(misc-no-recursion): a split shortens the lines, and a convolution can be split.

inline Operand transformed(Planner& planner, const Operand& x, const Transform& how);

/// Views each of the lines of `x` as a matrix of that height, and returns a dense copy of its
/// columns, as [lines, columns, height, parts].
inline Operand columns_of(Planner& planner, const Operand& x, Index lines, Index height) {
  const Index parts = x.shape().back();
  const Shape matrices{lines, height, x.elements() / (lines * height * parts), parts};
  return dense(planner, reshape(planner, x, matrices).transposed({0, 2, 1, 3}));
}

/// `x` is [lines, elements, parts].
inline Operand split_transform(Planner& planner, const Operand& x, const Transform& how,
                               Index height) {
  const Index lines = x.shape()[0];
  const Index width = how.length / height;
  const Operand whole = framed(planner, x, Operand(Tensor(x.type(), {})), {0, 0, 0},
                               {lines, how.length, x.shape()[2]});
  Operand y = transformed(planner, columns_of(planner, whole, lines, height),
                          {height, height, how.is_inverse});
  const Operand twiddles = powers_of_root(planner, x.type(), how.length, how.is_inverse, width,
                                          height, [](Index j, Index k) { return j * k; });
  y = modulated(planner, reshape(planner, y, {lines, how.length, 2}), twiddles);
  // Bin k of row r is bin `r + k * height` of the line.
  const Index kept = ceil_div(how.kept, height);
  y = transformed(planner, columns_of(planner, y, lines, width),
                  {width, kept, how.is_inverse, how.scale});
  y = reshape(planner, columns_of(planner, y, lines, height), {lines, kept * height, 2});
  return y.sliced(1, 0, how.kept);
}

/// `x` is [lines, elements, parts]. Since 2 j k = j² + k² - (k - j)², each root of the transform is
/// a product of three values of the chirp exp(-pi i j² / length).
inline Operand chirp_transform(Planner& planner, const Operand& x, const Transform& how) {
  const Index period = 2 * how.length;
  const Index given = x.shape()[1];
  const Index reach = std::max(given, how.kept);
  const Index length = next_smooth_length(given + how.kept - 1);
  const Operand chirp = powers_of_root(planner, x.type(), period, how.is_inverse, 1, reach,
                                       [=](Index, Index j) { return j * j % period; });
  // The convolution is circular, so the negative values of k - j lie at the filter's end.
  const auto square = [=, kept = how.kept](Index, Index place) {
    const Index distance = place < kept ? place : length - place;
    return distance * distance % period;
  };
  const Operand filter =
      powers_of_root(planner, x.type(), period, !how.is_inverse, 1, length, square);
  const Operand response = transformed(planner, filter.unsqueezed(0).unsqueezed(0),
                                       {length, length, false, 1 / static_cast<double>(length)});
  Operand y = transformed(planner, modulated(planner, x, chirp).unsqueezed(0), {length, length});
  y = transformed(planner, modulated(planner, y, response).unsqueezed(0),
                  {length, how.kept, true, how.scale});
  return modulated(planner, y, chirp);
}

/// `x` is float32 or float64, and is not empty. `Transform` describes it and the result.
inline Operand transformed(Planner& planner, const Operand& x, const Transform& how) {
  FourierShape shape{how.length, x.shape()[2], x.shape()[3], how.kept, how.is_inverse};
  if (const std::optional<Shape> radices = short_radices(shape.points())) {
    shape.radices = *radices;
    return x.type() == DataType::f32 ? add_short_transform<float>(planner, x, how, shape)
                                     : add_short_transform<double>(planner, x, how, shape);
  }
  Term weighted(planner, x);
  if (how.window) weighted = weighted * Term(planner, how.window.unsqueezed(1));
  const Operand lines =
      reshape(planner, weighted.operand(), {x.shape()[0] * x.shape()[1], shape.given, shape.parts});
  const Index height = split_height(how.length);
  return height > 0 ? split_transform(planner, lines, how, height)
                    : chirp_transform(planner, lines, how);
}

// NOLINTEND(misc-no-recursion)

}  // namespace weft::detail
