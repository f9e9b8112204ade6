// The table of copy kernels that are compiled for each instruction set.
#pragma once

#include "weft/kernels/copy/shuffle.hpp"
#include "weft/kernels/simd.hpp"

namespace weft::detail {

struct WideCopyKernels {
  CopyKernel runs;             ///< Both sides' columns are contiguous, and count bytes.
  CopyKernel transpose_words;  ///< `ShuffleKernels::transpose` for 4 bytes.
};

}  // namespace weft::detail

#define WEFT_ISA_BODY "weft/kernels/copy/wide.inl"
#include "weft/kernels/simd/for_each_isa.inl"
