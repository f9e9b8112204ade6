#include "tools/support/decoding.hpp"

#include "tools/support/loading.hpp"
#include "weft/generate/compile.hpp"
#include "weft/linked_operators.hpp"

namespace tools {

bool is_decoder(const weft::Graph& graph) { return weft::is_decoder(graph); }

weft::Decoder make_decoder(weft::Graph graph, const weft::DecoderOptions& options) {
  return weft::compile_decoder(std::move(graph), weft::linked_operators(), options);
}

weft::Decoder load_decoder(const std::filesystem::path& path, const weft::DecoderOptions& options) {
  weft::Graph graph = read_graph(path);
  try {
    return make_decoder(std::move(graph), options);
  } catch (const weft::Error& error) {
    throw error.within(weft::printable(path.string()));
  }
}

}  // namespace tools
