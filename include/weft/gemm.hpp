// Matrix products: weft::gemm, GemmJob and PackedMatrix, for float, Float16, BFloat16 and 8-bit
// integers. A file compiles only the kernels of the types that it multiplies.
#pragma once

#include "weft/compute/gemm/job.hpp"
#include "weft/kernels/gemm/f32.hpp"
#include "weft/kernels/gemm/half.hpp"
#include "weft/kernels/gemm/int8.hpp"
