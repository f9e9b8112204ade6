// `weft bench`: the latency of one request at a time, and where the time goes.
#include <iostream>
#include <optional>

#include "cli/commands/commands.hpp"
#include "cli/commands/profile.hpp"
#include "cli/exit_status.hpp"
#include "cli/inputs.hpp"
#include "cli/json.hpp"
#include "cli/latencies.hpp"
#include "cli/loading.hpp"
#include "cli/runner.hpp"
#include "cli/text.hpp"

namespace cli {
namespace {

/// Runs requests back to back for `duration`, and at least one.
Latencies time_requests(const Runner& runner, weft::Workspace& workspace,
                        const std::vector<weft::Tensor>& inputs, Seconds duration) {
  // A long run of a tiny model keeps every second sample, then every fourth, and so on.
  constexpr std::size_t most_samples = std::size_t{1} << 22;
  std::vector<Microseconds> samples;
  weft::Index stride = 1;
  weft::Index runs = 0;
  const auto end = weft::Clock::now() + duration;
  for (bool is_over = false; !is_over; ++runs) {
    const auto before = weft::Clock::now();
    runner.run(workspace, inputs);
    const auto after = weft::Clock::now();
    is_over = after >= end;
    if (runs % stride == 0) samples.emplace_back(after - before);
    if (samples.size() == most_samples) {
      for (std::size_t i = 0; i < most_samples / 2; ++i) samples[i] = samples[2 * i];
      samples.resize(most_samples / 2);
      stride *= 2;
    }
  }
  Latencies latencies = Latencies::of(std::move(samples));
  latencies.runs = runs;
  return latencies;
}

}  // namespace

int BenchCommand::execute() const {
  const weft::Model loaded = load_model(model, {.disabled = disabled});
  const Declared declared = loaded.inputs();
  const std::vector<weft::Tensor> inputs =
      data.empty() ? random_inputs(declared, choose_shapes(declared, shapes))
                   : read_data_set(declared, data);
  const Runner runner(threads);
  weft::Workspace workspace(loaded);
  try {
    runner.run(workspace, inputs);
  } catch (const weft::Error& error) {
    if (!data.empty()) throw;
    refuse(error.what(), "\nThe inputs were random, with open sizes 1; see --shape and --data.");
  }

  Latencies latencies;
  std::optional<Profile> profiled;
  {
    const ProgressLine progress(join("Measuring for ", seconds, " s"));
    const Seconds duration(profile ? seconds / 2 : seconds);
    latencies = time_requests(runner, workspace, inputs, duration);
    if (profile) {
      workspace.start_profile();
      const weft::Index runs = time_requests(runner, workspace, inputs, duration).runs;
      profiled = Profile(workspace.profile(), runs, runner);
    }
  }

  if (json) {
    JsonValues values = {
        {"/runs", latencies.runs}, {"/p50_us", latencies.p50_us}, {"/p99_us", latencies.p99_us}};
    if (profiled) profiled->add_to(values);
    print_json(values);
  } else {
    if (profiled) profiled->print();
    std::cout << latencies.runs << " runs on " << runner.threads()
              << (runner.threads() == 1 ? " thread" : " threads") << ": p50 "
              << time_span(latencies.p50_us) << ", p99 " << time_span(latencies.p99_us) << '\n';
  }
  return exit_done;
}

}  // namespace cli
