// Pooling along one row of an 8-bit, channels-last image.
#pragma once

#include "weft/kernels/quantized/coding.hpp"
#include "weft/kernels/window/rows.hpp"

namespace weft::detail {

using BytePoolCall = WindowRowCallOf<std::uint8_t>;

struct BytePoolKernels {
  void (*maximum)(const BytePoolCall&, bool is_signed) noexcept;
  /// `counts` has what each output pixel divides by.
  void (*average)(const BytePoolCall&, const Coding& from, const Coding& to,
                  const float* counts) noexcept;
};

/// The offsets in a row of the taps of an output pixel that fall inside it.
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

namespace weft::detail {

inline const BytePoolKernels& best_byte_pool_kernels() {
  return WEFT_FOR_ISA(best_isa(), byte_pool_kernels);
}

}  // namespace weft::detail
