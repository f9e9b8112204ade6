#include "footprint.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <fstream>
#include <string>
#include <system_error>

namespace bench {
namespace {

double memory_status_mib(const std::string& key) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != key;) {
  }
  double kib = 0;
  status >> kib;
  return kib / 1024;
}

[[noreturn]] void measure_as_child(MakeEngine make, const Task& task, int pipe) {
  try {
    const double resident = memory_status_mib("VmRSS:");
    const auto start = std::chrono::steady_clock::now();
    const auto engine = make(task);
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    const Footprint footprint{time.count(), memory_status_mib("VmHWM:") - resident};
    _exit(write(pipe, &footprint, sizeof footprint) < 0 ? 1 : 0);
  } catch (const std::exception&) {
    _exit(1);
  }
}

std::optional<Footprint> measure_once(MakeEngine make, const Task& task) {
  std::array<int, 2> ends{};
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child == 0) measure_as_child(make, task, ends[1]);

  close(ends[1]);
  Footprint footprint;
  const bool answered = read(ends[0], &footprint, sizeof footprint) == sizeof footprint;
  close(ends[0]);
  waitpid(child, nullptr, 0);
  return answered ? std::optional(footprint) : std::nullopt;
}

}  // namespace

std::optional<Footprint> measure_footprint(MakeEngine make, const Task& task, int tries) {
  std::optional<Footprint> best = measure_once(make, task);
  for (int i = 1; best && i < tries; ++i) {
    const Footprint next = measure_once(make, task).value_or(*best);
    best = {std::min(best->milliseconds, next.milliseconds),
            std::min(best->peak_mib, next.peak_mib)};
  }
  return best;
}

}  // namespace bench
