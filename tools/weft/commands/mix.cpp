// `weft mix`: an urgent model at a fixed interval, beside a heavy one.
#include <cerrno>
#include <fstream>
#include <optional>

#include "tools/support/decoding.hpp"
#include "tools/support/exit_status.hpp"
#include "tools/support/json.hpp"
#include "tools/support/loading.hpp"
#include "tools/support/mixed_load.hpp"
#include "tools/support/text.hpp"
#include "tools/weft/commands/commands.hpp"

namespace tools {

int MixCommand::execute() const {
  const Workload urgent = load_workload(high);
  constexpr weft::Index tokens_per_round = 1024;
  const bool generates = !low.empty() && is_decoder(read_graph(low));
  const auto decoder =
      generates ? std::optional(load_decoder(low, {.capacity = tokens_per_round})) : std::nullopt;
  const auto heavy = low.empty() || generates ? std::nullopt : std::optional(load_workload(low));

  // A trace keeps only each worker's latest slices of work, which bounds its memory.
  constexpr weft::Index slices_per_worker = 100'000;
  const MixResult result = [&] {
    const ProgressLine progress(join("Measuring for ", seconds, " s"));
    const MixOptions mix{
        .every = Seconds(every_seconds),
        .duration = Seconds(seconds),
        .caller_thread = caller_thread || thread_per_model,
        .low_thread = thread_per_model,
        .executor = {.workers = threads,
                     .turn = whole_jobs ? weft::Turn::whole_job : weft::Turn::quantum,
                     .trace_capacity = trace.empty() ? 0 : slices_per_worker}};
    return decoder ? run_beside_decoder(urgent, *decoder, mix)
                   : run_mixed_load(urgent, heavy ? &*heavy : nullptr, mix);
  }();

  if (json) {
    print_json({{"/high/runs", result.high.runs},
                {"/high/p50_us", result.high.p50_us},
                {"/high/p99_us", result.high.p99_us},
                {"/high/missed", result.missed},
                {"/low/runs_per_s", result.low_runs_per_s}});
  } else {
    Table table("llrrrrr");
    table.add({"priority", "model", "runs", "p50", "p99", "missed", "runs/s"});
    table.add({"high", urgent.name, join(result.high.runs), time_span(result.high.p50_us),
               time_span(result.high.p99_us), join(result.missed)});
    if (!low.empty()) {
      table.add({"low", heavy ? heavy->name : "tokens", join(result.low_runs), "", "", "",
                 fixed(result.low_runs_per_s, 1)});
    }
    table.print();
  }
  if (!trace.empty() && !(std::ofstream(trace) << result.trace << std::flush)) {
    refuse(printable(trace), ": ", std::generic_category().message(errno));
  }
  return exit_done;
}

}  // namespace tools
