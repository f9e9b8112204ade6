// The parts that the 8-bit and the 16-bit kernels share. band.hpp has the overview.
#pragma once

#include <limits>

#include "weft/kernels/copy/matrix.hpp"
#include "weft/kernels/gemm/narrow/band.hpp"
#include "weft/kernels/gemm/narrow/pack.hpp"
#include "weft/kernels/simd/extensions.hpp"
#include "weft/kernels/simd/narrow.hpp"

#include "weft/platform/detail/core_kind.hpp"

#define WEFT_ISA_BODY "weft/kernels/gemm/narrow/gather.inl"
#include "weft/kernels/simd/for_each_isa.inl"
#define WEFT_ISA_BODY "weft/kernels/gemm/narrow/dots.inl"
#include "weft/kernels/simd/for_each_isa.inl"

namespace weft::detail {

template <class Dot>
constexpr const BandScheme* flipping_scheme() noexcept;

/// The scheme of a `Tiled<Dot>` whose operands have elements of `Size` bytes.
template <class Dot, Index Size>
inline constexpr BandScheme scheme_of = {.mr = Dot::mr,
                                         .nr = Dot::nr,
                                         .element_bytes = Size,
                                         .group = Dot::group,
                                         .chunk_depth = Dot::chunk_depth,
                                         .gather = Dot::gather,
                                         .stage = Dot::stage,
                                         .multiply = Dot::multiply,
                                         .flipping = flipping_scheme<Dot>()};

/// That of the Dot's member `Flipping`, if it has one.
template <class Dot>
constexpr const BandScheme* flipping_scheme() noexcept {
  if constexpr (requires { typename Dot::Flipping; }) return &scheme_of<typename Dot::Flipping, 1>;
  return nullptr;
}

/// What a `Microkernel` needs besides `pack_b` and `multiply`.
template <class Dot, PanelFormat Format>
struct NarrowKernel {
  static constexpr GemmKernelTraits traits = {
      .name = Dot::name,
      .isa = Dot::isa,
      .a = {.width = Dot::mr, .element_bytes = Format.element_bytes},
      .b = Format,
      .speed = Dot::speed,
      .pack_a_from_columns = std::numeric_limits<Index>::max()};

  static void pack_a(const Strided& a, Index rows, Index depth, void* out) noexcept {
    copy_matrix(a.data, a.row_stride, a.column_stride, out, depth, 1, rows, depth,
                Format.element_bytes);
  }
};

}  // namespace weft::detail
