// How busy each CPU has been, with the work of all programs, as /proc/stat tells it.
#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <span>

namespace weft::detail {

/// Since the machine started, in the kernel's ticks of 10 ms.
struct CpuLoad {
  std::int64_t busy = 0;
  std::int64_t idle = 0;
};

/// Fills `loads`, which is indexed by CPU. It leaves those alone that the file does not list.
inline void read_cpu_loads(std::span<CpuLoad> loads, const char* path = "/proc/stat") noexcept {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path, "re"), &std::fclose);
  if (!file) return;
  unsigned cpu = 0;
  long long user = 0;
  long long nice = 0;
  long long system = 0;
  long long idle = 0;
  long long waiting = 0;
  // The first line has the totals. The CPUs follow, and then lines of other kinds.
  while (std::fscanf(file.get(), "%*[^\n] cpu%u %lld %lld %lld %lld %lld", &cpu, &user, &nice,
                     &system, &idle, &waiting) == 6) {
    if (cpu < loads.size()) loads[cpu] = {user + nice + system, idle + waiting};
  }
}

}  // namespace weft::detail
