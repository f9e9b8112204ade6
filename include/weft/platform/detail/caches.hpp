// The sizes of a core's data caches, read once per process.
#pragma once

#include <algorithm>
#include <bit>
#include <string>

#include "weft/core/arithmetic.hpp"
#include "weft/platform/detail/cpu_allowance.hpp"
#include "weft/platform/detail/system_file.hpp"

namespace weft::detail {

/// In bytes. The defaults serve where the system does not tell.
struct CacheSizes {
  Index l1 = Index{32} << 10;
  Index l2 = Index{512} << 10;
};

/// The number of CPUs in a mask of hexadecimal digits and commas, and at least 1.
inline Index cpus_in_mask(const std::string& mask) {
  Index count = 0;
  for (const char digit : mask) {
    count += std::popcount(std::strtoul(std::string(1, digit).c_str(), nullptr, 16));
  }
  return std::max<Index>(count, 1);
}

/// The caches of the first big one of `cpus`. An L2 that several cores share, as on a Raspberry Pi
/// 4, is divided among them. Sizes are kept within what real cores have, since virtual machines
/// make them up. `root` stands for "/".
[[gnu::cold]] inline CacheSizes read_cache_sizes(const std::vector<unsigned>& cpus,
                                                 const std::string& root = "") {
  CacheSizes sizes;
  if (cpus.empty()) return sizes;
  const std::string folder = cat(root, "/sys/devices/system/cpu/cpu", big_cores(cpus, root)[0]);
  Index threads_per_core = 1;
  for (int index = 0; index < 4; ++index) {
    const auto read = [&](const char* name) {
      return read_system_file(cat(folder, "/cache/index", index, "/", name));
    };
    const Index kibibytes = leading_number(read("size"));
    if (kibibytes <= 0 || read("type").starts_with("Instruction")) continue;
    const std::string level = read("level");
    const Index threads = cpus_in_mask(read("shared_cpu_map"));
    if (level.starts_with('1')) {
      threads_per_core = threads;
      sizes.l1 = std::clamp<Index>(kibibytes, 16, 128) << 10;
    } else if (level.starts_with('2')) {
      const Index cores = std::max<Index>(threads / threads_per_core, 1);
      sizes.l2 = std::clamp<Index>(kibibytes / cores, 128, 2048) << 10;
    }
  }
  return sizes;
}

/// All the machine's CPUs count, whichever thread asks, so that block sizes never depend on where a
/// thread may run.
inline const CacheSizes& cache_sizes() {
  static const CacheSizes sizes = [] {
    const std::string present = read_system_file("/sys/devices/system/cpu/present");  // as "0-7"
    std::vector<unsigned> cpus;
    const Index last = leading_number(present.substr(present.find_last_of("-,") + 1));
    for (unsigned cpu = 0; cpu <= last && cpu < CpuSet::capacity; ++cpu) cpus.push_back(cpu);
    return read_cache_sizes(cpus);
  }();
  return sizes;
}

}  // namespace weft::detail
