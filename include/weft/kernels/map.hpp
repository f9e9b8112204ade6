// Element-wise kernels on vectors of floats.
#pragma once

#include <utility>

#include "weft/kernels/map_call.hpp"
#include "weft/kernels/simd.hpp"

namespace weft::detail {

/// Column strides are 1, except that one source of a binary kernel may have 0.
struct MapKernels {
  MapKernel gather;  ///< Copies, with any strides.

  MapKernel add;
  MapKernel subtract;
  MapKernel multiply;
  MapKernel divide;
  MapKernel minimum;  ///< NaN if either is, as is `maximum`.
  MapKernel maximum;
  MapKernel prelu;
  MapKernel penalty;  ///< 0 where the first is NaN or equals the second, and else infinity.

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
