// Two networks with random weights, for a demo that needs no file.
#pragma once

#include "tools/support/mixed_load.hpp"

namespace demo {

/// Of the size of a keyword spotter: three dense layers over a window of audio features.
tools::Workload make_keyword_network();

/// Of the size of an image enhancer: a stack of 3x3 convolutions over a picture.
tools::Workload make_image_network();

}  // namespace demo
