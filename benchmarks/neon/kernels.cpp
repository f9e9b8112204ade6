// Makes a compiler emit every GEMM kernel, for inner_loops.py to read.
#include "weft/kernels/gemm/f32.hpp"
#include "weft/kernels/gemm/half.hpp"
#include "weft/kernels/gemm/int8.hpp"

using weft::detail::GemmKernels;

extern const std::array<const void*, 4> kernel_tables = {
    &GemmKernels<float, float>::all, &GemmKernels<std::int8_t, std::int8_t>::all,
    &GemmKernels<weft::Float16, weft::detail::Float16Sums>::all,
    &GemmKernels<weft::BFloat16, weft::BFloat16>::all};
