// Weft with default options, and each way in which an urgent request can arrive.
#include <map>
#include <memory>

#include "cli/loading.hpp"
#include "mixed/setup.hpp"
#include "weft/executor.hpp"
#include "weft/runtime.hpp"

namespace bench {
namespace {

using weft::InferenceResult;

constexpr auto high = weft::Priority::high;

struct Network {
  weft::Model model;
  std::vector<weft::Tensor> inputs;
};

/// Loads each model once.
const Network& network(const std::filesystem::path& folder) {
  static std::map<std::filesystem::path, Network> loaded;
  if (!loaded.contains(folder)) {
    loaded.emplace(folder, Network{cli::load_model(folder / "model.onnx"), read_inputs(folder)});
  }
  return loaded.at(folder);
}

/// Each returns the last result.
using Arrival = InferenceResult (*)(weft::ExecutorBase&, const Network&, int periods, Samples&);

InferenceResult timed_release(weft::ExecutorBase& executor, const Network& urgent, int periods,
                              Samples& samples) {
  const auto note = [&](const InferenceResult& result) {
    // A release that was skipped has waited for this run too.
    for (weft::Index earlier = 0; earlier <= result.skipped; ++earlier) {
      samples.latency.push_back(microseconds(result.latency() + earlier * period));
    }
    samples.first_tile.push_back(microseconds(result.queue_wait()));
  };
  const weft::RequestOptions options{
      .priority = high, .release = weft::Clock::now() + period, .period = period, .runs = periods};
  return weft::submit(executor, urgent.model, urgent.inputs, options, note).wait();
}

template <bool Lends>
InferenceResult from_caller(weft::ExecutorBase& executor, const Network& urgent, int periods,
                            Samples& samples) {
  InferenceResult result;
  release_from_this_thread(periods, [&](weft::TimePoint due) {
    result = {};
    result = Lends ? weft::run(executor, urgent.model, urgent.inputs, {.priority = high})
                   : weft::submit(executor, urgent.model, urgent.inputs, {.priority = high}).wait();
    samples.latency.push_back(microseconds(weft::Clock::now() - due));
    samples.first_tile.push_back(microseconds(result.started - due));
  });
  return result;
}

void check(const InferenceResult& result, const std::filesystem::path& folder) {
  if (!result.ok()) cli::refuse(folder.string(), ": ", result.status.message());
  check_first_output(result.outputs[0], folder);
}

void measure(Arrival arrival, const Load& load, Samples& samples) {
  weft::Executor<> executor({.workers = cores});
  for (const std::filesystem::path& folder : {load.urgent, load.heavy}) {
    if (folder.empty()) continue;
    check(weft::run(executor, network(folder).model, network(folder).inputs), folder);
  }
  weft::InferenceRequest heavy;
  if (!load.heavy.empty()) {
    const auto note = [&, last = weft::TimePoint()](const InferenceResult& result) mutable {
      if (last != weft::TimePoint() && result.ok()) {
        samples.heavy_run.push_back(microseconds(result.ended - last));
      }
      last = result.ended;
    };
    // With a period that has always passed, each run follows the last at once.
    heavy = weft::submit(executor, network(load.heavy).model, network(load.heavy).inputs,
                         {.priority = weft::Priority::low, .period = weft::Duration(1)}, note);
  }
  InferenceResult last;
  if (load.urgent.empty()) {
    std::this_thread::sleep_for(load.periods * period);
  } else {
    last = arrival(executor, network(load.urgent), load.periods, samples);
  }
  // Draining ends the series with the run that is under way.
  executor.shutdown();
  if (!load.urgent.empty()) check(last, load.urgent);
  if (heavy) check_first_output(heavy.wait().outputs[0], load.heavy);
}

}  // namespace

std::vector<Setup> weft_setups() {
  return {{"timed release", std::bind_front(measure, timed_release)},
          {"run", std::bind_front(measure, from_caller<true>)},
          {"submit and wait", std::bind_front(measure, from_caller<false>)}};
}

}  // namespace bench
