// The step that transforms lines which are short enough for the kernel of kernels/fourier.hpp. An
// item is one call of that kernel: as many lines as a vector has lanes.
#pragma once

#include <optional>

#include "weft/kernels/fourier.hpp"
#include "weft/lowering/signal/roots.hpp"

namespace weft::detail {

/// What to make of each line of an operand [batch, lines, elements, parts]. The elements of a line
/// are contiguous, but lines may overlap. The result is [batch * lines, kept, 2].
struct Transform {
  Index length;  ///< A line is padded with zeros to this length, and is not longer.
  Index kept;    ///< The bins that are wanted, from the first.
  bool is_inverse = false;
  double scale = 1;
  Operand window{};  ///< A dense list of real factors, one for each element, or absent.
};

/// Takes the next radix out of `rest`. Returns 0 if no factor is small enough.
inline Index take_radix(Index& rest) noexcept {
  Index radix = rest % 4 == 0 ? 4 : 2;
  while (radix <= largest_radix && rest % radix != 0) ++radix;
  if (radix > largest_radix) return 0;
  rest /= radix;
  return radix;
}

/// The operations of all passes, with their loads and stores.
inline Index butterfly_operations(const Shape& radices) {
  Index each = 0;
  for (const Index radix : radices)
    each += radix == 4 ? 10 : radix <= 5 ? 3 * radix : 2 * radix + 8;
  return each * radices.elements();
}

/// The radices for that many complex points, if one call of the kernel on them is a short item.
/// Cores with narrow vectors may be much slower, as `item_nanoseconds` explains.
inline std::optional<Shape> short_radices(Index points) {
  const Index most_points = vector_lanes() >= 8 ? 1024 : 512;
  const Index most_operations = 64 * most_points;
  if (points > most_points) return std::nullopt;
  Shape radices;
  while (points > 1) {
    radices.push_back(take_radix(points));
    if (radices.back() == 0) return std::nullopt;
  }
  return butterfly_operations(radices) <= most_operations ? std::optional(radices) : std::nullopt;
}

template <class T>
Operand add_short_transform(Planner& planner, const Operand& x, const Transform& how,
                            const FourierShape& shape) {
  auto* kernel = portable::fourier::transform<T>;
  Index width = 1;
  if constexpr (std::is_same_v<T, float>) {
    kernel = WEFT_FOR_ISA(best_isa(), fourier::transform<float>);
    width = vector_lanes();
  }
  const Index per_batch = x.shape()[1];
  const Index lines = x.shape()[0] * per_batch;
  const Index batch_stride = x.strides()[0];
  const Index line_stride = x.strides()[1];
  const Operand root_table = roots_of_unity(planner, x.type(), shape.length, shape.length);
  const Operand place_table =
      tabulated(planner, DataType::s32, {shape.points()}, 60,
                [shape](Index bin) { return static_cast<double>(shape.place_of(bin)); });
  Operand result = planner.allocate(x.type(), {lines, shape.kept, 2});
  const auto from = planner.read<T>(x);
  const auto roots = planner.read<T>(root_table);
  const auto places = planner.read<std::int32_t>(place_table);
  const auto window = planner.read<T>(how.window);
  const auto to = planner.write<T>(result);
  const Index values = shape.given * shape.parts + 2 * shape.kept;
  const Index operations = butterfly_operations(shape.radices) + 8 * values;
  const Work work{.items = ceil_div(lines, width),
                  .flops = width > 1 ? 2 * width * operations : 0,
                  .scalars = width > 1 ? 200 : operations,
                  .bytes = std::min(width, lines) * values * Index{sizeof(T)}};
  planner.add_step("fourier", work, [=, scale = static_cast<T>(how.scale)](const Tile& tile) {
    T* const buffer = tile.scratch<T>(2 * shape.points() * width);
    FourierCall<T> call{shape, tile[roots], tile[places], tile[window], scale, buffer};
    Index batch = tile.begin * width / per_batch;
    Index line = tile.begin * width % per_batch;
    for (Index item = tile.begin; item < tile.end; ++item) {
      call.count = std::min(width, lines - item * width);
      for (Index i = 0; i < call.count; ++i) {
        call.lines[to_size(i)] = tile[from] + batch * batch_stride + line * line_stride;
        if (++line < per_batch) continue;
        line = 0;
        ++batch;
      }
      call.out = tile[to] + item * width * 2 * shape.kept;
      kernel(call);
    }
  });
  return result;
}

}  // namespace weft::detail
