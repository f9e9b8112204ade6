// An urgent model every 10 ms beside a heavy one: first with each inference run to completion, as
// in a priority queue, then with Weft's preemption between tiles, and last with preemption and a
// thread for each model that makes blocking calls, as most programs are written.
#include <iostream>
#include <string>
#include <vector>

#include "tools/support/exit_status.hpp"
#include "tools/support/mixed_load.hpp"
#include "tools/support/networks.hpp"
#include "tools/support/text.hpp"

namespace demo {
namespace {

using tools::MixResult;
using tools::Workload;

/// A column of the table.
struct Column {
  const char* title;
  MixResult result;
};

Column measure(const char* title, const Workload& urgent, const Workload* heavy,
               tools::MixOptions options = {}) {
  const tools::ProgressLine progress(tools::join("Measuring: ", title));
  options.every = std::chrono::milliseconds(10);
  options.duration = std::chrono::seconds(heavy == nullptr ? 3 : 6);
  options.compare_outputs = true;
  return {title, tools::run_mixed_load(urgent, heavy, options)};
}

void print_table(const std::vector<Column>& columns) {
  tools::Table table('l' + std::string(columns.size(), 'r'));
  const auto add_row = [&](const char* title, auto cell) {
    std::vector<std::string> row{title};
    for (const Column& column : columns) row.emplace_back(cell(column));
    table.add(row);
  };
  add_row("", [](const Column& of) { return of.title; });
  add_row("urgent p50", [](const Column& of) { return tools::time_span(of.result.high.p50_us); });
  add_row("urgent p99", [](const Column& of) { return tools::time_span(of.result.high.p99_us); });
  add_row("urgent missed", [](const Column& of) { return tools::join(of.result.missed); });
  add_row("heavy runs/s", [&](const Column& of) {
    return &of == &columns.front() ? "" : tools::fixed(of.result.low_runs_per_s, 1);
  });
  table.print();
}

int compare(const Workload& urgent, const Workload& heavy) {
  std::cout << "Urgent: " << tools::printable(urgent.name) << ", every 10 ms.\n"
            << "Heavy:  " << tools::printable(heavy.name) << ", back to back on every worker.\n\n"
            << std::flush;
  const Column alone = measure("urgent alone", urgent, nullptr);
  const Column whole =
      measure("run to completion", urgent, &heavy, {.executor = {.turn = weft::Turn::whole_job}});
  const Column tiled = measure("with preemption", urgent, &heavy);
  const Column threads =
      measure("thread per model", urgent, &heavy, {.caller_thread = true, .low_thread = true});
  print_table({alone, whole, tiled, threads});

  std::cout
      << "\nThe workers release the urgent model themselves, except in the last column. There\n"
      << "each model has a thread of its own in a blocking weft::run, also with preemption.\n"
      << "The urgent p99 is "
      << tools::fixed(whole.result.high.p99_us / tiled.result.high.p99_us, 1)
      << " times as long when each inference runs to completion.\n";
  const weft::Index runs = tiled.result.low_runs + threads.result.low_runs;
  const weft::Index differing = tiled.result.low_runs_differing + threads.result.low_runs_differing;
  if (runs == 0) {
    std::cout << "The heavy model never finished, so its outputs were not compared.\n";
  } else {
    std::cout << "The heavy model's outputs were bit-identical to an undisturbed run's in "
              << runs - differing << " of " << runs << " runs.\n";
  }
  return differing == 0 ? tools::exit_done : tools::exit_check_failed;
}

}  // namespace
}  // namespace demo

int main(int argc, char** argv) {
  try {
    if (argc == 1) return demo::compare(tools::make_keyword_network(), tools::make_image_network());
    if (argc == 3)
      return demo::compare(tools::load_workload(argv[1]), tools::load_workload(argv[2]));
    tools::refuse("the demo takes no arguments, or two: URGENT.onnx BACKGROUND.onnx");
  } catch (const std::exception&) {
    return tools::report_error();
  }
}
