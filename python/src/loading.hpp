// Makes models of files. The readers and the compilers are slow to compile, so each has a source
// file of its own. None of this touches Python.
#pragma once

#include <filesystem>
#include <span>

#include "weft/generate/decoder.hpp"
#include "weft/graph/graph.hpp"

namespace binding {

/// The format is told by the content. `signature` is for TFLite, and `data_folder` for ONNX.
weft::Graph read_file(const std::filesystem::path& path, const std::string& signature,
                      const std::filesystem::path& data_folder);
weft::Graph read_bytes(std::span<const std::byte> bytes, const std::string& signature,
                       const std::filesystem::path& data_folder);

weft::Model make_model(weft::Graph graph, const weft::ModelOptions& options);
weft::Decoder make_decoder(weft::Graph graph, const weft::DecoderOptions& options);

}  // namespace binding
