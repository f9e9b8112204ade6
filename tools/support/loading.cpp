#include "tools/support/loading.hpp"

#include "weft/linked_operators.hpp"
#include "weft/onnx.hpp"

namespace tools {

weft::Model load_model(const std::filesystem::path& path, const weft::ModelOptions& options) {
  if (!is_tflite(path)) return weft::load_onnx(path, weft::linked_operators(), options);
  weft::Graph graph = read_tflite(path);
  try {
    return weft::compile(std::move(graph), weft::linked_operators(), options);
  } catch (const weft::Error& error) {
    throw error.within(weft::printable(path.string()));
  }
}

weft::Model compile_graph(weft::Graph graph) {
  return weft::compile(std::move(graph), weft::linked_operators());
}

weft::Graph read_graph(const std::filesystem::path& path) {
  return is_tflite(path) ? read_tflite(path) : weft::read_onnx(path);
}

weft::Tensor read_pb(const std::filesystem::path& path) { return weft::read_onnx_tensor(path); }

}  // namespace tools
