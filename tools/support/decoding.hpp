// Loads decoders. Only decoding.cpp includes the compiler of those, which is slow to compile.
#pragma once

#include <filesystem>

#include "weft/generate/decoder.hpp"
#include "weft/graph/graph.hpp"

namespace tools {

bool is_decoder(const weft::Graph& graph);
weft::Decoder make_decoder(weft::Graph graph, const weft::DecoderOptions& options = {});
weft::Decoder load_decoder(const std::filesystem::path& path,
                           const weft::DecoderOptions& options = {});

}  // namespace tools
