// The signature that all element-wise kernels share, so that a program can chain any of them.
//
// A kernel *maps* a block of rows and columns from up to three strided sources to a dense output.
// It knows its own element types. map.hpp has the vector kernels for float32, and map_generic.hpp
// makes kernels for all other types.
#pragma once

#include <array>

#include "weft/core/activation.hpp"
#include "weft/core/arithmetic.hpp"

namespace weft::detail {

/// Strides are in elements.
struct MapSource {
  const void* data = nullptr;
  Index row_stride = 0;
  Index column_stride = 0;

  template <class T>
  [[nodiscard]] const T* row(Index number) const noexcept {
    return static_cast<const T*>(data) + number * row_stride;
  }
};

/// A block of at least one element. `out` is dense and overlaps no source.
struct MapCall {
  void* out = nullptr;
  Index rows = 1;
  Index columns = 1;
  Activation activation{};  ///< For the kernels that apply one.
  std::array<MapSource, 3> in{};
};

/// Returns null, or a string literal that says why the request must fail.
using MapKernel = const char* (*)(const MapCall&) noexcept;

}  // namespace weft::detail
