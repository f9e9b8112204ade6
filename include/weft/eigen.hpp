// Eigen's matrices as operands of GEMM and as inputs and outputs of models, with no copy.
#pragma once

#include "weft/interop/eigen.hpp"
