#include "loading.hpp"
#include "weft/onnx/read.hpp"
#include "weft/tflite/read.hpp"

namespace binding {
namespace {

weft::Graph read_either(const auto& source, const std::string& signature,
                        const std::filesystem::path& data_folder) {
  return weft::is_tflite(source) ? weft::read_tflite(source, {.signature = signature})
                                 : weft::read_onnx(source, {.data_folder = data_folder});
}

}  // namespace

weft::Graph read_file(const std::filesystem::path& path, const std::string& signature,
                      const std::filesystem::path& data_folder) {
  return read_either(path, signature, data_folder);
}

weft::Graph read_bytes(std::span<const std::byte> bytes, const std::string& signature,
                       const std::filesystem::path& data_folder) {
  return read_either(bytes, signature, data_folder);
}

}  // namespace binding
