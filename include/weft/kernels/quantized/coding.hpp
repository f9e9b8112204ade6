// How 8-bit kernels turn bytes into numbers, and their results back into bytes.
//
// Quantization is affine: a byte q stands for the real number `scale * (q - zero)`, and a *coding*
// is that scale, that zero point and the byte's type. Kernels compute on `q - zero`, which this
// code calls the *distance* from the zero point, so padding is simply 0. To *decode* is to go from
// bytes to distances, and to *encode* is to round, saturate and add the zero point again.
//
// No kernel is compiled twice for int8 and uint8. Flipping the top bit of a signed byte gives an
// unsigned byte that is 128 larger, and a zero point that is 128 larger makes up for it.
//
// coding.inl has the vector code, which the GEMM, depthwise, Winograd, pooling and element-wise
// kernels share, so that they all round alike.
#pragma once

#include "weft/kernels/gemm/conversion.hpp"
#include "weft/kernels/simd/blocks.hpp"

namespace weft::detail {

/// A byte q stands for `scale * (q - zero)`.
struct Coding {
  float scale = 1;
  std::int32_t zero = 0;  ///< A value of the byte's own type, so -128 to 127 if it is signed.
  bool is_signed = false;

  /// Kernels read all bytes as unsigned, after an exclusive or with this.
  [[nodiscard]] constexpr std::int32_t flip() const noexcept { return is_signed ? 128 : 0; }
};

/// How the 32-bit sums of a convolution become its results, by the formulas of `Conversion`. The
/// depthwise and Winograd kernels apply no activation other than a clamp.
struct SumEpilogue {
  Conversion conversion{};
  const std::int32_t* bias = nullptr;  ///< One for each channel, or null.
  Activation activation{};

  /// For a call that starts `channel` channels later.
  [[nodiscard]] SumEpilogue from_channel(Index channel) const noexcept {
    return {conversion.from_column(channel), bias != nullptr ? bias + channel : nullptr,
            activation};
  }
};

}  // namespace weft::detail

#define WEFT_ISA_BODY "weft/kernels/quantized/coding.inl"
#include "weft/kernels/simd/for_each_isa.inl"
