// The row kernels: they slide a window along one row of a channels-last float32 image, and treat
// each channel by itself. That is depthwise convolution and pooling.
//
// The lanes of a vector are adjacent channels, so every load is contiguous whatever the window's
// stride and dilation. The caller (compute/window/rows.hpp) lists the input rows that lie under the
// window, and so the kernels know only one spatial axis. They skip the padding at the ends of a row
// with a bit mask, and the input needs no padded copy.
#pragma once

#include <algorithm>

#include "weft/kernels/gemm/prefetch.hpp"
#include "weft/kernels/simd.hpp"
#include "weft/kernels/window/phases.hpp"

namespace weft::detail {

/// The kernels do this many output pixels at once, each in a register of its own. Their sums are
/// independent, which hides the latency of a multiply-add.
inline constexpr Index window_pixels = 8;

/// One row of the input that the window covers.
template <class T>
struct WindowRowOf {
  const T* pixels;
  const float* weights;  ///< For depthwise convolution: `kernel` times `weight_stride` floats.
};

/// Output pixel x reads the pixels `origin + x * stride + k * dilation` of each row, for k below
/// `kernel`, and skips those outside `width`. Strides count elements. The output overlaps no input.
template <class T>
struct WindowRowCallOf {
  const WindowRowOf<T>* rows = nullptr;
  Index row_count = 0;
  Index channels = 0;
  Index width = 0;
  Index pixel_stride = 0;
  Index origin = 0;
  Index kernel = 1;
  Index stride = 1;
  Index dilation = 1;

  T* out = nullptr;
  Index out_pixels = 0;
  Index out_stride = 0;

  Index weight_stride = 0;
  const float* bias = nullptr;  ///< For depthwise convolution, and not null then.
  Activation activation = {};
  bool is_streamed = false;  ///< The image is too large for the L2 cache, so prefetching pays.
};

using WindowRow = WindowRowOf<float>;
using WindowRowCall = WindowRowCallOf<float>;

struct WindowKernels {
  void (*depthwise)(const WindowRowCall&) noexcept;
  /// Whether `depthwise` has a faster kernel for such rows, which loads each pixel only once.
  bool (*slides)(Index kernel, Index stride, Index dilation, Index channels) noexcept;
  void (*maximum)(const WindowRowCall&) noexcept;  ///< A NaN under the window gives NaN.
  void (*sum)(const WindowRowCall&) noexcept;
  void (*divide)(float* values, Index count, float divisor) noexcept;
  decltype(&portable::activate) activate;
};

}  // namespace weft::detail

#define WEFT_ISA_BODY "weft/kernels/window/rows.inl"
#include "weft/kernels/simd/for_each_isa.inl"

namespace weft::detail {

inline const WindowKernels& best_window_kernels() {
  return WEFT_FOR_ISA(best_isa(), window_kernels);
}

}  // namespace weft::detail
