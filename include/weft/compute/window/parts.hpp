// Cuts a large window into *parts*, each of which is a smaller window over the same input.
//
// A window may have millions of taps, and then even one output is too much work for a tile. So the
// loops take one part at a time, and each part merges its results with those of the parts before
// it. The parts follow each other in the row-major order of the taps. They depend on the kernel's
// shape alone, so the order of a sum does not depend on the speed of the core.
#pragma once

#include <algorithm>
#include <array>

#include "weft/compute/window/window.hpp"

namespace weft::detail {

class WindowParts {
 public:
  /// The row kernels do at least eight pixels at once. With this many taps each, that is still a
  /// short tile when every tap misses the cache, or on a slow core.
  static constexpr Index most_taps = 256;

  struct Part {
    Window window;
    Index first_tap;  ///< The number of its first tap among those of the whole window.
  };

  /// No part has more than `most` taps. Once an axis is cut, the axes outside it have one tap each.
  explicit WindowParts(const Window& window, Index most = most_taps) : whole_(window) {
    for (std::size_t axis = 3; axis-- > 0;) {
      sizes_[axis] = even_piece(window[axis].kernel, most);
      counts_[axis] = ceil_div(window[axis].kernel, sizes_[axis]);
      most = counts_[axis] > 1 ? 1 : most / sizes_[axis];
    }
  }

  [[nodiscard]] const Window& whole() const noexcept { return whole_; }
  [[nodiscard]] Index count() const noexcept { return counts_[0] * counts_[1] * counts_[2]; }
  [[nodiscard]] Index largest_kernel(std::size_t axis) const noexcept { return sizes_[axis]; }
  [[nodiscard]] Index largest_taps() const noexcept { return sizes_[0] * sizes_[1] * sizes_[2]; }

  /// Part 0 is as large as any. A later part starts further in, which is a smaller or negative pad.
  [[nodiscard]] Part operator[](Index number) const noexcept {
    Part part{whole_, 0};
    if (count() == 1) return part;
    Index tap_stride = 1;
    for (std::size_t axis = 3; axis-- > 0; number /= counts_[axis]) {
      WindowAxis& side = part.window[axis];
      const Index first = number % counts_[axis] * sizes_[axis];
      part.first_tap += first * tap_stride;
      tap_stride *= side.kernel;
      side.kernel = std::min(sizes_[axis], side.kernel - first);
      side.pad -= first * side.dilation;
    }
    return part;
  }

 private:
  Window whole_;
  std::array<Index, 3> sizes_{};
  std::array<Index, 3> counts_{};
};

}  // namespace weft::detail
