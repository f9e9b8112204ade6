#include "reader.hpp"

#include <cstdlib>
#include <fstream>

#include "weft/onnx/read.hpp"

namespace weft::test {

namespace fs = std::filesystem;

Graph graph_from(const proto::Bytes& bytes, const OnnxOptions& options) {
  return read_onnx(proto::as_span(bytes), options);
}

Graph graph_from_file(const fs::path& path, const OnnxOptions& options) {
  return read_onnx(path, options);
}

Tensor tensor_from(const proto::Bytes& bytes) { return read_onnx_tensor(proto::as_span(bytes)); }

Tensor tensor_from_file(const fs::path& path) { return read_onnx_tensor(path); }

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    constexpr std::array kinds = {"invalid: ", "unsupported: ", "limit: ", "system: "};
    return std::string(kinds.at(static_cast<std::size_t>(error.kind()))) + error.what();
  }
  return "no error";
}

TemporaryFolder::TemporaryFolder() {
  std::string name = (fs::temp_directory_path() / "weft modèles XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path TemporaryFolder::write(const fs::path& name, const proto::Bytes& bytes) const {
  fs::path file = path_ / name;
  fs::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << bytes;
  return file;
}

}  // namespace weft::test
