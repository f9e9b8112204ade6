// Finds the bytes of a tensor that lie in another file, which must be inside the model's folder.
#pragma once

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <optional>
#include <string_view>
#include <system_error>

#include "weft/core/tensor.hpp"
#include "weft/onnx/detail/reading.hpp"

namespace weft::detail::onnx {

/// Whether `path` lies in `folder` or below it, once every link in both has been followed.
inline bool lies_inside(const std::filesystem::path& path, const std::filesystem::path& folder) {
  std::error_code error;
  const std::filesystem::path outer = std::filesystem::canonical(folder, error);
  if (error) return false;
  const std::filesystem::path inner = std::filesystem::weakly_canonical(path, error);
  return !error &&
         std::mismatch(outer.begin(), outer.end(), inner.begin(), inner.end()).first == outer.end();
}

/// Download caches, such as Hugging Face's, keep their files in a *store*, and make a model's
/// folder of links into it. If `model` is such a link, this returns the store: the first folder on
/// the way to the real file that is not also on the way to the link. Otherwise it returns an empty
/// path.
inline std::filesystem::path store_behind(const std::filesystem::path& model) {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::path folder = fs::canonical(model.parent_path() / ".", error);
  fs::path store;
  for (const fs::path& name : fs::canonical(model, error).parent_path()) {
    store /= name;
    if (!lies_inside(folder, store)) return store;
  }
  return {};
}

class ExternalData {
 public:
  /// Takes in one `external_data` entry of a tensor.
  void add_entry(std::string_view message) {
    const std::string_view key = bytes_of(message, EntryField::key);
    const std::string_view value = bytes_of(message, EntryField::value);
    if (key == "location") location_ = value;
    if (key == "offset") offset_ = parse_count(key, value);
    if (key == "length") length_ = parse_count(key, value);
  }

  Tensor read(DataType type, const Shape& shape, Reading& reading) const {
    try {
      const Index bytes = size_of(type, shape);
      require(length_.value_or(bytes) == bytes, "its length is ", length_.value_or(0),
              " bytes, but ", type, " ", shape, " takes ", bytes);
      InputFile file(locate(reading));
      require(offset_ <= file.size() - bytes, "the file is cut off: it has ", file.size(),
              " bytes, but the tensor takes ", bytes, " from offset ", offset_);
      reading.count_bytes(bytes);
      Tensor tensor = Tensor::uninitialized(type, shape);
      file.read(offset_, tensor.bytes());
      return tensor;
    } catch (const Error& error) {
      throw error.within(cat("external data ", quote(location_)));
    }
  }

 private:
  static Index parse_count(std::string_view key, std::string_view text) {
    Index count = -1;
    const auto parsed = std::from_chars(text.begin(), text.end(), count);
    require(parsed.ptr == text.end() && count >= 0, "the ", key, " of its external data is ",
            quote(text), ", not a number of bytes");
    return count;
  }

  std::filesystem::path locate(Reading& reading) const {
    namespace fs = std::filesystem;
    const fs::path& model = reading.source().path();
    const fs::path& chosen = reading.options().data_folder;
    require(!model.empty() || !chosen.empty(),
            "a model in memory has no folder; set OnnxOptions::data_folder");
    require(!location_.empty() && location_.find('\0') == std::string_view::npos,
            "this is no file name");

    const char* const rule =
        "it must be a relative path that stays inside the model's folder, links included";
    const fs::path relative = fs::path(location_).lexically_normal();
    require(relative.is_relative() && *relative.begin() != "..", rule);
    std::error_code ignored;
    fs::path folder = chosen.empty() ? model.parent_path() / "." : chosen;
    if (chosen.empty() && !fs::exists(folder / relative, ignored)) {
      // A link to the model alone leaves its data beside the real file.
      folder = fs::canonical(model, ignored).parent_path();
    }
    fs::path path = folder / relative;
    require(
        lies_inside(path, folder) ||
            (chosen.empty() && (lies_inside(path, store_behind(model)) ||
                                lies_inside(path, fs::canonical(model, ignored).parent_path()))),
        rule);
    return path;
  }

  std::string_view location_;
  Index offset_ = 0;
  std::optional<Index> length_;
};

}  // namespace weft::detail::onnx
