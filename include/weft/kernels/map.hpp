// The element-wise kernels for float32, as one table for each instruction set. map_call.hpp has
// their signature, and compute/elementwise/map_loop.hpp chains them.
#pragma once

#include <utility>

#include "weft/kernels/map_call.hpp"
#include "weft/kernels/simd.hpp"

namespace weft::detail {

/// These kernels load whole vectors, so the column stride of each source must be 1. One source of a
/// binary kernel may have 0 instead. Any other source has to go through `gather` first.
struct MapKernels {
  MapKernel gather;  ///< Copies, with any strides.

  MapKernel add;
  MapKernel subtract;
  MapKernel multiply;
  MapKernel divide;
  MapKernel minimum;  ///< NaN if either is, as is `maximum`.
  MapKernel maximum;
  MapKernel prelu;
  /// For ArgMax and ArgMin: 0 where the first source is NaN or equals the second, and else
  /// infinity.
  MapKernel penalty;

  MapKernel activate;
  MapKernel negate;
  MapKernel abs;
  MapKernel floor;
  MapKernel ceil;
  MapKernel round;
  MapKernel sqrt;
  MapKernel exp;
  MapKernel expm1;
  MapKernel log;  ///< Within 3 ulp.
  MapKernel log1p;
  MapKernel erf;
  MapKernel softplus;
  MapKernel sin;  ///< Within 3 ulp or 1e-10, whichever is more, as is `cos`.
  MapKernel cos;
};

}  // namespace weft::detail

#define WEFT_ISA_BODY "weft/kernels/map.inl"
#include "weft/kernels/simd/for_each_isa.inl"

namespace weft::detail {

inline const MapKernels& map_kernels(Isa isa = best_isa()) {
  return WEFT_FOR_ISA(isa, mapping::kernels);
}

}  // namespace weft::detail
