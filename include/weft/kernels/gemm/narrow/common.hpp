// The parts that the 8-bit and the 16-bit kernels share. band.hpp has the overview.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include "weft/kernels/gemm/narrow/band.hpp"
#include "weft/kernels/gemm/narrow/bytes.hpp"
#include "weft/kernels/gemm/narrow/lanes.hpp"
#include "weft/kernels/gemm/narrow/pack.hpp"
#include "weft/kernels/simd/extensions.hpp"

#define WEFT_ISA_BODY "weft/kernels/gemm/narrow/gather.inl"
#include "weft/kernels/simd/for_each_isa.inl"
#define WEFT_ISA_BODY "weft/kernels/gemm/narrow/dots.inl"
#include "weft/kernels/simd/for_each_isa.inl"

namespace weft::detail {

/// What a `Microkernel` needs besides `multiply`, for a `Tiled` dot and elements of `Size` bytes.
template <class Dot, Index Size>
struct NarrowKernel {
  using Packer = NarrowPacker<Size, Dot::nr, Dot::group>;

  static constexpr BandScheme scheme = {.mr = Dot::mr,
                                        .nr = Dot::nr,
                                        .element_bytes = Size,
                                        .chunk_depth = Dot::chunk_depth,
                                        .gather = Dot::gather,
                                        .stage = Dot::stage,
                                        .multiply = Dot::multiply};

  static constexpr GemmKernelTraits traits = {
      .name = Dot::name,
      .isa = Dot::isa,
      .a = {.width = Dot::mr, .element_bytes = Size},
      .b = Packer::format,
      .speed = Dot::speed,
      .pack_a_from_columns = std::numeric_limits<Index>::max()};

  static void pack_a(const Strided& a, Index rows, Index depth, void* out) noexcept {
    pack_narrow_rows<Size>(a, rows, depth, out);
  }
};

}  // namespace weft::detail
