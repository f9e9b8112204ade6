#include "tools/support/machine.hpp"

#include <cmath>
#include <sstream>

#include "tools/support/text.hpp"
#include "weft/platform/detail/cpu_allowance.hpp"

namespace tools {
namespace {

using weft::detail::leading_number;
using weft::detail::read_system_file;

std::string first_line(const std::string& text) {
  return text.substr(0, text.find_first_of(std::string_view("\n\0", 2)));
}

/// What follows `key` on the first line that starts with it.
std::string value_after(const std::string& text, std::string_view key) {
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t start = line.find_first_not_of(" \t:", key.size());
    if (line.starts_with(key) && start != std::string::npos) return line.substr(start);
  }
  return "";
}

std::string cpu_file(const std::string& root, unsigned cpu, const char* name) {
  return first_line(read_system_file(join(root, "/sys/devices/system/cpu/cpu", cpu, "/", name)));
}

}  // namespace

std::string machine_name(const std::string& root) {
  const std::string board = first_line(read_system_file(root + "/proc/device-tree/model"));
  if (!board.empty()) return printable(board);
  const std::string cpus = read_system_file(root + "/proc/cpuinfo");
  const std::string name = value_after(cpus, "model name");
  return printable(name.empty() ? "CPU part " + value_after(cpus, "CPU part") : name);
}

Throttling Throttling::so_far(const std::string& root) {
  Throttling counts;
  for (const unsigned cpu : weft::detail::allowed_cpus()) {
    counts.by_heat += leading_number(cpu_file(root, cpu, "thermal_throttle/core_throttle_count"));
  }
  for (const std::string& folder : weft::detail::cpu_cgroup_folders(root)) {
    counts.by_quota +=
        leading_number(value_after(read_system_file(folder + "/cpu.stat"), "nr_throttled"));
  }
  return counts;
}

std::vector<std::string> machine_warnings(const Throttling& before, const std::string& root) {
  std::vector<std::string> warnings;
  if (const double quota = weft::detail::cpu_quota(root).cpus; std::isfinite(quota)) {
    warnings.push_back(join("A CPU quota limits this process to ", fixed(quota, 2), " CPUs."));
  }
  const Throttling now = Throttling::so_far(root);
  if (now.by_quota > before.by_quota) {
    warnings.push_back(
        join("The quota stopped this process ", now.by_quota - before.by_quota, " times."));
  }
  if (now.by_heat > before.by_heat) warnings.emplace_back("The CPU was throttled for its heat.");

  for (const unsigned cpu : weft::detail::allowed_cpus()) {
    const std::string governor = cpu_file(root, cpu, "cpufreq/scaling_governor");
    // With these drivers the processor sets its own clock, and "powersave" is the usual choice.
    const bool governs_itself =
        cpu_file(root, cpu, "cpufreq/scaling_driver").find("pstate") != std::string::npos;
    if (governor.empty() || governor == "performance" || governs_itself) continue;
    warnings.push_back(
        join("CPU ", cpu, " has the governor ", in_quotes(governor),
             ", under which short runs may meet a slow clock. Try \"performance\"."));
    break;
  }
  for (const unsigned cpu : weft::detail::allowed_cpus()) {
    const weft::Index allowed = leading_number(cpu_file(root, cpu, "cpufreq/scaling_max_freq"));
    const weft::Index highest = leading_number(cpu_file(root, cpu, "cpufreq/cpuinfo_max_freq"));
    if (allowed >= highest * 9 / 10) continue;
    warnings.push_back(join("CPU ", cpu, " is throttled to ", allowed / 1000, " of its ",
                            highest / 1000, " MHz."));
    break;
  }
  return warnings;
}

}  // namespace tools
