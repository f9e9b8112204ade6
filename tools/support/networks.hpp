// Two networks with random weights, for the demo and for `weft report`, which need no file.
#pragma once

#include "tools/support/mixed_load.hpp"

namespace tools {

/// Of the size of a keyword spotter: three dense layers over a window of audio features.
Workload make_keyword_network();

/// Of the size of an image enhancer: a stack of 3x3 convolutions over a picture.
Workload make_image_network();

}  // namespace tools
