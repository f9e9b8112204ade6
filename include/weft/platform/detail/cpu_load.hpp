// How busy each CPU has been, with the work of all programs, as /proc/stat tells it.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "weft/platform/detail/system_file.hpp"

namespace weft::detail {

/// Since the machine started, in the kernel's ticks of 10 ms.
struct CpuLoad {
  std::int64_t busy = 0;
  std::int64_t idle = 0;
};

/// Fills `loads`, which is indexed by CPU. It leaves those alone that the file does not list.
inline void read_cpu_loads(std::span<CpuLoad> loads, const char* path = "/proc/stat") noexcept {
  const auto file = open_system_file(path);
  // The first line has the totals. A line for each CPU follows, and then lines of other kinds.
  std::array<char, 256> line{};
  while (file && std::fgets(line.data(), line.size(), file.get()) != nullptr &&
         std::string_view(line.data()).starts_with("cpu")) {
    char* next = &line[3];
    if (*next == ' ') continue;
    std::array<std::int64_t, 6> fields{};
    for (std::int64_t& field : fields) field = std::strtoll(next, &next, 10);
    const auto [cpu, user, nice, system, idle, waiting] = fields;
    if (cpu < std::ssize(loads)) loads[to_size(cpu)] = {user + nice + system, idle + waiting};
  }
}

}  // namespace weft::detail
