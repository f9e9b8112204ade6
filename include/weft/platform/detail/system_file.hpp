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

/// The first 8 KiB of a file, or nothing if it cannot be read.
[[gnu::cold]] inline std::string read_system_file(const std::string& path) {
  const auto file = open_system_file(path.c_str());
  std::array<char, 8192> text{};
  return {text.data(), file ? std::fread(text.data(), 1, text.size(), file.get()) : 0};
}

/// The number that `text` starts with, or else 0.
inline Index leading_number(const std::string& text) noexcept {
  return std::strtoll(text.c_str(), nullptr, 10);
}

}  // namespace weft::detail
