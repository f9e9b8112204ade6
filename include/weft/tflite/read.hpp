// Reads TFLite models into graphs.
#pragma once

#include <filesystem>
#include <span>

#include "weft/core/detail/aligned_buffer.hpp"
#include "weft/graph/io.hpp"
#include "weft/platform/detail/model_file.hpp"
#include "weft/tflite/detail/reader.hpp"

namespace weft {

/// Whether these bytes, a file or at least its first eight, have the mark of the TFLite format.
inline bool is_tflite(std::span<const std::byte> start) noexcept {
  constexpr std::string_view mark = "TFL3";
  return start.size() >= 8 && std::memcmp(&start[4], mark.data(), mark.size()) == 0;
}

/// The same for a file. Throws an Error that names it if it cannot be read.
inline bool is_tflite(const std::filesystem::path& path) {
  return detail::naming_file(path, [&] {
    detail::InputFile file(path);
    std::array<std::byte, 8> start{};
    if (file.size() >= std::ssize(start)) file.read(0, start);
    return is_tflite(start);
  });
}

namespace detail::tflite {

/// Throws unless the first bytes of a file are those of a TFLite model.
inline void check_format(std::span<const std::byte> start) {
  if (is_tflite(start)) return;
  refuse_near_miss({static_cast<const char*>(static_cast<const void*>(start.data())), start.size()},
                   "TFLite");
  fail_invalid("this is not a TFLite file: it lacks the mark \"TFL3\"");
}

}  // namespace detail::tflite

/// Translates a TFLite model in memory into a graph of ONNX operators, which does not refer to that
/// memory. Inputs and outputs keep the file's types, layout and order. Variables become the graph's
/// `state`.
///
/// Throws an Error that names the cause. An `unsupported` one lists all that Weft lacks.
inline Graph read_tflite(std::span<const std::byte> bytes, const TfliteOptions& options = {}) {
  detail::tflite::check_format(bytes);
  std::vector<std::byte> aligned;
  if (!detail::is_aligned(bytes.data(), DataType::s64)) aligned.assign(bytes.begin(), bytes.end());
  return detail::tflite::Reader(aligned.empty() ? bytes : aligned, options).read();
}

/// The same from a file, which errors then name.
inline Graph read_tflite(const std::filesystem::path& path, const TfliteOptions& options = {}) {
  return detail::naming_file(path, [&] {
    detail::InputFile file(path);
    std::vector<std::byte> start(detail::to_size(std::min(file.size(), detail::telling_bytes)));
    file.read(0, start);
    detail::tflite::check_format(start);

    detail::AlignedBuffer buffer(file.size());
    const std::span<std::byte> bytes(buffer.data(), detail::to_size(file.size()));
    file.read(0, bytes);
    return read_tflite(bytes, options);
  });
}

}  // namespace weft
