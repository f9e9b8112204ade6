// Two source files and a shared library, which all include Weft.
#pragma once

#include <weft/runtime.hpp>

weft::Model load_flatten_model();
weft::Shape planned_output_shape(const weft::Model& model, const weft::Shape& input);
