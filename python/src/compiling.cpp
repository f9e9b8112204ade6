#include "loading.hpp"
#include "weft/generate/compile.hpp"
#include "weft/linked_operators.hpp"

namespace binding {

weft::Model make_model(weft::Graph graph, const weft::ModelOptions& options) {
  return weft::compile(std::move(graph), weft::linked_operators(), options);
}

weft::Decoder make_decoder(weft::Graph graph, const weft::DecoderOptions& options) {
  return weft::compile_decoder(std::move(graph), weft::linked_operators(), options);
}

}  // namespace binding
