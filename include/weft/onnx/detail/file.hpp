// Files that hold ONNX messages or external data, and the folder that the latter must stay in.
#pragma once

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <span>
#include <string_view>
#include <system_error>

#include "weft/core/arithmetic.hpp"

namespace weft::detail::onnx {

/// A regular file, open for reading. Its errors do not name it: the caller knows it better.
class File {
 public:
  explicit File(const std::filesystem::path& path) {
    namespace fs = std::filesystem;
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    require(status.type() != fs::file_type::not_found, "no such file");
    if (error) fail(ErrorKind::system, error.message());
    require(!fs::is_directory(status), "this is a folder; name the file inside it");
    require(fs::is_regular_file(status), "this is a pipe or a device, not a regular file");

    stream_.open(path, std::ios::binary | std::ios::ate);
    if (!stream_) fail(ErrorKind::system, std::generic_category().message(errno));
    size_ = stream_.tellg();
  }

  [[nodiscard]] Index size() const noexcept { return size_; }

  void read(Index offset, std::span<std::byte> into) {
    stream_.seekg(offset).read(static_cast<char*>(static_cast<void*>(into.data())),
                               std::ssize(into));
    if (!stream_) fail(ErrorKind::system, "reading failed at byte ", offset, " of ", size_);
  }

 private:
  std::ifstream stream_;
  Index size_ = 0;
};

/// Whether `path` lies in `folder` or below it, once every link in both has been followed.
inline bool lies_inside(const std::filesystem::path& path, const std::filesystem::path& folder) {
  std::error_code error;
  const std::filesystem::path outer = std::filesystem::canonical(folder, error);
  if (error) return false;
  const std::filesystem::path inner = std::filesystem::weakly_canonical(path, error);
  return !error &&
         std::mismatch(outer.begin(), outer.end(), inner.begin(), inner.end()).first == outer.end();
}

}  // namespace weft::detail::onnx
