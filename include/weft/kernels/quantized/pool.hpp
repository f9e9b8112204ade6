// The row kernels for pooling of 8-bit, channels-last images. They take the same calls as those for
// float32, which kernels/window/rows.hpp explains.
#pragma once

#include "weft/kernels/quantized/coding.hpp"
#include "weft/kernels/window/rows.hpp"

namespace weft::detail {

using BytePoolCall = WindowRowCallOf<std::uint8_t>;

struct BytePoolKernels {
  void (*maximum)(const BytePoolCall&, bool is_signed) noexcept;
  /// `counts` has the divisor of each output pixel.
  void (*average)(const BytePoolCall&, const Coding& from, const Coding& to,
                  const float* counts) noexcept;
};

/// The taps of one output pixel that fall inside an input row: `count` of them, from the element
/// `first` on and `step` apart.
struct TapOffsets {
  WEFT_INLINE TapOffsets(const BytePoolCall& call, Index pixel) noexcept
      : step(call.dilation * call.pixel_stride), count(call.kernel) {
    Index x = call.origin + pixel * call.stride;
    for (; x < 0 && count > 0; x += call.dilation) --count;
    while (count > 0 && x + (count - 1) * call.dilation >= call.width) --count;
    first = x * call.pixel_stride;
  }

  Index first;
  Index step;
  Index count;
};

}  // namespace weft::detail

#define WEFT_ISA_BODY "weft/kernels/quantized/pool.inl"
#include "weft/kernels/simd/for_each_isa.inl"
