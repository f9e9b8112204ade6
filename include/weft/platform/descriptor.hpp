// The interface tests of release 1 include this path, although it declares no public name.
#pragma once

#include "weft/platform/detail/descriptor.hpp"
