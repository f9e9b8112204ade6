// The sizes of a core's data caches, read once per process.
#pragma once

#include <algorithm>
#include <string>

#include "weft/core/arithmetic.hpp"
#include "weft/platform/detail/system_file.hpp"

namespace weft::detail {

/// In bytes. The defaults serve where the system does not tell.
struct CacheSizes {
  Index l1 = Index{32} << 10;
  Index l2 = Index{512} << 10;
};

/// `folder` describes one core's caches as Linux does. Sizes are kept within what real cores have,
/// since virtual machines make them up.
[[gnu::cold]] inline CacheSizes read_cache_sizes(const std::string& folder) {
  CacheSizes sizes;
  for (int index = 0; index < 4; ++index) {
    const auto read = [&](const char* name) {
      return read_system_file(cat(folder, "/index", index, "/", name));
    };
    const Index kibibytes = leading_number(read("size"));
    if (kibibytes <= 0 || read("type").starts_with("Instruction")) continue;
    const std::string level = read("level");
    if (level.starts_with('1')) sizes.l1 = std::clamp<Index>(kibibytes, 16, 128) << 10;
    if (level.starts_with('2')) sizes.l2 = std::clamp<Index>(kibibytes, 128, 2048) << 10;
  }
  return sizes;
}

/// The caches of the first core, whichever core asks, so that block sizes never depend on where a
/// thread happens to run.
inline const CacheSizes& cache_sizes() {
  static const CacheSizes sizes = read_cache_sizes("/sys/devices/system/cpu/cpu0/cache");
  return sizes;
}

}  // namespace weft::detail
