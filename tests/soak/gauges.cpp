#include "soak/gauges.hpp"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <vector>

#include "soak/tally.hpp"
#include "tools/support/text.hpp"

namespace weft::soak {
namespace {

struct Gauge {
  const char* name;
  // It may grow by this part of its value, plus this amount.
  float part;
  float amount;
};

// Resident memory has more room than the heap, since it also moves with fragmentation.
constexpr std::array<Gauge, gauge_count> gauges = {{
    {"heap MiB", 0.05F, 1},
    {"resident MiB", 0.1F, 2},
    {"descriptors", 0, 3},
    {"mappings", 0.05F, 8},
    {"client MiB", 0.1F, 2},
    {"client descr.", 0, 3},
    {"client maps", 0.05F, 8},
}};

constexpr int column_width = 15;
constexpr float mebibyte = 1 << 20;

Index count_entries(const std::string& folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

Index count_mappings(const std::string& process, std::string_view holding = "") {
  std::ifstream maps(process + "/maps");
  Index count = 0;
  for (std::string line; std::getline(maps, line);) {
    if (line.find(holding) != std::string::npos) ++count;
  }
  return count;
}

float resident_mebibytes(const std::string& process) {
  float size = 0;
  float pages = 0;
  std::ifstream(process + "/statm") >> size >> pages;
  return pages * static_cast<float>(sysconf(_SC_PAGESIZE)) / mebibyte;
}

float median_of_gauge(std::span<const Readings> samples, std::size_t gauge) {
  std::vector<float> values;
  for (const Readings& sample : samples) values.push_back(sample[gauge]);
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

}  // namespace

Readings read_gauges(int client_process) {
  const std::string self = "/proc/self";
  const std::string client = tools::join("/proc/", client_process);
  const auto heap = mallinfo2();
  return {static_cast<float>(heap.uordblks + heap.hblkhd) / mebibyte,
          resident_mebibytes(self),
          static_cast<float>(count_entries(self + "/fd")),
          static_cast<float>(count_mappings(self)),
          resident_mebibytes(client),
          static_cast<float>(count_entries(client + "/fd")),
          static_cast<float>(count_mappings(client))};
}

std::string gauge_titles() {
  std::string line;
  for (const Gauge& gauge : gauges) line += tools::join(std::setw(column_width), gauge.name);
  return line;
}

std::string gauge_medians(std::span<const Readings> samples) {
  std::string line;
  for (std::size_t i = 0; i < gauge_count; ++i) {
    line += tools::join(std::setw(column_width), std::setprecision(4), median_of_gauge(samples, i));
  }
  return line;
}

void judge_levels(std::span<const Readings> samples) {
  const std::size_t quarter = samples.size() / 4;
  for (std::size_t i = 0; i < gauge_count; ++i) {
    const float early = median_of_gauge(samples.subspan(quarter, quarter), i);
    const float late = median_of_gauge(samples.last(quarter), i);
    if (late > early * (1 + gauges[i].part) + gauges[i].amount) {
      report_fault(tools::join(gauges[i].name, " grew from ", early, " to ", late));
    }
  }
}

Leftovers Leftovers::now() {
  return {count_entries("/proc/self/fd"), count_mappings("/proc/self", "/memfd:"),
          count_entries("/proc/self/task")};
}

std::string to_string(const Leftovers& leftovers) {
  return tools::join(leftovers.descriptors, " descriptors, ", leftovers.shared_mappings,
                     " shared mappings and ", leftovers.threads, " threads");
}

}  // namespace weft::soak
