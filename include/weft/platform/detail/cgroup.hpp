// The control groups that limit this process's CPU time, in version 1 or 2. `root` stands for "/",
// so that tests can supply their own files.
//
// /proc/self/cgroup gives the process's group as a path in a hierarchy. /proc/self/mountinfo says
// where that hierarchy is mounted, and which part of it: a container often sees only its own group.
#pragma once

#include <algorithm>
#include <chrono>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "weft/platform/detail/system_file.hpp"

namespace weft::detail {

/// Removes the text up to the first `separator`, and that too, and returns the text.
inline std::string_view take_until(std::string_view& text, char separator) noexcept {
  const std::string_view first = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(first.size() + 1, text.size()));
  return first;
}

inline bool lists_cpu_controller(std::string_view list) {
  return cat(",", list, ",").find(",cpu,") != std::string::npos;
}

/// A path of mountinfo, without a slash at its end. Spaces and backslashes are in octal there.
inline std::string mount_path(std::string_view text) {
  std::string path(take_until(text, '\\'));
  while (text.size() >= 3) {
    path += static_cast<char>(((text[0] - '0') * 64) + ((text[1] - '0') * 8) + (text[2] - '0'));
    text.remove_prefix(3);
    path += take_until(text, '\\');
  }
  return path == "/" ? "" : path;
}

/// This process's group in the hierarchy of version 2, or in that of version 1's CPU controller.
inline std::string own_cgroup(bool is_version_2, const std::string& root) {
  const std::string groups = read_system_file(root + "/proc/self/cgroup");
  for (std::string_view rest = groups; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');  // number:controllers:path
    take_until(line, ':');
    const std::string_view controllers = take_until(line, ':');
    if (is_version_2 ? controllers.empty() : lists_cpu_controller(controllers)) {
      return std::string(line == "/" ? "" : line);
    }
  }
  return "";
}

/// The folders of this process's groups, and of those above them that it can see.
[[gnu::cold]] inline std::vector<std::string> cpu_cgroup_folders(const std::string& root = "") {
  const std::string mounts = read_system_file(root + "/proc/self/mountinfo");
  std::vector<std::string> folders;
  for (std::string_view rest = mounts; !rest.empty();) {
    // id parent device part folder options [tags...] - type source controllers
    std::string_view line = take_until(rest, '\n');
    for (int skipped = 0; skipped < 3; ++skipped) take_until(line, ' ');
    const std::string part = mount_path(take_until(line, ' '));
    const std::string folder = root + mount_path(take_until(line, ' '));
    const bool is_version_2 = line.find(" - cgroup2 ") != std::string_view::npos;
    const bool is_version_1 = line.find(" - cgroup ") != std::string_view::npos &&
                              lists_cpu_controller(line.substr(line.rfind(' ') + 1));
    if (!is_version_1 && !is_version_2) continue;

    const std::string group = own_cgroup(is_version_2, root);
    if (!(group + "/").starts_with(part + "/")) continue;
    for (std::string below = group.substr(part.size()); below.starts_with('/');
         below.resize(below.rfind('/'))) {
      folders.push_back(folder + below);
    }
    folders.push_back(folder);
  }
  return folders;
}

/// A cgroup's limit on CPU time. Once its threads have together used `cpus` times the `period`, the
/// kernel stops all of them until the period is over.
struct CpuQuota {
  double cpus = std::numeric_limits<double>::infinity();
  std::chrono::microseconds period{};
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
  CpuQuota tightest;
  for (const std::string& folder : cpu_cgroup_folders(root)) {
    const CpuQuota quota = cpu_quota_of(folder);
    if (quota.cpus < tightest.cpus) tightest = quota;
  }
  return tightest;
}

}  // namespace weft::detail
