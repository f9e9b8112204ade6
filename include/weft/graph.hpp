// Making a Model from C++: Graph, GraphBuilder, compile, and operators of your own.
#pragma once

#include "weft/runtime/builder.hpp"
#include "weft/runtime/compile.hpp"
