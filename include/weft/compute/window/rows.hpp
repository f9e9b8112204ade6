// Drives the row kernels (kernels/window/rows.hpp) over a band. It is the common part of the
// float32 depthwise loop and of all the pooling loops; band.hpp explains the terms.
//
// A row kernel computes one output row from a list of the input rows under the window, and itself
// skips the pixels that lie in the padding at either side. Padding above and below needs no code at
// all: those rows are left out of the list.
//
// The scratch holds that list, and behind it the *spare* memory of the loops.
#pragma once

#include "weft/compute/window/band.hpp"
#include "weft/core/detail/checks.hpp"
#include "weft/kernels/cost_model.hpp"
#include "weft/kernels/window/rows.hpp"

namespace weft::detail {

inline constexpr Index row_list_bytes = WindowParts::most_taps * Index{sizeof(WindowRow)};

/// The scratch that any loop over the row kernels needs for a band of that size. The spare memory
/// has a float for each pixel or, if the window has several parts, a row of results and one of
/// zeros.
inline Index row_scratch_bytes(const WindowLayout& layout, const OutputBand& band) noexcept {
  const Index floats = layout.parts.count() > 1 ? (band.pixels + 1) * band.channels : band.pixels;
  return row_list_bytes + floats * Index{sizeof(float)};
}

template <class T>
T* spare_memory(void* scratch) noexcept {
  return static_cast<T*>(scratch) + row_list_bytes / Index{sizeof(T)};
}

/// Calls `visit(row_call, y)` for each output row y of the band, with all of `row_call` set except
/// its bias and its activation. `weights` is [taps of the whole window, channels], or null.
template <class T, class Visit>
void for_each_row(const BandCall<T>& call, const float* weights, const Visit& visit) {
  const WindowLayout& layout = call.layout;
  const OutputBand& band = call.band;
  const Window& whole = layout.window();
  WEFT_ASSERT(layout.parts.largest_taps() <= WindowParts::most_taps);
  const auto [part, first_tap] = layout.parts[call.part];
  const auto& [depth, height, width] = static_cast<const std::array<WindowAxis, 3>&>(part);
  auto* const rows = static_cast<WindowRowOf<T>*>(call.scratch);
  WindowRowCallOf<T> row_call{.rows = rows,
                              .channels = band.channels,
                              .width = width.input,
                              .pixel_stride = layout.input.pixel,
                              .origin = width.position(band.pixel, 0),
                              .kernel = width.kernel,
                              .stride = width.stride,
                              .dilation = width.dilation,
                              .out_pixels = band.pixels,
                              .out_stride = layout.output.pixel,
                              .weight_stride = layout.channels,
                              .is_streamed = layout.is_streamed && width.dilation == 1 &&
                                             band.channels == layout.input.pixel};
  const auto [first_z, end_z] = depth.taps_inside(band.plane);
  for (Index row = band.row; row < band.row + band.rows; ++row) {
    const auto [first_y, end_y] = height.taps_inside(row);
    row_call.row_count = 0;
    for (Index z = first_z; z < end_z; ++z) {
      for (Index y = first_y; y < end_y; ++y) {
        const Index tap = first_tap + (z * whole[1].kernel + y) * whole[2].kernel;
        rows[row_call.row_count++] = {
            call.input_row(depth.position(band.plane, z), height.position(row, y)),
            weights != nullptr ? weights + tap * layout.channels + band.channel : nullptr};
      }
    }
    row_call.out = call.output + (row - band.row) * layout.output.row;
    visit(row_call, row);
  }
}

/// Runs `kernel(row_call)` for the call's part of the window. The results of any part but the first
/// go to the spare memory, and each output then becomes `merge(output, result)`. That loop is
/// scalar, but it runs only once for the many taps of a part.
template <class T, class Kernel, class Merge>
void run_part(const BandCall<T>& call, const WindowRowCallOf<T>& row_call, const Kernel& kernel,
              const Merge& merge) noexcept {
  if (call.part == 0) return kernel(row_call);
  WindowRowCallOf<T> apart = row_call;
  apart.out = spare_memory<T>(call.scratch);
  apart.out_stride = apart.channels;
  if (apart.bias != nullptr) {  // The first part has already added it.
    float* const zeros = spare_memory<float>(call.scratch) + apart.out_pixels * apart.channels;
    std::fill_n(zeros, apart.channels, 0.0F);
    apart.bias = zeros;
  }
  kernel(apart);
  for (Index pixel = 0; pixel < apart.out_pixels; ++pixel) {
    T* const out = row_call.out + pixel * row_call.out_stride;
    const T* const results = apart.out + pixel * apart.channels;
    for (Index c = 0; c < apart.channels; ++c) out[c] = merge(out[c], results[c]);
  }
}

/// How many of the pixels under a window have to come from memory. The others are still in the
/// cache, where the windows before it left them, unless the window spans too much memory for that.
inline Index new_pixels_per_output(const WindowLayout& layout) noexcept {
  constexpr Index longest_cached_span = 4 * cached_bytes;
  const std::array strides = {layout.input.plane, layout.input.row, layout.input.pixel};
  Index pixels = 1;
  for (std::size_t axis = 0; const WindowAxis& side : layout.window()) {
    const Index step = std::abs(strides[axis++]) * layout.element_bytes;
    const bool is_kept = std::min(side.extent(), side.input) * step <= longest_cached_span;
    const Index fresh = side.input / std::max<Index>(side.output, 1);
    pixels *= is_kept ? std::min(side.kernel, std::max(side.stride, fresh)) : side.kernel;
  }
  return std::min(pixels, layout.parts.largest_taps());
}

/// What a row kernel spends on one vector of channels, besides two flops for each tap and lane.
struct RowCosts {
  Index scalars_per_tap = 2;  ///< The general kernels check each tap against the edges.
  Index flops_per_output = 0;
};

/// Cuts the output into bands of one row. Where a row is too much for an item, it is cut along the
/// width first, because that keeps each band's memory contiguous, and then along the channels.
inline BandGrid row_bands(const WindowLayout& layout, const RowCosts& costs) {
  // A hardware prefetcher follows only so many streams. With more, the core waits for each line,
  // and the estimate counts those bytes three times.
  constexpr Index most_streams = 16;
  constexpr Index scalars_per_band = 80;  // Finding the band and listing its input rows.
  const Index lanes = vector_lanes();
  const Index channels = layout.channels;
  const Index taps = layout.parts.largest_taps();
  const Index new_pixels = new_pixels_per_output(layout);
  const Index waits = new_pixels > most_streams && layout.is_streamed ? 3 : 1;
  // With fewer channels than lanes, each tap is a partial load, which is several times as slow.
  const Index scalars_per_tap = costs.scalars_per_tap + (channels < lanes ? 3 : 0);
  const Work vector{
      .flops = lanes * (2 * taps + costs.flops_per_output),
      .scalars = scalars_per_tap * taps,
      .bytes = std::min(lanes, channels) * layout.element_bytes * (1 + waits * new_pixels)};
  const Index most = count_in_item(vector);
  const Index width = layout.window()[2].output;
  OutputBand band;
  band.pixels =
      even_piece(width, most / std::max<Index>(ceil_div(channels, lanes), 1), window_pixels);
  band.channels = even_piece(channels, most / std::min(band.pixels, width + 1) * lanes, most_lanes);

  const Index pixels = std::min(band.pixels, width);
  const Index vectors = pixels * ceil_div(std::min(band.channels, channels), lanes);
  // A slice of the channels is a separate run of memory in each pixel.
  const Index jumps = band.channels < channels ? pixels * new_pixels : 0;
  const Index span = span_elements(layout, &WindowAxis::input, layout.input) * layout.element_bytes;
  return {layout,
          band,
          {.flops = vectors * vector.flops,
           .scalars = vectors * vector.scalars + scalars_per_band,
           .bytes = vectors * vector.bytes + jumps * bytes_per_jump(span)},
          row_scratch_bytes(layout, band)};
}

}  // namespace weft::detail
