// The mixed load of `weft mix` and the demo: an urgent model runs at high priority at a fixed
// interval, while a heavy model runs back to back at low priority on the same executor.
//
// A release is a time at which a run of the urgent model is due. With timed release, the executor's
// workers start each run of a periodic request themselves. Latency counts from the release, so it
// includes any time for which the run had to wait.
#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include "tools/support/latencies.hpp"
#include "weft/generate/decoder.hpp"
#include "weft/runtime/model.hpp"
#include "weft/sched/executor_options.hpp"

namespace tools {

/// A model and the inputs that it runs on.
struct Workload {
  std::string name;
  weft::Model model;
  std::vector<weft::Tensor> inputs;
};

/// Loads a model, with the inputs of a test_data_set_0 beside its file, or else with random ones.
Workload load_workload(const std::filesystem::path& path);

struct MixOptions {
  Seconds every = std::chrono::milliseconds(10);
  Seconds duration = std::chrono::seconds(5);
  /// This thread sleeps and calls `weft::run` for the urgent model, instead of timed release.
  bool caller_thread = false;
  /// A thread of its own calls `weft::run` for the heavy model, instead of a periodic request.
  bool low_thread = false;
  /// Compares each of the heavy model's results with that of an undisturbed run.
  bool compare_outputs = false;
  weft::ExecutorOptions executor{};
};

struct MixResult {
  Latencies high;          ///< From the time at which each run was due.
  weft::Index missed = 0;  ///< Runs that ended after the next was due, or that were left out.
  weft::Index low_runs = 0;
  double low_runs_per_s = 0;
  weft::Index low_runs_differing = 0;
  std::string trace;  ///< A Perfetto timeline, if the executor's options ask for one.
};

/// Runs `high` beside a decoder, which generates without end. Each of its tokens counts as a run.
MixResult run_beside_decoder(const Workload& high, const weft::Decoder& low,
                             const MixOptions& options);

/// `low` may be null. Throws an Error if a request fails.
MixResult run_mixed_load(const Workload& high, const Workload* low, const MixOptions& options);

}  // namespace tools
