// The tables from which StridedCopy picks a block kernel: one for each element size, and one for
// each instruction set. They are apart from the kernels because naming a table compiles all of
// them.
#pragma once

#include <type_traits>

#include "weft/kernels/copy/shuffle.hpp"
#include "weft/kernels/simd/narrow.hpp"

namespace weft::detail {

/// The most planes that have kernels to interleave them: the channels of an RGBA image.
inline constexpr Index most_ways = 4;

/// The kernels for one element size. Any but the first may be null.
struct ShuffleKernels {
  CopyKernel elements = nullptr;
  CopyKernel fill = nullptr;
  CopyKernel transpose = nullptr;
  CopyKernel take_evens = nullptr;
  std::array<CopyKernel, most_ways + 1> interleave{};  ///< By the number of ways.
  std::array<CopyKernel, most_ways + 1> deinterleave{};
};

template <class T, class S = Shuffles<T>>
inline constexpr ShuffleKernels common_shuffle_kernels = {copy_elements<sizeof(T)>, S::fill,
                                                          S::transpose};

template <class T, class S = Shuffles<T>>
inline constexpr ShuffleKernels all_shuffle_kernels = {
    copy_elements<sizeof(T)>,
    S::fill,
    S::transpose,
    S::take_evens,
    {nullptr, nullptr, S::template interleave<2>, S::template interleave<3>,
     S::template interleave<4>},
    {nullptr, nullptr, S::template deinterleave<2>, S::template deinterleave<3>,
     S::template deinterleave<4>}};

/// Activations have 1 or 4 bytes, so the other sizes do with fewer kernels.
inline const ShuffleKernels& shuffle_kernels(Index element_size) noexcept {
  switch (element_size) {
    case 1: return all_shuffle_kernels<std::uint8_t>;
    case 2: return common_shuffle_kernels<std::uint16_t>;
    case 4: return all_shuffle_kernels<std::uint32_t>;
    default: return common_shuffle_kernels<std::uint64_t>;
  }
}

/// The kernels that gain from vectors wider than 16 bytes.
struct WideCopyKernels {
  CopyKernel runs;             ///< Rows are contiguous on both sides, and `columns` counts bytes.
  CopyKernel transpose_words;  ///< `ShuffleKernels::transpose` for 4 bytes.
  CopyKernel widen_halves;     ///< From float16 to float32, with any strides.
  CopyKernel narrow_to_halves;
};

}  // namespace weft::detail

#define WEFT_ISA_BODY "weft/kernels/copy/wide.inl"
#include "weft/kernels/simd/for_each_isa.inl"
