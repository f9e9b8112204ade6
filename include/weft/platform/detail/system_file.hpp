// Reads the small text files in /proc and /sys through which the kernel describes the machine.
#pragma once

#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>

#include "weft/core/arithmetic.hpp"

namespace weft::detail {

/// Null if the file cannot be read. It is closed on `exec`.
inline auto open_system_file(const char* path) noexcept {
  return std::unique_ptr<std::FILE, int (*)(std::FILE*)>(std::fopen(path, "re"), &std::fclose);
}

/// A whole file, or nothing if it cannot be read.
[[gnu::cold]] inline std::string read_system_file(const std::string& path) {
  const auto file = open_system_file(path.c_str());
  std::string text;
  std::array<char, 4096> piece{};
  for (std::size_t size = piece.size(); file && size == piece.size();) {
    size = std::fread(piece.data(), 1, piece.size(), file.get());
    text.append(piece.data(), size);
  }
  return text;
}

/// The number that `text` starts with, or else 0.
inline Index leading_number(const std::string& text) noexcept {
  return std::strtoll(text.c_str(), nullptr, 10);
}

}  // namespace weft::detail
