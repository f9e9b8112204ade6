// Which CPUs this process may use, and how much of them: the affinity mask, the cgroup quota and
// the big cores. `root` stands for "/", so that tests can supply their own files.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "weft/platform/detail/cgroup.hpp"
#include "weft/platform/detail/cpu_set.hpp"
#include "weft/platform/detail/system_file.hpp"

namespace weft::detail {

/// The files in which the kernel rates a CPU's speed, the more telling one first.
inline constexpr std::array speed_measures{"cpu_capacity", "cpufreq/cpuinfo_max_freq"};

/// The rating of `cpu` by one of those, or 0 if the kernel has none.
inline Index speed_rating(Index cpu, const char* measure, const std::string& root) {
  return leading_number(
      read_system_file(cat(root, "/sys/devices/system/cpu/cpu", cpu, "/", measure)));
}

/// The CPUs that the calling thread may run on, in rising order.
inline std::vector<unsigned> allowed_cpus() {
  const CpuSet allowed = CpuSet::of_this_thread();
  std::vector<unsigned> cpus;
  for (unsigned cpu = 0; cpu < CpuSet::capacity; ++cpu) {
    if (allowed.contains(cpu)) cpus.push_back(cpu);
  }
  return cpus;
}

/// `cpus` without the slowest kind among them. All of them if they are alike.
inline std::vector<unsigned> big_cores(std::vector<unsigned> cpus, const std::string& root = "") {
  for (const char* measure : speed_measures) {
    std::vector<Index> speeds;
    speeds.reserve(cpus.size());
    for (const unsigned cpu : cpus) speeds.push_back(speed_rating(cpu, measure, root));
    if (speeds.empty()) break;
    // Cores of one kind differ by a few percent in their top frequency, so a core counts as big
    // only if it is over 15% faster than the slowest.
    const Index little = *std::min_element(speeds.begin(), speeds.end()) * 115 / 100;
    std::vector<unsigned> big;
    for (std::size_t i = 0; i < cpus.size(); ++i) {
      if (speeds[i] > little) big.push_back(cpus[i]);
    }
    if (!big.empty()) return big;
  }
  return cpus;
}

/// How many threads can run on `cpus` all the time, and at least one. A fraction of a CPU is left
/// to the program's other threads.
inline unsigned usable_cpu_count(const std::vector<unsigned>& cpus, const std::string& root = "") {
  const double usable = std::min(static_cast<double>(cpus.size()), cpu_quota(root).cpus);
  return std::max(static_cast<unsigned>(usable), 1U);
}

}  // namespace weft::detail
