// Which CPUs this process may use, and how much of them: the affinity mask, the cgroup quota and
// the big cores. `root` stands for "/", so that tests can supply their own files.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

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

/// A cgroup's limit on CPU time. Once its threads have together used `cpus` times the `period`, the
/// kernel stops all of them until the period is over.
struct CpuQuota {
  double cpus = std::numeric_limits<double>::infinity();
  std::chrono::microseconds period{};

  [[nodiscard]] CpuQuota tighter(const CpuQuota& other) const noexcept {
    return other.cpus < cpus ? other : *this;
  }
};

/// The quota of one cgroup, of either version.
inline CpuQuota cpu_quota_of(const std::string& folder) {
  std::string limit = read_system_file(folder + "/cpu.max");
  if (limit.empty()) {
    limit = cat(read_system_file(folder + "/cpu.cfs_quota_us"), " ",
                read_system_file(folder + "/cpu.cfs_period_us"));
  }
  const Index quota = leading_number(limit);
  const Index period = leading_number(limit.substr(limit.find(' ') + 1));
  if (quota <= 0 || period <= 0) return {};
  return {static_cast<double>(quota) / static_cast<double>(period),
          std::chrono::microseconds(period)};
}

/// The tightest quota on this process's cgroup and those above it.
inline CpuQuota cpu_quota(const std::string& root = "") {
  const std::string groups = read_system_file(root + "/proc/self/cgroup");
  CpuQuota quota;
  for (std::string_view rest = groups; !rest.empty();) {
    std::string_view line = rest.substr(0, rest.find('\n'));  // number:controllers:path
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    line.remove_prefix(line.find(':') + 1);
    const std::string_view controllers = line.substr(0, line.find(':'));
    if (!controllers.empty() && cat(",", controllers, ",").find(",cpu,") == std::string::npos) {
      continue;
    }
    const std::string mount =
        root + (controllers.empty() ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    quota = quota.tighter(cpu_quota_of(mount));
    for (std::string_view path = line.substr(line.find(':') + 1); path.starts_with('/');
         path = path.substr(0, path.rfind('/'))) {
      quota = quota.tighter(cpu_quota_of(cat(mount, path)));
    }
  }
  return quota;
}

/// How many threads can run on `cpus` all the time, and at least one. A fraction of a CPU is left
/// to the program's other threads.
inline unsigned usable_cpu_count(const std::vector<unsigned>& cpus, const std::string& root = "") {
  const double usable = std::min(static_cast<double>(cpus.size()), cpu_quota(root).cpus);
  return std::max(static_cast<unsigned>(usable), 1U);
}

}  // namespace weft::detail
