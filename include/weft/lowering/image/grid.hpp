// The operators GridSample, which reads an image at given positions, and AffineGrid, which makes
// such positions.
//
// A position is a coordinate for each spatial axis, the innermost axis first, that runs from -1 to
// 1 across the image. GridSample turns it into *taps*: the pixels around it, each with a weight.
// The kernel of Resize then blends their channels.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "weft/lowering/elementwise/binary.hpp"
#include "weft/lowering/image/resize.hpp"
#include "weft/lowering/table.hpp"

namespace weft::detail {

/// Where GridSample looks along one axis.
struct GridMethod {
  enum class Filter : std::uint8_t { linear, nearest, cubic };
  enum class Padding : std::uint8_t { zeros, border, reflection };

  Filter filter;
  Padding padding;
  bool aligns_corners;

  [[nodiscard]] Index most_taps() const noexcept {
    return filter == Filter::cubic ? 4 : filter == Filter::linear ? 2 : 1;
  }

  /// Finds the taps of a coordinate on an axis of that size, and returns their number. Those that
  /// fall on padding of zeros are left out.
  template <class T>
  Index find_taps(T coordinate, Index size, Index* places, T* weights) const noexcept {
    const auto extent = static_cast<T>(size);
    T x =
        aligns_corners ? (coordinate + 1) / 2 * (extent - 1) : ((coordinate + 1) * extent - 1) / 2;
    // This also gives NaN a place. Beyond the bound, a float32 has no fraction anyway.
    constexpr T far = 0x1p40;
    x = x > -far ? std::min(x, far) : -far;
    const T floor = filter == Filter::nearest ? std::rint(x) : std::floor(x);
    const Index first = static_cast<Index>(floor) - (filter == Filter::cubic ? 1 : 0);
    Index count = 0;
    for (Index place = first; place < first + most_taps(); ++place) {
      const bool is_inside = place >= 0 && place < size;
      if (!is_inside && padding == Padding::zeros) continue;
      places[count] = is_inside ? place : padded_place(place, size);
      const auto steps = static_cast<T>(place - static_cast<Index>(floor));
      weights[count++] = weight(std::abs(x - floor - steps));
    }
    return count;
  }

 private:
  [[nodiscard]] Index padded_place(Index place, Index size) const noexcept {
    if (padding == Padding::border || size == 1) return std::clamp<Index>(place, 0, size - 1);
    // The mirrors stand on the outermost pixels if the corners are aligned, and otherwise beside.
    const Index period = aligns_corners ? 2 * size - 2 : 2 * size;
    const Index phase = (place % period + period) % period;
    return phase < size ? phase : period - phase - (aligns_corners ? 0 : 1);
  }

  template <class T>
  [[nodiscard]] T weight(T distance) const noexcept {
    if (filter != Filter::cubic) return filter == Filter::linear ? 1 - distance : 1;
    return static_cast<T>(cubic_weight(distance, -0.75));
  }
};

/// The body of the step. An item is one piece of the channels at one position.
template <class T>
struct GridSampling {
  static constexpr std::size_t most_taps = 64;  ///< For a cubic filter over three axes.

  GridMethod method;
  Shape sizes;  ///< Of the input, which is channels-last.
  Shape strides;
  Index positions;  ///< For each image of the batch.
  Index piece;
  Index pieces;
  BlendKernel<T> blend;
  Ref<const T> image;
  Ref<const T> grid;
  Ref<T> out;

  void operator()(const Tile& tile) const noexcept {
    std::array<Index, most_taps> offsets;
    std::array<T, most_taps> weights;
    for (Index item = tile.begin; item < tile.end; ++item) {
      const Index position = pieces == 1 ? item : item / pieces;
      const Index channel = (item - position * pieces) * piece;
      const Index count = std::min(piece, sizes[1] - channel);
      const Index taps = find_taps(tile[grid] + position * (sizes.rank() - 2), offsets, weights);
      const T* const from = tile[image] + position / positions * strides[0] + channel;
      T* const to = tile[out] + position * sizes[1] + channel;
      if (taps >= 2) {
        blend(to, from, offsets.data(), weights.data(), taps, count);
      } else {
        for (Index i = 0; i < count; ++i) to[i] = taps == 0 ? 0 : from[offsets[0] + i] * weights[0];
      }
    }
  }

  /// The taps in all axes together are every combination of those in each.
  Index find_taps(const T* coordinates, std::array<Index, most_taps>& offsets,
                  std::array<T, most_taps>& weights) const noexcept {
    Index taps = 1;
    offsets[0] = 0;
    weights[0] = 1;
    for (Index axis = sizes.rank() - 1; axis >= 2; --axis) {
      std::array<Index, 4> places{};
      std::array<T, 4> shares{};
      const Index count =
          method.find_taps(read_once(*coordinates++), sizes[axis], places.data(), shares.data());
      for (Index k = count - 1; k >= 0; --k) {
        for (Index i = 0; i < taps; ++i) {
          offsets[to_size(k * taps + i)] = offsets[to_size(i)] + places[to_size(k)] * strides[axis];
          weights[to_size(k * taps + i)] = weights[to_size(i)] * shares[to_size(k)];
        }
      }
      taps *= count;
    }
    return taps;
  }
};

/// T is the type of both operands. The result is channels-last.
template <class T>
Operand sample_grid(Planner& planner, const GridMethod& method, const Operand& x,
                    const Operand& positions, const Shape& shape) {
  const Shape order = order_with_last(x.rank(), 1);
  const Operand image = dense(planner, x, order);
  const Operand grid = dense(planner, positions);
  Operand result = planner.allocate(x.type(), shape, order);
  Index taps = 1;
  for (Index axis = 2; axis < x.rank(); ++axis) taps *= method.most_taps();
  const Work channel{.scalars = sizeof(T) > 4 ? taps : 0, .bytes = (taps + 1) * Index{sizeof(T)}};
  const Index piece = even_piece(shape[1], count_in_item(channel));
  const Index pieces = ceil_div(shape[1], piece);
  const Work work{.items = result.elements() / shape[1] * pieces,
                  .scalars = 40 * method.most_taps() * (x.rank() - 2) + (8 + piece / 8) * taps +
                             piece * channel.scalars,
                  .bytes = piece * channel.bytes + taps * bytes_per_jump(span_bytes(image))};
  planner.add_step(
      "grid sample", work,
      GridSampling<T>{method, image.shape(), image.strides(),
                      shape.slice(2, shape.rank()).elements(), piece, pieces, blend_kernel<T>(),
                      planner.read<T>(image), planner.read<T>(grid), planner.write<T>(result)});
  return result;
}

inline Lowering grid_sample_op(const Setup& setup) {
  // Before opset 20 the first two were called by the last two names.
  const int mode = choice_of(setup, "mode", {"linear", "nearest", "cubic", "bilinear", "bicubic"});
  const GridMethod method{static_cast<GridMethod::Filter>(mode < 3 ? mode : 2 * (mode - 3)),
                          static_cast<GridMethod::Padding>(
                              choice_of(setup, "padding_mode", {"zeros", "border", "reflection"})),
                          setup.attributes().flag("align_corners")};
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Operand& x = in[0];
    const Shape& grid = in[1].shape();
    const Index rank = x.rank();
    require_floats(in[1].type());
    require(rank >= 3 && grid.rank() == rank && grid[0] == x.shape()[0] && grid.back() == rank - 2,
            "the grid ", grid, " does not fit the input ", x.shape());
    if (rank > 5) fail_unsupported("more than three spatial axes are not supported");
    const Shape shape = spliced(x.shape(), 2, rank, grid.slice(1, rank - 1));
    if (shape.elements() == 0) return planner.allocate(x.type(), shape);
    require(x.elements() > 0, "the empty shape ", x.shape(), " cannot be sampled");
    const Operand image = as_real(planner, x, x.type());
    const Operand positions = cast(planner, in[1], image.type());
    return cast(planner,
                image.type() == DataType::f32
                    ? sample_grid<float>(planner, method, image, positions, shape)
                    : sample_grid<double>(planner, method, image, positions, shape),
                x.type());
  };
}

inline Lowering affine_grid_op(const Setup& setup) {
  const bool aligns_corners = setup.attributes().flag("align_corners");
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Shape sizes = shape_from(in[1], "size");
    const Index axes = sizes.rank() - 2;
    require_floats(in[0].type());
    require((axes == 2 || axes == 3) && in[0].shape() == Shape{sizes[0], axes, axes + 1}, "theta ",
            in[0].shape(), " does not fit the size ", sizes);
    // A column of theta is [batch, 1..., coordinate], to broadcast over the positions.
    const auto column = [&](Index number) {
      Operand part = in[0].selected(2, number);
      while (part.rank() < sizes.rank()) part = part.unsqueezed(1);
      return Term(planner, part);
    };
    Term grid = column(axes);
    for (Index axis = 0; axis < axes; ++axis) {
      Shape along = Shape::filled(sizes.rank(), 1);
      const auto size = static_cast<double>(along[1 + axis] = sizes[2 + axis]);
      const Operand places = tabulated(planner, in[0].type(), along, 10, [=](Index i) {
        const auto twice = static_cast<double>(2 * i);
        return (aligns_corners ? twice / std::max(size - 1, 1.0) : (twice + 1) / size) - 1;
      });
      grid = grid + column(axes - 1 - axis) * Term(planner, places);
    }
    return grid.operand();
  };
}

}  // namespace weft::detail
