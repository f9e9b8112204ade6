// An urgent model every 10 ms beside a heavy one: first with each inference run to completion, as
// in a priority queue, and then with Weft's preemption between tiles.
#include <iostream>
#include <vector>

#include "cli/exit_status.hpp"
#include "cli/mixed_load.hpp"
#include "cli/text.hpp"
#include "networks.hpp"

namespace demo {
namespace {

using cli::MixResult;
using cli::Workload;

MixResult measure(const char* title, const Workload& urgent, const Workload* heavy,
                  weft::Turn turn) {
  const cli::ProgressLine progress(cli::join("Measuring: ", title));
  return cli::run_mixed_load(urgent, heavy,
                             {.every = std::chrono::milliseconds(10),
                              .duration = std::chrono::seconds(heavy == nullptr ? 3 : 6),
                              .compare_outputs = true,
                              .executor = {.turn = turn}});
}

int compare(const Workload& urgent, const Workload& heavy) {
  std::cout << "Urgent: " << cli::printable(urgent.name) << ", every 10 ms.\n"
            << "Heavy:  " << cli::printable(heavy.name) << ", back to back on every worker.\n\n"
            << std::flush;
  const MixResult alone = measure("urgent alone", urgent, nullptr, weft::Turn::quantum);
  const MixResult whole = measure("run to completion", urgent, &heavy, weft::Turn::whole_job);
  const MixResult tiled = measure("with preemption", urgent, &heavy, weft::Turn::quantum);

  cli::Table table("lrrr");
  const auto add_row = [&](const char* title, auto cell) {
    table.add({title, cell(alone), cell(whole), cell(tiled)});
  };
  table.add({"", "urgent alone", "run to completion", "with preemption"});
  add_row("urgent p50", [](const MixResult& run) { return cli::time_span(run.high.p50_us); });
  add_row("urgent p99", [](const MixResult& run) { return cli::time_span(run.high.p99_us); });
  add_row("urgent missed", [](const MixResult& run) { return cli::join(run.missed); });
  table.add({"heavy runs/s", "", cli::fixed(whole.low_runs_per_s, 1),
             cli::fixed(tiled.low_runs_per_s, 1)});
  table.print();

  std::cout << "\nThe urgent p99 is " << cli::fixed(whole.high.p99_us / tiled.high.p99_us, 1)
            << " times as long when each inference runs to completion.\n";
  if (tiled.low_runs == 0) {
    std::cout << "The heavy model never finished, so its outputs were not compared.\n";
  } else {
    std::cout << "The heavy model's outputs were bit-identical to an undisturbed run's in "
              << tiled.low_runs - tiled.low_runs_differing << " of " << tiled.low_runs
              << " runs.\n";
  }
  return tiled.low_runs_differing == 0 ? cli::exit_done : cli::exit_check_failed;
}

}  // namespace
}  // namespace demo

int main(int argc, char** argv) {
  try {
    if (argc == 1) return demo::compare(demo::make_keyword_network(), demo::make_image_network());
    if (argc == 3) return demo::compare(cli::load_workload(argv[1]), cli::load_workload(argv[2]));
    cli::refuse("the demo takes no arguments, or two: URGENT.onnx BACKGROUND.onnx");
  } catch (const std::exception&) {
    return cli::report_trouble();
  }
}
