// The loop of an 8-bit depthwise convolution. band.hpp explains how to call it.
//
// Its kernel (kernels/quantized/depthwise.hpp) goes through a band once for each block of channels,
// with that block's constants in registers. So its bands are several rows high, and narrow enough
// to stay in the cache meanwhile. The window has one part.
#pragma once

#include "weft/compute/window/band.hpp"
#include "weft/core/detail/checks.hpp"
#include "weft/kernels/cost_model.hpp"
#include "weft/kernels/quantized/depthwise.hpp"

namespace weft::detail {

static_assert(ByteDepthwiseCall::most_taps <= WindowParts::most_taps);

inline Index window_rows(const Window& window) noexcept {
  return window[0].kernel * window[1].kernel;
}

/// The scratch holds the list of input rows.
inline Index byte_depthwise_scratch_bytes(const WindowLayout& layout,
                                          const OutputBand& band) noexcept {
  return band.rows * window_rows(layout.window()) * Index{sizeof(void*)};
}

struct ByteDepthwiseOperands {
  Coding coding;             ///< Of the input.
  const std::byte* weights;  ///< Packed in the kernel's format, from the layout's channel 0.
  SumEpilogue epilogue;      ///< Likewise from channel 0.
};

/// The band begins with a whole block of channels. The output has the type that the epilogue names.
inline void byte_depthwise_band(const ByteDepthwiseKernel& kernel,
                                const BandCall<std::uint8_t, std::byte>& call,
                                const ByteDepthwiseOperands& with) noexcept {
  const WindowLayout& layout = call.layout;
  const OutputBand& band = call.band;
  const auto& [depth, height, width] =
      static_cast<const std::array<WindowAxis, 3>&>(layout.window());
  WEFT_ASSERT(layout.parts.count() == 1 && band.channel % block_size == 0 &&
              with.epilogue.activation.kind <= ActivationKind::clamp);

  auto** const rows = static_cast<const std::uint8_t**>(call.scratch);
  for (Index out = band.row, next = 0; out < band.row + band.rows; ++out) {
    for (Index z = 0; z < depth.kernel; ++z) {
      const Index plane = depth.position(band.plane, z);
      for (Index y = 0; y < height.kernel; ++y) {
        const Index row = height.position(out, y);
        const bool inside = plane >= 0 && plane < depth.input && row >= 0 && row < height.input;
        rows[next++] = inside ? call.input_row(plane, row) : nullptr;
      }
    }
  }
  const DepthwiseFormat format = kernel.format(window_rows(layout.window()), width.kernel);
  kernel.convolve({.rows = rows,
                   .channels = band.channels,
                   .width = width.input,
                   .pixel_stride = layout.input.pixel,
                   .coding = with.coding,
                   .origin = width.position(band.pixel, 0),
                   .stride = width.stride,
                   .dilation = width.dilation,
                   .format = format,
                   .weights = with.weights + band.channel / block_size * format.block_bytes(),
                   .out = call.output,
                   .out_rows = band.rows,
                   .out_pixels = band.pixels,
                   .out_row_stride = layout.output.row,
                   .out_stride = layout.output.pixel,
                   .epilogue = with.epilogue.from_channel(band.channel)});
}

/// The cost of one output pixel, for one block of channels.
inline Work byte_depthwise_work(const Window& window) noexcept {
  const WindowAxis& width = window[2];
  const ByteDepthwiseCall call{.stride = width.stride,
                               .dilation = width.dilation,
                               .format = {.rows = window_rows(window), .width = width.kernel}};
  const bool slides = call.slides() && best_isa() != Isa::portable;
  return {.flops = block_size * (3 * window.taps() + 12),
          .scalars = slides ? 0 : 4 * window.taps(),
          .bytes = block_size * (1 + std::min(window[1].stride * width.stride, window.taps()))};
}

/// Cuts the output along the channels, the height and the width, in that order.
inline BandGrid byte_depthwise_bands(const WindowLayout& layout) {
  constexpr Index scalars_per_row = 40;
  constexpr Index scalars_per_block = 100;
  const Window& window = layout.window();
  const Work each = byte_depthwise_work(window);
  const Index most = count_in_item(each);
  const Index blocks = ceil_div(layout.channels, block_size);

  // All of a cache line is used while it is there, if a band has that many channels.
  const Index least_blocks = std::min(blocks, cache_line / block_size);
  OutputBand band;
  band.pixels = std::min(window[2].output, even_piece(window[2].output, most / least_blocks, 8));
  band.rows = even_piece(window[1].output, std::min<Index>(most / least_blocks / band.pixels, 64));
  band.channels = even_piece(layout.channels, most / band.pixels / band.rows * block_size,
                             least_blocks * block_size);
  const Index used = ceil_div(std::min(band.channels, layout.channels), block_size);
  const Index count = used * band.rows * band.pixels;
  return {
      layout,
      band,
      {.flops = count * each.flops,
       .scalars = count * each.scalars + used * (scalars_per_block + band.rows * scalars_per_row),
       .bytes = count * each.bytes},
      byte_depthwise_scratch_bytes(layout, band)};
}

}  // namespace weft::detail
