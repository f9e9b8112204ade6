// The table through which a microkernel reads a convolution's input without an im2col copy: for
// each tap and each output pixel, where that pixel's channels begin.
#pragma once

#include <algorithm>

#include "weft/compute/window/window.hpp"

namespace weft::detail {

class PixelTable {
 public:
  /// The input is a volume with those strides, which count elements.
  PixelTable(const Window& window, const Shape& strides, Index element_bytes)
      : window_(window), strides_(strides) {
    for (Index axis = 0; axis < strides.rank(); ++axis) strides_[axis] *= element_bytes;
  }

  /// Fills `table[tap * pixels + pixel]` for those taps and output pixels, which count through the
  /// whole batch. A tap that falls into the padding gets `padding`.
  void fill(const void** table, const void* input, const void* padding, Index first_tap, Index taps,
            Index first_pixel, Index pixels) const noexcept {
    const auto& [depth, height, width] = static_cast<const std::array<WindowAxis, 3>&>(window_);
    const Index step = width.stride * strides_[4];
    const Index first_row = first_tap / width.kernel;
    // It takes one row of the output at a time, where the pixels under a tap are evenly spaced.
    for (Index done = 0; done < pixels;) {
      const Index row = (first_pixel + done) / width.output;
      const Index x = first_pixel + done - row * width.output;
      const Index count = std::min(pixels - done, width.output - x);
      const Index plane = row / height.output;
      const Index out_y = row - plane * height.output;
      const Index out_z = plane % depth.output;
      const auto* image = static_cast<const std::byte*>(input) + plane / depth.output * strides_[0];

      Index tap_x = first_tap - first_row * width.kernel;
      Index tap_y = first_row % height.kernel;
      Index tap_z = first_row / height.kernel;
      for (Index tap = 0; tap < taps; ++tap) {
        const Index z = depth.position(out_z, tap_z);
        const Index y = height.position(out_y, tap_y);
        const bool has_row = z >= 0 && z < depth.input && y >= 0 && y < height.input;
        const Index position = width.position(x, tap_x);
        const void** entry = table + tap * pixels + done;
        Index first = 0;
        Index end = count;
        while (first < end && (!has_row || position + first * width.stride < 0))
          entry[first++] = padding;
        while (first < end && position + (end - 1) * width.stride >= width.input)
          entry[--end] = padding;
        Index at = z * strides_[2] + y * strides_[3] + position * strides_[4] + first * step;
#pragma GCC unroll 4
        for (; first < end; ++first, at += step) entry[first] = image + at;
        if (++tap_x < width.kernel) continue;
        tap_x = 0;
        if (++tap_y < height.kernel) continue;
        tap_y = 0;
        ++tap_z;
      }
      done += count;
    }
  }

 private:
  Window window_;
  Shape strides_;  ///< In bytes.
};

}  // namespace weft::detail
