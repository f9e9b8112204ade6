// What the readers of all model formats share: opening a file, and telling what it is instead.
#pragma once

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <span>
#include <string_view>
#include <system_error>

#include "weft/core/arithmetic.hpp"
#include "weft/core/error.hpp"

namespace weft::detail {

/// Calls `read`, and puts `path` in front of its error.
template <class Read>
auto naming_file(const std::filesystem::path& path, Read read) {
  try {
    return read();
  } catch (const Error& error) {
    throw error.within(printable(path.string()));
  }
}

/// A regular file, open for reading. Its errors do not name it: the caller knows it better.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path) {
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

/// So many bytes from the start of a file are enough for `refuse_near_miss`.
inline constexpr Index telling_bytes = 512;

/// Recognizes the files that people mistake for a model, so that the error can say what to do.
/// Throws if the `start` of a file shows that it is not of that `format`.
inline void refuse_near_miss(std::string_view start, std::string_view format) {
  using namespace std::string_view_literals;
  struct Signature {
    std::size_t offset;
    std::string_view bytes;
    std::string_view advice;
  };
  static constexpr std::array<Signature, 10> signatures = {{
      {0, "version https://git-lfs", "a Git LFS pointer; fetch the real file with `git lfs pull`"},
      {0, "PK\3\4", "a zip archive or a PyTorch or Keras file; unpack it or export it to ONNX"},
      {0, "\x80\x02\x8a\x0a", "a PyTorch file; export the model with torch.onnx.export"},
      {0, "\x89HDF", "a Keras (HDF5) file; convert it to ONNX"},
      {0, "\x1f\x8b\x08", "a gzip archive; unpack it"},
      {0, "\x93NUMPY", "a NumPy array"},
      {0, "GGUF", "a GGUF file; export the model to ONNX"},
      {4, "TFL3", "a TFLite file; load it with load_tflite"},
      {4, "ORTM", "ONNX Runtime's own format; use the .onnx file that it was made from"},
      {4, "\0\0\0\0{\""sv, "a safetensors file, which has weights but no graph"},
  }};

  require(!start.empty(), "the file is empty");
  for (const auto& [offset, bytes, advice] : signatures) {
    const bool found = start.substr(std::min(offset, start.size())).starts_with(bytes);
    require(!found, "this is not ", format, " but ", advice);
  }
  const std::string_view text =
      start.substr(std::min(start.find_first_not_of("\xef\xbb\xbf \t\r\n"), start.size()));
  for (const std::string_view tag : {"<!DOCTYPE", "<!doctype", "<html", "<HTML", "<?xml"}) {
    require(!text.starts_with(tag), "this is not ", format,
            " but an HTML or XML page; download the raw file, not its page");
  }
}

}  // namespace weft::detail
