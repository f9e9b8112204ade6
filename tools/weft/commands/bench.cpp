// `weft bench`: the latency of one request at a time, and where the time goes.
#include <functional>
#include <iostream>
#include <optional>

#include "tools/support/exit_status.hpp"
#include "tools/support/inputs.hpp"
#include "tools/support/json.hpp"
#include "tools/support/latencies.hpp"
#include "tools/support/loading.hpp"
#include "tools/support/remote.hpp"
#include "tools/support/runner.hpp"
#include "tools/support/text.hpp"
#include "tools/weft/commands/commands.hpp"
#include "tools/weft/commands/profile.hpp"

namespace tools {
namespace {

/// Runs requests back to back for `duration`, and at least one.
Latencies time_requests(const std::function<void()>& run, Seconds duration) {
  // This bounds the samples to 32 MiB. When they reach it, every second one is dropped, and from
  // then on only half as many runs are sampled.
  constexpr std::size_t most_samples = std::size_t{1} << 22;
  std::vector<Microseconds> samples;
  weft::Index stride = 1;
  weft::Index runs = 0;
  const auto end = weft::Clock::now() + duration;
  for (bool is_over = false; !is_over; ++runs) {
    const auto before = weft::Clock::now();
    run();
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

std::vector<weft::Tensor> choose_inputs(const BenchCommand& command, Declared declared) {
  return command.data.empty() ? random_inputs(declared, choose_shapes(declared, command.shapes))
                              : read_data_set(declared, command.data);
}

/// Runs one request as a warm-up, and then times more for `duration`.
Latencies measure(const BenchCommand& command, const std::function<void()>& run, Seconds duration) {
  try {
    run();
  } catch (const weft::Error& error) {
    if (!command.data.empty()) throw;
    refuse(error.what(), "\nThe inputs were random, with open sizes 1; see --shape and --data.");
  }
  const ProgressLine progress(join("Measuring for ", duration.count(), " s"));
  return time_requests(run, duration);
}

void report(const BenchCommand& command, const Latencies& latencies, const std::string& where,
            const std::optional<Profile>& profiled = {}) {
  if (command.json) {
    JsonValues values = {
        {"/runs", latencies.runs}, {"/p50_us", latencies.p50_us}, {"/p99_us", latencies.p99_us}};
    if (profiled) profiled->add_to(values);
    print_json(values);
  } else {
    if (profiled) profiled->print();
    std::cout << latencies.runs << " runs " << where << ": p50 " << time_span(latencies.p50_us)
              << ", p99 " << time_span(latencies.p99_us) << '\n';
  }
}

}  // namespace

int BenchCommand::execute() const {
  const Seconds duration(profile ? seconds / 2 : seconds);
  if (!connect.empty()) {
    RemoteModel remote(connect, model);
    remote.bind(choose_inputs(*this, remote.model().inputs()));
    report(*this, measure(*this, [&] { remote.run(); }, duration), "through the server");
    return exit_done;
  }

  const auto load = [&] { return load_model(model, options); };
  const weft::Model loaded = load();
  const std::vector<weft::Tensor> inputs = choose_inputs(*this, loaded.inputs());
  const Runner runner(threads);
  weft::Workspace workspace(loaded);
  const auto run = [&] { runner.run(workspace, inputs); };
  const Latencies latencies = measure(*this, run, duration);
  std::optional<Profile> profiled;
  if (profile) {
    const ProgressLine progress(join("Profiling for ", duration.count(), " s"));
    workspace.start_profile();
    const weft::Index runs = time_requests(run, duration).runs;
    profiled = Profile(workspace.profile(), runs, runner, measure_stretches(load, inputs));
  }
  report(*this, latencies,
         join("on ", runner.threads(), runner.threads() == 1 ? " thread" : " threads"), profiled);
  return exit_done;
}

}  // namespace tools
