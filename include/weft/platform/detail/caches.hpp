// The sizes of a core's data caches, read once per process.
#pragma once

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "weft/core/arithmetic.hpp"
#include "weft/core/text.hpp"

namespace weft::detail {

/// In bytes. The defaults serve where the system does not tell.
struct CacheSizes {
  Index l1 = Index{32} << 10;
  Index l2 = Index{512} << 10;
};

/// The start of a file, or nothing if it cannot be read.
[[gnu::cold]] inline std::string read_start(const std::string& path) {
  std::string text(32, '\0');
  std::FILE* file = std::fopen(path.c_str(), "re");
  if (file == nullptr) return {};
  text.resize(std::fread(text.data(), 1, text.size(), file));
  static_cast<void>(std::fclose(file));
  return text;
}

/// `folder` describes one core's caches as Linux does. Sizes are kept within what real cores have,
/// since virtual machines make them up.
[[gnu::cold]] inline CacheSizes read_cache_sizes(const std::string& folder) {
  CacheSizes sizes;
  for (int index = 0; index < 4; ++index) {
    const auto read = [&](const char* name) {
      return read_start(cat(folder, "/index", index, "/", name));
    };
    const Index kibibytes = std::strtoll(read("size").c_str(), nullptr, 10);
    if (kibibytes <= 0 || read("type").starts_with("Instruction")) continue;
    const std::string level = read("level");
    if (level.starts_with('1')) sizes.l1 = std::clamp<Index>(kibibytes, 16, 128) << 10;
    if (level.starts_with('2')) sizes.l2 = std::clamp<Index>(kibibytes, 128, 2048) << 10;
  }
  return sizes;
}

/// Those of the first core, whichever core asks, so that block sizes never depend on timing.
inline const CacheSizes& cache_sizes() {
  static const CacheSizes sizes = read_cache_sizes("/sys/devices/system/cpu/cpu0/cache");
  return sizes;
}

}  // namespace weft::detail
