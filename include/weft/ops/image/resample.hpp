// Resamples one axis of a tensor. A step fills a table of what to read, and folds unless it is
// very large; a second follows the table.
#pragma once

#include <algorithm>
#include <type_traits>

#include "weft/kernels/blend.hpp"
#include "weft/ops/image/sampling.hpp"
#include "weft/ops/movement/gather.hpp"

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

/// Follows a table over memory of the form [planes, positions, inner].
template <class T>
struct Interpolation {
  Ref<const T> from;
  Ref<const Index> offsets;
  Ref<const T> weights;
  Ref<T> to;
  BlendKernel<T> blend;
  Index taps;
  Index positions;
  Index inner;
  Index plane_stride;  ///< Of the input.

  void operator()(const Tile& tile) const noexcept {
    const T* in = tile[from] + tile.begin / inner / positions * plane_stride;
    const Index* table = tile[offsets];
    const T* shares = tile[weights];
    T* out = tile[to];
    Index position = tile.begin / inner % positions;
    Index skip = tile.begin % inner;
    for (Index at = tile.begin; at < tile.end; in += plane_stride, position = 0) {
      if (inner == 1) {
        for (const Index end = std::min(tile.end, at + positions - position); at < end;
             ++position) {
          blend_scalars(out + at++, in, table + position * taps, shares + position * taps, taps, 1);
        }
      }
      for (; at < tile.end && position < positions; ++position, skip = 0) {
        const Index count = std::min(inner - skip, tile.end - at);
        blend(out + at, in + skip, table + position * taps, shares + position * taps, taps, count);
        at += count;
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
  const Operand offsets = planner.allocate(DataType::s64, {pass.count, taps});
  const Operand weights = planner.allocate(data.type(), {pass.count, taps});
  const auto to_offsets = planner.write<Index>(offsets);
  const auto to_weights = planner.write<T>(weights);
  planner.add_step("resize table", {.items = pass.count, .scalars = 30 * taps},
                   [=](const Tile& tile) {
                     for (Index i = tile.begin; i < tile.end; ++i) {
                       pass.sampling.find_taps(pass.first + i, inner, tile[to_offsets] + i * taps,
                                               tile[to_weights] + i * taps);
                     }
                   });

  Shape shape = data.shape();
  shape[pass.axis] = pass.count;
  Operand result = planner.allocate(data.type(), shape, order);
  BlendKernel<T> blend = blend_scalars<T>;
  if constexpr (std::is_same_v<T, float>) blend = WEFT_FOR_ISA(best_isa(), blend_rows);
  const Work work{.items = result.elements(),
                  .scalars = inner < 8 || sizeof(T) > 4 ? taps : 0,
                  .bytes = (taps + 1) * Index{sizeof(T)}};
  planner.add_step("resize", work,
                   Interpolation<T>{planner.read<T>(source), planner.read<Index>(offsets),
                                    planner.read<T>(weights), planner.write<T>(result), blend, taps,
                                    pass.count, inner, inner * pass.sampling.from});
  return result;
}

}  // namespace weft::detail
