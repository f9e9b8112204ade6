// Loads models and tensors with the linked operators. A model's format is told by its content. The
// readers and the graph compiler are slow to compile, so only loading.cpp and tflite.cpp include
// them, and the other files call these wrappers.
#pragma once

#include <filesystem>

#include "weft/graph/graph.hpp"
#include "weft/runtime/model.hpp"
#include "weft/runtime/options.hpp"

namespace tools {

weft::Model load_model(const std::filesystem::path& path, const weft::ModelOptions& options = {});
weft::Model compile_graph(weft::Graph graph);
weft::Graph read_graph(const std::filesystem::path& path);
bool is_tflite(const std::filesystem::path& path);

weft::Graph read_tflite(const std::filesystem::path& path);

weft::Tensor read_pb(const std::filesystem::path& path);

}  // namespace tools
