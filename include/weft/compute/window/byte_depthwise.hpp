// The loop of an 8-bit depthwise convolution. band.hpp explains how to call it.
//
// Its kernel (kernels/quantized/depthwise.hpp) first *stages* the input of a band in the scratch,
// as 16-bit pairs. Neighbouring output rows read mostly the same input rows, so unlike the row
// kernels it does several output rows in one call, and its bands are patches that are several rows
// high.
#pragma once

#include "weft/compute/window/band.hpp"
#include "weft/core/detail/checks.hpp"
#include "weft/kernels/cost_model.hpp"
#include "weft/kernels/quantized/depthwise.hpp"

namespace weft::detail {

/// The parts for this loop's layout. The kernel stages all the pixels from a part's first tap to
/// its last, so with a large dilation a part has fewer taps, to keep them within the scratch.
inline WindowParts byte_depthwise_parts(const Window& window) {
  constexpr Index widest_span = 1024;
  const Index fitting = widest_span / window[2].dilation + 1;
  return WindowParts(
      window, std::min(window[2].kernel > fitting ? fitting : INT32_MAX, WindowParts::most_taps));
}

/// Whether one call of the kernel can do several output rows, which needs the input rows of a part
/// to be adjacent ones of one plane.
inline bool shares_input_rows(const WindowLayout& layout) noexcept {
  return layout.parts.largest_kernel(0) == 1 && layout.window()[1].dilation == 1;
}

/// The sizes and strides of a call of the kernel, for a part of the window and a band.
inline ByteDepthwiseCall byte_depthwise_call(const WindowLayout& layout, const Window& part,
                                             const OutputBand& band) noexcept {
  return {.kernel_rows = part[0].kernel * part[1].kernel,
          .row_step = part[1].stride,
          .channels = band.channels,
          .width = part[2].input,
          .pixel_stride = layout.input.pixel,
          .origin = part[2].position(band.pixel, 0),
          .kernel = part[2].kernel,
          .stride = part[2].stride,
          .dilation = part[2].dilation,
          .weight_stride = layout.channels,
          .out_rows = shares_input_rows(layout) ? band.rows : 1,
          .out_pixels = band.pixels,
          .out_row_stride = layout.output.row,
          .out_stride = layout.output.pixel};
}

/// The scratch begins with the list of input rows, and the kernel's own scratch follows.
inline Index row_pointer_bytes(const ByteDepthwiseCall& call) noexcept {
  return round_up(call.row_count() * Index{sizeof(void*)}, cache_line);
}

inline Index byte_depthwise_scratch_bytes(const WindowLayout& layout,
                                          const OutputBand& band) noexcept {
  const ByteDepthwiseCall largest = byte_depthwise_call(layout, layout.parts[0].window, band);
  return row_pointer_bytes(largest) + largest.scratch_bytes();
}

struct ByteDepthwiseOperands {
  Coding coding;                ///< Of the input.
  const std::int32_t* weights;  ///< [taps, channels], dense, with their zero points subtracted.
  SumEpilogue epilogue;         ///< From the layout's channel 0.

  /// Where the sums wait between the parts of a window: the first is needed from two parts on, and
  /// the second from three. Like the output, each points to the band's first element and has the
  /// output's strides. A part reads one and writes the other, since the kernel may do a channel
  /// twice.
  std::array<std::int32_t*, 2> sums{};
};

/// The output has the type that the epilogue names, and only the last part writes it. The scratch
/// has `byte_depthwise_scratch_bytes`.
inline void byte_depthwise_band(ByteDepthwiseKernel kernel,
                                const BandCall<std::uint8_t, std::byte>& call,
                                const ByteDepthwiseOperands& with) noexcept {
  const WindowLayout& layout = call.layout;
  const OutputBand& band = call.band;
  const auto [part, first_tap] = layout.parts[call.part];
  auto** const rows = static_cast<const std::uint8_t**>(call.scratch);
  ByteDepthwiseCall patch = byte_depthwise_call(layout, part, band);
  patch.rows = rows;
  patch.coding = with.coding;
  patch.weights = with.weights + first_tap * layout.channels + band.channel;
  patch.scratch = static_cast<std::byte*>(call.scratch) + row_pointer_bytes(patch);
  void* out = with.sums[to_size(call.part % 2)];  // The default epilogue writes plain sums.
  if (call.part + 1 == layout.parts.count()) {
    out = call.output;
    patch.epilogue = with.epilogue.from_channel(band.channel);
  }
  WEFT_ASSERT(out != nullptr && patch.epilogue.activation.kind <= ActivationKind::clamp);
  const Index rows_per_plane = (patch.out_rows - 1) * patch.row_step + part[1].kernel;
  for (Index done = 0; done < band.rows; done += patch.out_rows) {
    for (Index z = 0; z < part[0].kernel; ++z) {
      const Index plane = part[0].position(band.plane, z);
      for (Index y = 0; y < rows_per_plane; ++y) {
        const Index row = part[1].position(band.row + done, y);
        const bool inside = plane >= 0 && plane < part[0].input && row >= 0 && row < part[1].input;
        rows[z * rows_per_plane + y] = inside ? call.input_row(plane, row) : nullptr;
      }
    }
    const Index at = done * layout.output.row;
    if (call.part > 0) patch.carried = with.sums[to_size((call.part - 1) % 2)] + at;
    patch.out = static_cast<std::byte*>(out) + at * size_of(patch.epilogue.conversion.output);
    kernel(patch);
  }
}

/// The cost of the largest part of the window for one band.
inline Work byte_depthwise_work(const WindowLayout& layout, const OutputBand& band) {
  const ByteDepthwiseCall call = byte_depthwise_call(layout, layout.parts[0].window, band);
  const Index lanes = vector_lanes();
  const Index used = std::min(layout.channels, band.channels);
  const Index pairs = call.kernel_rows * call.pairs();
  const Index staged = call.row_count() * call.staged_width() + pairs;
  const Index pixels = band.rows * round_up(band.pixels, byte_depthwise_pixels);
  return {.flops = round_up(used, lanes) * (pixels * (4 * pairs + 16) + 8 * staged),
          // Less than a vector of channels is loaded and stored byte by byte.
          .scalars = layout.channels < lanes ? 24 * staged + 16 * pixels : 0,
          .bytes = pixels * used * (1 + call.row_step * call.stride)};
}

/// Halves a band until it is short enough for an item, first in the ways that add the least
/// staging. Each band stages its own margins and weights, so small bands waste work, and on a fast
/// core a band may take twice as long as other items.
inline OutputBand shortened(const WindowLayout& layout, OutputBand band) {
  const double longest = item_nanoseconds() * (vector_lanes() >= 8 ? 2 : 1);
  while (estimated_nanoseconds(byte_depthwise_work(layout, band)) > longest) {
    if (band.channels > most_lanes && (band.channels > cache_line || band.rows == 1)) {
      band.channels = round_up(band.channels / 2, most_lanes);
    } else if (band.rows > 1) {
      band.rows = ceil_div(band.rows, 2);
    } else if (band.pixels > 2 * byte_depthwise_pixels) {
      band.pixels = round_up(band.pixels / 2, byte_depthwise_pixels);
    } else {
      break;
    }
  }
  return band;
}

/// Cuts the output into patches whose staged input stays in the L1 cache.
inline BandGrid byte_depthwise_bands(const WindowLayout& layout) {
  constexpr Index most_staged_pairs = 768;  // With AVX2, these vectors take 24 KiB.
  constexpr Index most_input_pixels = 128;  // Of a row, which leaves room for six staged rows.
  constexpr Index most_products = 400'000;  // A first guess at an item, which `shortened` checks.
  constexpr Index products_per_epilogue = 4;
  const Window part = layout.parts[0].window;
  const auto& [depth, height, width] = static_cast<const std::array<WindowAxis, 3>&>(part);
  const Index results = most_products / (part.taps() + products_per_epilogue);
  OutputBand band;
  band.pixels = even_piece(
      width.output,
      std::min(results / most_lanes, std::max(most_input_pixels / width.stride, width.extent())),
      byte_depthwise_pixels);
  if (shares_input_rows(layout)) {
    const Index input_rows =
        most_staged_pairs / byte_depthwise_call(layout, part, band).staged_width();
    band.rows = even_piece(height.output,
                           std::min((input_rows - height.kernel) / height.stride + 1,
                                    results / band.pixels / std::min(layout.channels, cache_line)));
  }
  band.channels = even_piece(layout.channels, results / band.pixels / band.rows, most_lanes);
  band = shortened(layout, band);

  Work work = byte_depthwise_work(layout, band);
  if (layout.parts.count() > 1) {  // Each pixel's sums are a run of their own, read and written.
    const Index span = 4 * span_elements(layout, &WindowAxis::output, layout.output);
    work.bytes += 2 * band.rows * band.pixels *
                  (4 * std::min(layout.channels, band.channels) + bytes_per_jump(span));
  }
  return {layout, band, work, byte_depthwise_scratch_bytes(layout, band)};
}

}  // namespace weft::detail
