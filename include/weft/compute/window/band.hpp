// The vocabulary of the loops that slide a window over each channel by itself: depthwise
// convolution and pooling, on float32 and on bytes.
//
// These loops know nothing of plans, tiles or operands. They take pointers, strides and scratch
// memory, so a test can call one directly, and one step can run several of them in turn.
//
// - The *layout* (`WindowLayout`) is what stays the same for a whole operation: the window, the
//   sizes and the strides. Images are volumes (see window.hpp) whose channels are contiguous.
// - A *band* (`OutputBand`) is the piece of the output that one call computes: some rows of one
//   plane of one image, and in those rows a range of the pixels and of the channels.
// - A *part* (parts.hpp) is a piece of the window. Nearly all windows have a single part.
// - The *grid* (`BandGrid`) cuts the whole output into bands that are short enough for a tile, and
//   estimates their cost. A caller that knows better may choose any other bands.
//
// The order of calls is:
//
//     const WindowLayout layout{WindowParts(window), batch, channels, ...};
//     const BandGrid grid = depthwise_bands(layout, activation);
//     for each part, in order:
//       for each band of the grid, in any order and on any thread:
//         depthwise_band(kernels, {layout, band, input, output, scratch, part}, weights, ...);
//
// A call's output pointer is to the first element of its band, not of a tensor, and its input may
// hold only the rows that the band reads. So either can be a small buffer that stays in the cache
// between two loops, with strides of its own in the layout.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "weft/compute/window/parts.hpp"
#include "weft/core/work.hpp"
#include "weft/platform/detail/caches.hpp"

namespace weft::detail {

/// In elements. The stride of the channels is always 1.
struct VolumeStrides {
  Index image = 0;
  Index plane = 0;
  Index row = 0;
  Index pixel = 0;
};

/// The position of a band's first element in the output, and then its sizes. None is 0.
struct OutputBand {
  Index image = 0;
  Index plane = 0;
  Index row = 0;
  Index pixel = 0;
  Index channel = 0;
  Index rows = 1;
  Index pixels = 1;
  Index channels = 1;

  /// Where the band begins in a whole output that has these strides.
  [[nodiscard]] Index offset(const VolumeStrides& by) const noexcept {
    return image * by.image + plane * by.plane + row * by.row + pixel * by.pixel + channel;
  }
};

struct WindowLayout {
  WindowParts parts;
  Index images;
  Index channels;
  Index element_bytes;  ///< Of the input.
  VolumeStrides input;
  VolumeStrides output;

  /// Whether the input is too large for the L2 cache, so that prefetching it pays.
  bool is_streamed = images * channels * window()[0].input * window()[1].input * window()[2].input >
                     cache_sizes().l2 / element_bytes;

  [[nodiscard]] const Window& window() const noexcept { return parts.whole(); }
};

/// What all the loops take: one part of the window, for one band.
template <class In, class Out = In>
struct BandCall {
  const WindowLayout& layout;
  OutputBand band;
  const In* input;  ///< Pixel 0 and channel 0 of the row `first_input_row`, in image 0 and plane 0.
  Out* output;      ///< The band's first element. The band overlaps neither input nor scratch.
  void* scratch;    ///< On a cache line. Each loop's header says how large.
  Index part = 0;   ///< Part 0 overwrites the output, and each later part continues from it.
  Index first_input_row = 0;  ///< Not 0 if the input is a buffer that lacks the earlier rows.

  /// The band's first channel in pixel 0 of an input row.
  [[nodiscard]] const In* input_row(Index plane, Index row) const noexcept {
    return input + OutputBand{band.image, plane, row - first_input_row, 0, band.channel}.offset(
                       layout.input);
  }
};

/// Covers the output with numbered bands, in the order in which a channels-last output lies in
/// memory. As the work of a step, a band is an item and a part of the window is a round.
class BandGrid {
 public:
  /// Bands have the sizes of `largest`, or less at the far edges. `each` is the cost of one part
  /// for such a band.
  BandGrid(const WindowLayout& layout, const OutputBand& largest, const Work& each,
           Index scratch_bytes) noexcept
      : layout_(layout),
        largest_(largest),
        slices_(ceil_div(layout.channels, largest.channels)),
        across_(ceil_div(layout.window()[2].output, largest.pixels)),
        down_(ceil_div(layout.window()[1].output, largest.rows)),
        work_(each),
        scratch_bytes_(scratch_bytes) {
    work_.items = layout.images * layout.window()[0].output * down_ * across_ * slices_;
    work_.rounds = layout.parts.count();
  }

  [[nodiscard]] const WindowLayout& layout() const noexcept { return layout_; }
  [[nodiscard]] const Work& work() const noexcept { return work_; }

  /// Enough for any band of the grid.
  [[nodiscard]] Index scratch_bytes() const noexcept { return scratch_bytes_; }

  [[nodiscard]] OutputBand operator[](Index item) const noexcept {
    const Window& window = layout_.window();
    const auto next_digit = [&](Index base) { return std::exchange(item, item / base) % base; };
    OutputBand band;
    band.channel = next_digit(slices_) * largest_.channels;
    band.pixel = next_digit(across_) * largest_.pixels;
    band.row = next_digit(down_) * largest_.rows;
    band.plane = next_digit(window[0].output);
    band.image = item;
    band.rows = std::min(largest_.rows, window[1].output - band.row);
    band.pixels = std::min(largest_.pixels, window[2].output - band.pixel);
    band.channels = std::min(largest_.channels, layout_.channels - band.channel);
    return band;
  }

 private:
  WindowLayout layout_;
  OutputBand largest_;
  // How many bands cover the channels, the width and the height.
  Index slices_;
  Index across_;
  Index down_;
  Work work_;
  Index scratch_bytes_;
};

/// From the first to the last element of a volume with the layout's images and channels, and with
/// the `size` (`&WindowAxis::input` or `output`) of its window.
inline Index span_elements(const WindowLayout& layout, Index WindowAxis::* size,
                           const VolumeStrides& by) noexcept {
  const Window& window = layout.window();
  const OutputBand last{layout.images - 1, window[0].*size - 1, window[1].*size - 1,
                        window[2].*size - 1, layout.channels};
  return last.offset(
      {std::abs(by.image), std::abs(by.plane), std::abs(by.row), std::abs(by.pixel)});
}

}  // namespace weft::detail
