#include "tools/weft/commands/profile.hpp"

#include <algorithm>
#include <cstring>
#include <iostream>
#include <map>
#include <utility>

#include "tools/support/inputs.hpp"
#include "tools/support/latencies.hpp"
#include "tools/support/loading.hpp"
#include "tools/support/text.hpp"

namespace tools {
namespace {

/// The least time of many repetitions, which leaves out warm-up and interruptions.
template <class Work>
double best_time_us(Work work) {
  constexpr int repetitions = 40;
  Microseconds best = Microseconds::max();
  for (int i = 0; i < repetitions; ++i) {
    const auto start = weft::Clock::now();
    work();
    best = std::min<Microseconds>(best, weft::Clock::now() - start);
  }
  return best.count();
}

/// The rate of arithmetic that a large float32 matrix product reaches.
double measure_flops_per_us(const Runner& runner) {
  constexpr weft::Index n = 384;
  const std::vector matrix = {random_tensor(weft::DataType::f32, {n, n})};
  weft::Workspace workspace(compile_graph({.inputs = {{"a", weft::DataType::f32, {{n, n}}}},
                                           .outputs = {{"c"}},
                                           .constants = {{"b", matrix[0]}},
                                           .nodes = {{"MatMul", {"a", "b"}, {"c"}}}}));
  return 2.0 * n * n * n / best_time_us([&] { runner.run(workspace, matrix); });
}

/// The rate at which a warm copy reads and writes bytes. It fits into the last-level cache, as most
/// activations do. One thread is measured, and the others are assumed to do as well.
double measure_bytes_per_us(const Runner& runner) {
  constexpr weft::Index bytes = weft::Index{2} << 20;
  const weft::Tensor from(weft::DataType::u8, {bytes});
  weft::Tensor to(weft::DataType::u8, {bytes});
  const double us = best_time_us([&] { std::memcpy(to.data(), from.data(), bytes); });
  return 2.0 * bytes / us * runner.threads();
}

}  // namespace

Profile::Profile(std::span<const weft::StepProfile> steps, weft::Index runs, const Runner& runner,
                 LongestStretches stretches)
    : stretches_(std::move(stretches)),
      flops_per_us_(measure_flops_per_us(runner)),
      bytes_per_us_(measure_bytes_per_us(runner)) {
  const auto count = static_cast<double>(runs);
  for (const weft::StepProfile& step : steps) {
    rows_.push_back({step.node, step.kernel, static_cast<double>(step.tiles) / count,
                     Microseconds(step.time).count() / count, step.flops / count,
                     step.bytes / count});
  }
}

void Profile::print_rows(const char* subject, const std::vector<Row>& rows) const {
  double total_us = 0;
  for (const Row& row : rows) total_us += row.us;
  Table table("rrrrrrrll");
  table.add({"us", "share", "tiles", "GFLOP/s", "GB/s", "math us", "memory us", "kernel", subject});
  for (const Row& row : rows) {
    table.add({fixed(row.us, 2), fixed(100 * row.us / total_us, 1) + '%', fixed(row.tiles, 0),
               fixed(row.flops / row.us / 1000, 1), fixed(row.bytes / row.us / 1000, 1),
               fixed(row.flops / flops_per_us_, 2), fixed(row.bytes / bytes_per_us_, 2), row.kernel,
               row.node});
  }
  table.print();
  std::cout << '\n';
}

void Profile::print_stretches() const {
  std::cout << "\nThe longest stretch without a look for urgent work, in CPU time:\n";
  Table table("lrll");
  const auto add = [&](const char* run, const Stretch& stretch) {
    table.add({run, time_span(stretch.us), stretch.kernel,
               stretch.node.empty() ? "before the first step" : stretch.node});
  };
  add("first run", stretches_.first_run);
  add("warm", stretches_.warm);
  table.print("  ");
  std::cout << '\n';
}

void Profile::print() const {
  print_rows("node", rows_);

  std::map<std::string, std::vector<const Row*>> by_kernel;
  for (const Row& row : rows_) by_kernel[row.kernel].push_back(&row);
  std::vector<Row> sums;
  for (const auto& [kernel, rows] : by_kernel) {
    Row& sum = sums.emplace_back(Row{.node = join(rows.size()), .kernel = kernel});
    for (const Row* row : rows) {
      sum.tiles += row->tiles;
      sum.us += row->us;
      sum.flops += row->flops;
      sum.bytes += row->bytes;
    }
  }
  std::ranges::sort(sums, std::greater(), &Row::us);
  print_rows("steps", sums);

  std::cout << "Math is at the " << fixed(flops_per_us_ / 1000, 0)
            << " GFLOP/s of a float32 matrix product, memory at the "
            << fixed(bytes_per_us_ / 1000, 0) << " GB/s of a copy.\n";
  print_stretches();
}

void Profile::add_to(JsonValues& values) const {
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    const Row& row = rows_[i];
    const std::string at = join("/steps/", i, '/');
    values.insert(values.end(), {{at + "node", row.node},
                                 {at + "kernel", row.kernel},
                                 {at + "tiles", row.tiles},
                                 {at + "us", row.us},
                                 {at + "math_us", row.flops / flops_per_us_},
                                 {at + "memory_us", row.bytes / bytes_per_us_}});
  }
  const auto add = [&](const char* run, const Stretch& stretch) {
    const std::string at = join("/longest_stretch/", run, '/');
    values.insert(
        values.end(),
        {{at + "us", stretch.us}, {at + "node", stretch.node}, {at + "kernel", stretch.kernel}});
  };
  add("first_run", stretches_.first_run);
  add("warm", stretches_.warm);
}

}  // namespace tools
