// The operators QLinearAveragePool and QLinearGlobalAveragePool, which average bytes.
#pragma once

#include "weft/lowering/pooling.hpp"
#include "weft/lowering/quantized/element_steps.hpp"

namespace weft::detail {

/// `input` is a volume with contiguous channels.
inline void add_byte_average(Planner& planner, const Window& window, bool counts_padding,
                             const Quantized& input, const Quantized& output) {
  // A large window takes several rounds, and bytes cannot hold the sums in between.
  if (window.taps() > WindowParts::most_taps) {
    const Operand reals = planner.allocate(DataType::f32, input.values.shape(), channels_last());
    const Operand means = planner.allocate(DataType::f32, output.values.shape(), channels_last());
    recode(planner, input, {reals});
    add_f32_pool(planner, window, PoolKind::average, counts_padding, reals, means);
    return recode(planner, {means}, output);
  }
  // Less than a vector of channels is loaded byte by byte.
  const bool is_narrow = input.values.shape()[1] < vector_lanes();
  const BandGrid grid = row_bands(window_layout(WindowParts(window), input.values, output.values),
                                  {.scalars_per_tap = is_narrow ? 12 : 3, .flops_per_output = 64});
  const BytePoolKernels* kernels = &WEFT_FOR_ISA(best_isa(), byte_pool_kernels);
  const CodingRef from(planner, input);
  const CodingRef to(planner, output);
  const auto loop = [=](const Tile& tile, const auto& call) {
    average_pool_band(*kernels, call, counts_padding, from(tile), to(tile));
  };
  add_band_step<std::uint8_t>(planner, "average pool int8", grid, input.values, output.values,
                              loop);
}

/// The means of [batch, pixels, channels], with contiguous channels, as float32 [batch, channels].
inline Operand byte_means(Planner& planner, const Quantized& input) {
  // An item is a cache line of channels, and a round is enough pixels to read 32 KiB of them.
  constexpr Index slice = cache_line;
  constexpr Index piece = 512;
  const Shape strides = input.values.strides();
  const Index pixels = input.values.shape()[1];
  const Index channels = input.values.shape()[2];
  const Index slices = ceil_div(channels, slice);
  Operand means = planner.allocate(DataType::f32, {input.values.shape()[0], channels});
  const auto kernel = best_element_kernels().sum_columns;
  const CodingRef coding(planner, input);
  const auto x = planner.read<std::byte>(input.values);
  const auto y = planner.write<float>(means);
  const Work work{.items = means.shape()[0] * slices,
                  .rounds = std::max<Index>(ceil_div(pixels, piece), 1),
                  .bytes = 4 * slice * std::min(pixels, piece)};
  planner.add_step("global average int8", work, [=](const Tile& tile) {
    const Index first = tile.round * piece;
    for (Index item = tile.begin; item < tile.end; ++item) {
      const Index channel = item % slices * slice;
      float* const out = tile[y] + item / slices * channels + channel;
      ElementCall call{.rows = std::min(piece, pixels - first),
                       .columns = std::min(slice, channels - channel),
                       .a = {tile[x] + item / slices * strides[0] + first * strides[1] + channel,
                             strides[1], false, coding(tile)},
                       .out = out};
      call.a.coding.scale /= static_cast<float>(pixels);
      if (first == 0) std::fill_n(out, call.columns, 0.0F);
      kernel(call);
    }
  });
  return means;
}

class QLinearAveragePool {
 public:
  QLinearAveragePool(Setup& setup, bool is_global)
      : attributes_(setup.attributes()),
        is_global_(is_global),
        counts_padding_(setup.attributes().flag("count_include_pad")),
        has_channels_last_(setup.attributes().flag("channels_last")) {
    require(is_global || !attributes_.kernel.empty(), "attribute \"kernel_shape\" is missing");
  }

  Lowered plan(Planner& planner, const Operands& in) const {
    Quantized x = quantized_input(in, 0, "X");
    require(x.values.rank() >= 3,
            "X needs a batch axis, a channel axis and a spatial axis, but is ", x.values.shape());
    const Shape order = order_with_last(x.values.rank(), 1);
    if (has_channels_last_) x.values = x.values.transposed(inverse(order));
    const Operand y = is_global_ ? pool_all(planner, x, in) : pool_windows(planner, x, in);
    return has_channels_last_ ? y.transposed(order) : y;
  }

 private:
  static Operand pool_all(Planner& planner, Quantized x, const Operands& in) {
    const Index rank = x.values.rank();
    const Shape sizes = x.values.shape();
    const Operand image =
        with_unit_stride(planner, x.values, 1).transposed(order_with_last(rank, 1));
    x.values = with_unit_stride(
        planner, reshape(planner, image, {sizes[0], sizes.slice(2, rank).elements(), sizes[1]}), 2);
    Quantized y =
        quantized_output(planner, x.values.type(), sizes.slice(0, 2), {0, 1}, in[3], in[4]);
    recode(planner, {byte_means(planner, x)}, y);
    while (y.values.rank() < rank) y.values = y.values.unsqueezed(2);
    return y.values;
  }

  Operand pool_windows(Planner& planner, Quantized x, const Operands& in) const {
    const Window window = attributes_.over(x.values.shape(), Shape(attributes_.kernel), true);
    x.values = with_unit_stride(planner, as_volume(x.values), 1);
    const Shape shape = window.output_shape(x.values.shape()[0], x.values.shape()[1]);
    const Quantized y =
        quantized_output(planner, x.values.type(), shape, channels_last(), in[3], in[4]);
    add_byte_average(planner, window, counts_padding_, x, y);
    return with_rank(y.values, in[0].rank());
  }

  WindowAttributes attributes_;
  bool is_global_;
  bool counts_padding_;
  bool has_channels_last_;
};

}  // namespace weft::detail
