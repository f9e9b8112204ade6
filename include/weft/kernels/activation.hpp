// An earlier path of the header below, which programs may still include.
#pragma once

#include "weft/core/activation.hpp"  // IWYU pragma: export
