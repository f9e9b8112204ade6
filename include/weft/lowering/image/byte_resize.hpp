// Resize from one 8-bit tensor to another. A bilinear resize of an image is one step that blends
// four pixels for each output. Any other goes through floats.
#pragma once

#include "weft/lowering/image/resize.hpp"
#include "weft/lowering/quantized/by_reals.hpp"

namespace weft::detail {

/// Its inputs are those of Resize, and then the scale and the zero point of each side.
class QuantizedResize {
 public:
  explicit QuantizedResize(const Setup& setup) : resize_(setup, false) {}

  Lowered plan(Planner& planner, const Operands& in) const {
    Quantized x{in[0], in[4], in[5]};
    require(x.scale && in[7], "the scales and zero points cannot be left out");
    x.check_per_tensor("X");
    const std::vector<AxisSampling> axes = resize_.sample(in);
    const auto is_bilinear = [](const AxisSampling& axis) {
      return axis.filter == ResizeMethod::Filter::linear && axis.taps() == 2 && axis.to > 0 &&
             axis.mapping != ResizeMethod::Mapping::tf_crop_and_resize;
    };
    if (axes.size() != 4 || x.values.elements() == 0 || !axes[0].is_identity() ||
        !axes[1].is_identity() || !is_bilinear(axes[2]) || !is_bilinear(axes[3]) ||
        axes[1].to < vector_lanes()) {
      Lowered reals = resize_.plan(planner, Operands({reals_of(planner, x), in[1], in[2], in[3]}));
      return codes_of(planner, state_of(reals).outputs[0], in[7].type(), in[6], in[7]);
    }

    x.values = with_unit_stride(planner, x.values, 1);
    const Shape strides = x.values.strides();
    const Shape shape{axes[0].to, axes[1].to, axes[2].to, axes[3].to};
    const Quantized y = quantized_output(planner, in[7].type(), shape, {0, 2, 3, 1}, in[6], in[7]);
    std::array<Operand, 2> offsets;
    std::array<Operand, 2> weights;
    for (std::size_t i = 0; i < 2; ++i) {
      const Index axis = static_cast<Index>(i) + 2;
      offsets[i] = planner.allocate(DataType::s64, {shape[axis], 2});
      weights[i] = planner.allocate(DataType::f32, {shape[axis], 2});
      add_tap_table<float>(planner, {axes[i + 2], axis, 0, shape[axis]}, strides[axis], 2,
                           offsets[i], weights[i]);
    }

    const std::array places = {planner.read<Index>(offsets[0]), planner.read<Index>(offsets[1])};
    const std::array shares = {planner.read<float>(weights[0]), planner.read<float>(weights[1])};
    const CodingRef from(planner, x);
    const CodingRef to(planner, y);
    const auto source = planner.read<void>(x.values);
    const auto target = planner.write<void>(y.values);
    const Index channels = shape[1];
    const Work pixel{.items = y.values.elements() / channels,
                     .flops = 32 * channels,
                     .scalars = 16,
                     .bytes = 2 * channels};
    planner.add_step("resize int8", pixel,
                     [=, blend = best_element_kernels().blend](const Tile& tile) {
                       for (Index next = tile.begin; next < tile.end;) {
                         const Index column = next % shape[3];
                         const Index row = next / shape[3] % shape[2];
                         const Index count = std::min(shape[3] - column, tile.end - next);
                         const auto* image = static_cast<const std::uint8_t*>(tile[source]) +
                                             next / shape[3] / shape[2] * strides[0];
                         const Index* rows = tile[places[0]] + 2 * row;
                         const float* row_shares = tile[shares[0]] + 2 * row;
                         blend({{image + rows[0], image + rows[1]},
                                {row_shares[0], row_shares[1]},
                                tile[places[1]] + 2 * column,
                                tile[shares[1]] + 2 * column,
                                count,
                                channels,
                                from(tile),
                                to(tile),
                                static_cast<std::uint8_t*>(tile[target]) + next * channels});
                         next += count;
                       }
                     });
    return y.values;
  }

 private:
  ResizeOp resize_;
};

}  // namespace weft::detail
