// Running models: Model, Workspace, Stream, and requests on an executor. It compiles no operator;
// making a Model takes weft/onnx.hpp or weft/graph.hpp.
#pragma once

#include "weft/runtime/model.hpp"
#include "weft/runtime/stream.hpp"
#include "weft/runtime/submit.hpp"
#include "weft/runtime/workspace.hpp"
