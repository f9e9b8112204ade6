// Recognizes the files that people mistake for ONNX, so that the error can say what to do.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "weft/core/error.hpp"

namespace weft::detail::onnx {

/// Throws if `start`, the first few hundred bytes of a file, shows that it is something else.
inline void refuse_near_miss(std::string_view start) {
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
      {4, "TFL3", "a TFLite file; convert it to ONNX"},
      {4, "ORTM", "ONNX Runtime's own format; use the .onnx file that it was made from"},
      {4, "\0\0\0\0{\""sv, "a safetensors file, which has weights but no graph"},
  }};

  require(!start.empty(), "the file is empty");
  for (const auto& [offset, bytes, advice] : signatures) {
    const bool found = start.substr(std::min(offset, start.size())).starts_with(bytes);
    require(!found, "this is not ONNX but ", advice);
  }
  const std::string_view text =
      start.substr(std::min(start.find_first_not_of("\xef\xbb\xbf \t\r\n"), start.size()));
  for (const std::string_view tag : {"<!DOCTYPE", "<!doctype", "<html", "<HTML", "<?xml"}) {
    require(!text.starts_with(tag),
            "this is not ONNX but an HTML or XML page; download the raw file, not its page");
  }
}

}  // namespace weft::detail::onnx
