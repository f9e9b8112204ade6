// The reader behind plain functions, so that it compiles once for all its tests.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "support/onnx_writer.hpp"
#include "weft/graph/graph.hpp"
#include "weft/onnx/options.hpp"

namespace weft::test {

Graph graph_from(const proto::Bytes& bytes, const OnnxOptions& options = {});
Graph graph_from_file(const std::filesystem::path& path, const OnnxOptions& options = {});
Tensor tensor_from(const proto::Bytes& bytes);
Tensor tensor_from_file(const std::filesystem::path& path);

/// The Error that `action` throws, as "invalid: ...", "unsupported: ..." or "limit: ...".
std::string error_of(const std::function<void()>& action);

template <class T>
std::vector<T> elements(const Tensor& tensor) {
  return {tensor.values<T>().begin(), tensor.values<T>().end()};
}

/// A new folder that is removed with this object.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const noexcept { return path_; }

  std::filesystem::path write(const std::filesystem::path& name, const proto::Bytes& bytes) const;

 private:
  std::filesystem::path path_;
};

}  // namespace weft::test
