// The table of microkernels for 8-bit integers. All are exact, modulo 2^32.
//
// A panel of B ends with the sums of its columns, so a call covers the whole depth that was packed.
// conversion.hpp states the epilogue.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "weft/kernels/gemm/narrow/int8_neon.hpp"
#include "weft/kernels/gemm/narrow/int8_portable.hpp"
#include "weft/kernels/gemm/narrow/int8_x86.hpp"

namespace weft::detail {

template <class T>
concept ByteInteger = std::same_as<T, std::int8_t> || std::same_as<T, std::uint8_t>;

template <ByteInteger A, ByteInteger B>
struct GemmKernels<A, B> {
  using Sum =
      std::conditional_t<std::is_signed_v<A> || std::is_signed_v<B>, std::int32_t, std::uint32_t>;

  template <class Dot>
  static constexpr const GemmKernel* with = &gemm_kernel_of<ByteKernel<A, B, Dot>>;

  static constexpr std::array all = {
#if WEFT_X86
      with<avx512::vnni::Tiled<avx512::vnni::Dot>>,     with<avx2::vnni::Tiled<avx2::vnni::Dot>>,
      with<avx512::int8::Tiled<avx512::int8::Dot>>,     with<avx2::int8::Tiled<avx2::int8::Dot>>,
#elif defined(__aarch64__)
      with<neon::i8mm::Tiled<neon::i8mm::Dot>>,
      with<neon::dot::Tiled<neon::dot::Dot>>,
      with<neon::int8::Tiled<neon::int8::Dot>>,
#endif
      with<portable::int8::Tiled<portable::int8::Dot>>,
  };
};

}  // namespace weft::detail
