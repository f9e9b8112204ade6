#include "tools/support/loading.hpp"
#include "weft/tflite/read.hpp"

namespace tools {

bool is_tflite(const std::filesystem::path& path) { return weft::is_tflite(path); }

weft::Graph read_tflite(const std::filesystem::path& path) { return weft::read_tflite(path); }

}  // namespace tools
