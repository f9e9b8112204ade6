// Resamples one axis of a tensor, which is one *pass* of Resize.
//
// A first step fills a table with the *taps* of each output position: which inputs it reads, and
// with what weights. It reads no input, so it folds while planning unless it is very large. A
// second step follows the table. An antialiasing filter that shrinks by a large factor has
// thousands of taps for each output, and both steps then take them in rounds.
#pragma once

#include <algorithm>
#include <type_traits>

#include "weft/kernels/blend.hpp"
#include "weft/lowering/image/sampling.hpp"
#include "weft/lowering/movement/gather.hpp"

namespace weft::detail {

/// The positions of the output that one pass computes.
struct ResamplePass {
  AxisSampling sampling;
  Index axis = 0;
  Index first = 0;
  Index count = 0;
};

inline Operand resample_nearest(Planner& planner, const Operand& data, const ResamplePass& pass) {
  const Operand offsets = planner.allocate(DataType::s64, {pass.count});
  const auto to = planner.write<Index>(offsets);
  const Index stride = data.strides()[pass.axis];
  planner.add_step("resize table", {.items = pass.count, .scalars = 40}, [=](const Tile& tile) {
    for (Index i = tile.begin; i < tile.end; ++i) {
      tile[to][i] = pass.sampling.nearest(pass.first + i) * stride;
    }
  });
  return gather_along(planner, data, offsets, pass.axis);
}

template <class T>
void blend_scalars(T* to, const T* from, const Index* offsets, const T* weights, Index taps,
                   Index count) noexcept {
  for (Index i = 0; i < count; ++i) {
    T sum = weights[0] * from[offsets[0] + i] + weights[1] * from[offsets[1] + i];
    for (Index tap = 2; tap < taps; ++tap) sum += weights[tap] * from[offsets[tap] + i];
    to[i] = sum;
  }
}

template <class T>
BlendKernel<T> blend_kernel() {
  if constexpr (std::is_same_v<T, float>) return WEFT_FOR_ISA(best_isa(), blend_rows);
  return blend_scalars<T>;
}

/// Fills `offsets` and `weights`, which are [positions, taps], `piece` taps in each round. With
/// several pieces, the sum of an output's weights is known only after the last, so further rounds
/// go through them again and divide.
template <class T>
void add_tap_table(Planner& planner, const ResamplePass& pass, Index stride, Index piece,
                   const Operand& offsets, const Operand& weights) {
  const Index taps = pass.sampling.taps();
  const Index pieces = ceil_div(taps, piece);
  const auto to_offsets = planner.write<Index>(offsets);
  const auto to_weights = planner.write<T>(weights);
  const auto sums =
      planner.write<double>(pieces > 1 ? planner.allocate(DataType::f64, {pass.count}) : Operand());
  const Work work{
      .items = pass.count, .rounds = pieces > 1 ? 2 * pieces : 1, .scalars = 30 * piece};
  planner.add_step("resize table", work, [=](const Tile& tile) {
    const Index begin = tile.round % pieces * piece;
    const Index end = std::min(taps, begin + piece);
    for (Index i = tile.begin; i < tile.end; ++i) {
      T* const shares = tile[to_weights] + i * taps;
      double sum = tile.round > 0 ? tile[sums][i] : 0;
      if (tile.round < pieces) {
        sum += pass.sampling.find_taps(pass.first + i, begin, end, stride,
                                       tile[to_offsets] + i * taps, shares);
      }
      if (pieces > 1 && tile.round < pieces) {
        tile[sums][i] = sum;
      } else if (sum != 0 && pass.sampling.normalizes()) {
        for (Index tap = begin; tap < end; ++tap) shares[tap] = static_cast<T>(shares[tap] / sum);
      }
    }
  });
}

/// Follows a table over memory of the form [planes, positions, inner].
template <class T>
struct Interpolation {
  Ref<const T> from;
  Ref<const Index> offsets;
  Ref<const T> weights;
  Ref<T> to;
  BlendKernel<T> blend;
  Index taps;
  Index piece;  ///< The taps of one round, an even number.
  Index positions;
  Index inner;
  Index plane_stride;  ///< Of the input.

  void operator()(const Tile& tile) const noexcept {
    T* const out = tile[to] + tile.begin;
    if (tile.round == 0) return blend_round(tile, out);
    // Later rounds exist only where an output has very many taps. A tile then has few outputs, and
    // they fit the scratch.
    T* const parts = tile.scratch<T>(tile.end - tile.begin);
    blend_round(tile, parts);
    for (Index i = 0; i < tile.end - tile.begin; ++i) out[i] += parts[i];
  }

  /// The tile's items are single elements, so it may begin and end in the middle of a row.
  void blend_round(const Tile& tile, T* out) const noexcept {
    const T* in = tile[from] + tile.begin / inner / positions * plane_stride;
    const Index* table = tile[offsets] + tile.round * piece;
    const T* shares = tile[weights] + tile.round * piece;
    const Index used = std::min(piece, taps - tile.round * piece);
    Index position = tile.begin / inner % positions;
    Index skip = tile.begin % inner;
    for (T* const last = out + (tile.end - tile.begin); out < last;
         in += plane_stride, position = 0) {
      if (inner == 1) {
        for (T* const end = out + std::min<Index>(last - out, positions - position); out < end;
             ++position) {
          blend_scalars(out++, in, table + position * taps, shares + position * taps, used, 1);
        }
      }
      for (; out < last && position < positions; ++position, skip = 0) {
        const Index count = std::min<Index>(inner - skip, last - out);
        blend(out, in + skip, table + position * taps, shares + position * taps, used, count);
        out += count;
      }
    }
  }
};

/// Linear or cubic. T is the type of `data`.
template <class T>
Operand interpolate(Planner& planner, const Operand& data, const ResamplePass& pass) {
  const Shape order = order_to_grow(data);
  const Operand source = dense(planner, data, order);
  const Index inner = source.strides()[pass.axis];
  const Index taps = pass.sampling.taps();
  // Each tap of a round has its weight computed, and may read a cache line of its own.
  const Index piece = even_piece(taps, count_in_item({.scalars = 30, .bytes = cache_line}), 2);
  const Operand offsets = planner.allocate(DataType::s64, {pass.count, taps});
  const Operand weights = planner.allocate(data.type(), {pass.count, taps});
  add_tap_table<T>(planner, pass, inner, piece, offsets, weights);

  Shape shape = data.shape();
  shape[pass.axis] = pass.count;
  Operand result = planner.allocate(data.type(), shape, order);
  // A pass that shrinks its axis skips input, and may miss the cache for each output.
  const Index skipped =
      std::min(pass.sampling.from / std::max<Index>(pass.count, 1) * Index{sizeof(T)},
               bytes_per_jump(span_bytes(source)) / std::max<Index>(inner, 1));
  const bool is_narrow = inner < 8;  // Such rows leave most of a vector empty.
  const Work work{.items = result.elements(),
                  .rounds = ceil_div(taps, piece),
                  .scalars = (is_narrow || sizeof(T) > 4 ? 2 * piece : 0) + (is_narrow ? 8 : 0),
                  .bytes = (piece + 1) * Index{sizeof(T)} + skipped};
  planner.add_step(
      "resize", work,
      Interpolation<T>{planner.read<T>(source), planner.read<Index>(offsets),
                       planner.read<T>(weights), planner.write<T>(result), blend_kernel<T>(), taps,
                       piece, pass.count, inner, inner * pass.sampling.from});
  return result;
}

}  // namespace weft::detail
