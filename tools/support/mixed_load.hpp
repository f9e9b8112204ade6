// An urgent model at a fixed interval, beside a heavy one that runs back to back.
#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include "tools/support/latencies.hpp"
#include "weft/runtime/model.hpp"
#include "weft/sched/executor_options.hpp"

namespace tools {

/// A model and the inputs that it runs on.
struct Workload {
  std::string name;
  weft::Model model;
  std::vector<weft::Tensor> inputs;
};

/// With the inputs of a test_data_set_0 beside the file, or else with random ones.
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
  std::string trace;  ///< If the executor's options ask for one.
};

/// `low` may be null. Throws an Error if a request fails.
MixResult run_mixed_load(const Workload& high, const Workload* low, const MixOptions& options);

}  // namespace tools
