// An earlier path of the header below, which programs may still include.
#pragma once

#include "weft/compute/gemm/info.hpp"  // IWYU pragma: export
