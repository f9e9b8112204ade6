// Models through a server in another process, beside the same models in this one.
#include <cstdlib>
#include <iostream>
#include <thread>

#include "burst/parts.hpp"
#include "support/timing.hpp"
#include "tools/support/inputs.hpp"
#include "tools/support/loading.hpp"
#include "tools/support/networks.hpp"
#include "tools/support/remote.hpp"
#include "weft/executor.hpp"
#include "weft/graph.hpp"
#include "weft/linked_operators.hpp"
#include "weft/runtime.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;
using tools::Microseconds;
using tools::Workload;
using weft::Clock;
using weft::Index;
using weft::detail::require;
using weft::test::ChildProcess;
using weft::test::Line;

std::optional<Workload> shared_workload(const std::string& name) {
  const char* const shared = std::getenv("WEFT_SHARED");
  const auto path = std::filesystem::path(shared != nullptr ? shared : "") / "models" / name;
  if (shared != nullptr && exists(path)) return tools::load_workload(path / "model.onnx");
  std::cout << name << ": left out, since it is not in $WEFT_SHARED/models\n";
  return std::nullopt;
}

/// It reads 64 bytes however large its input is, so any growth in its time is the transport's.
Workload head_of(Index bytes) {
  weft::GraphBuilder net(weft::linked_operators());
  const auto at = [&](Index position) { return net.constant(weft::Tensor::of({1}, {position})); };
  const weft::Shape shape{bytes / 4};
  net.output("y", net.add("Slice", {net.input("x", weft::DataType::f32, shape), at(0), at(16)}));
  return {"head",
          tools::compile_graph(net.graph()),
          {tools::random_tensor(weft::DataType::f32, shape)}};
}

/// Restores this thread's CPUs.
struct Affinity {
  ~Affinity() { weft::detail::set_affinity(cpus); }
  std::vector<unsigned> cpus = weft::detail::allowed_cpus();
};

void measure_overhead(const std::string& name, const Workload& work, const ServerSetup& setup,
                      const Options& options, Report& report) {
  const weft::test::SocketFolder folder;
  const auto server = start_server(folder.socket(), {{"model", work.model}}, setup);
  const Affinity affinity;
  if (setup.cpu) pin_to(0);
  weft::burst::ClientOptions client_options;
  if (!setup.polls) client_options.poll_window = {};
  tools::RemoteModel remote(folder.socket(), "model", client_options);
  remote.bind(work.inputs);
  weft::Executor<> executor({.workers = setup.workers});
  const auto in_process = [&] { return weft::run(executor, work.model, work.inputs); };

  const weft::InferenceResult expected = in_process();
  const weft::burst::Outputs got = remote.run();
  for (std::size_t i = 0; i < got.size(); ++i) {
    require(std::ranges::equal(got[i].bytes(), expected.outputs[i].bytes()), name,
            ": the server's output differs");
  }
  const auto seconds = median_seconds(
      {{"weft", [&] { remote.run(); }}, {"in_process", [&] { require(in_process().ok(), name); }}},
      {.rounds = options.quick ? 5 : 25, .turn = 20ms});

  const auto allocations = [&] {
    server->say();
    return server->hear().value() + allocations_so_far();
  };
  const Index before = allocations();
  for (int i = 0; i < 1000; ++i) remote.run();
  const auto added = static_cast<double>(allocations() - before);
  const double served_us = seconds.at("weft") * 1e6;
  const double local_us = seconds.at("in_process") * 1e6;
  report.add(
      {name,
       executor.workers(),
       "us",
       Better::lower,
       served_us,
       {},
       {{"in_process", local_us}, {"overhead", served_us - local_us}, {"allocations", added}}});
}

/// From the time at which each was due.
std::vector<double> urgent_latencies_us(tools::RemoteModel& urgent, int count) {
  constexpr auto interval = 5ms;
  std::vector<double> latencies;
  for (auto due = Clock::now() + interval; std::ssize(latencies) < count; due += interval) {
    std::this_thread::sleep_until(due);
    urgent.run({.priority = weft::Priority::high});
    latencies.push_back(Microseconds(Clock::now() - due).count());
  }
  return latencies;
}

void measure_mix(const Workload& urgent, const Workload& heavy, const Options& options,
                 Report& report) {
  const weft::test::SocketFolder folder;
  const auto server =
      start_server(folder.socket(), {{"urgent", urgent.model}, {"heavy", heavy.model}}, {});
  tools::RemoteModel remote(folder.socket(), "urgent");
  remote.bind(urgent.inputs);
  const auto run_heavy = [&](const Line& parent) {
    tools::RemoteModel background(folder.socket(), "heavy");
    background.bind(heavy.inputs);
    for (parent.say();;) background.run({.priority = weft::Priority::low});
  };

  const int count = options.quick ? 400 : 1000;
  std::map<int, std::array<std::vector<double>, 2>> rounds;  // by percentile, alone and beside
  for (int round = 0; round < (options.quick ? 1 : 3); ++round) {
    for (const std::size_t is_beside : {0U, 1U}) {
      std::optional<ChildProcess> neighbour;
      if (is_beside != 0) neighbour.emplace(run_heavy).hear();
      const std::vector<double> latencies = urgent_latencies_us(remote, count);
      for (const int p : {50, 99})
        rounds[p].at(is_beside).push_back(percentile(latencies, p / 100.0));
      if (!neighbour) continue;
      neighbour->kill();
      require(neighbour->join() == 128 + SIGKILL, "the heavy client failed");
    }
  }
  for (const auto& [p, times] : rounds) {
    report.add({"mixed: urgent p" + std::to_string(p),
                weft::detail::resolve({}).workers,
                "us",
                Better::lower,
                percentile(times[1], 0.5),
                {},
                {{"alone", percentile(times[0], 0.5)}}});
  }
}

/// From SIGKILL to the return of a call that waits for a heavy model.
void measure_crash(const Workload& heavy, const Options& options, Report& report) {
  std::vector<double> times;
  for (int round = 0; round < (options.quick ? 10 : 40); ++round) {
    const weft::test::SocketFolder folder;
    const auto server = start_server(folder.socket(), {{"heavy", heavy.model}}, {});
    tools::RemoteModel remote(folder.socket(), "heavy");
    remote.bind(heavy.inputs);
    weft::TimePoint killed;
    std::thread killer([&] {
      std::this_thread::sleep_for(round * 2ms);
      killed = Clock::now();
      server->signal(SIGKILL);
    });
    try {
      for (;;) remote.run();
    } catch (const weft::Error&) {
      const weft::TimePoint returned = Clock::now();
      killer.join();
      times.push_back(Microseconds(returned - killed).count() / 1000);
    }
  }
  report.add({"crash: longest wait", 1, "ms", Better::lower, percentile(times, 1)});
}

}  // namespace

void measure_serving(const Options& options, Report& report) {
  const ServerSetup own_core{.workers = 1, .cpu = 1};
  for (const Index bytes : {64, 1 << 12, 1 << 18, 1 << 24}) {
    const std::string name = "server, " + std::to_string(bytes) + " bytes";
    if (options.wants_case(name)) measure_overhead(name, head_of(bytes), own_core, options, report);
  }
  if (const std::string name = "server, sleeping"; options.wants_case(name)) {
    measure_overhead(name, head_of(64), {.workers = 1, .cpu = 1, .polls = false}, options, report);
  }
  for (const auto& [name, setup] :
       {std::pair("go1_policy", own_core), std::pair("go1_policy, all defaults", ServerSetup{})}) {
    if (!options.wants_case(name)) continue;
    if (const auto work = shared_workload("go1_policy")) {
      measure_overhead(name, *work, setup, options, report);
    }
  }
  if (options.wants_case("mixed: urgent")) {
    measure_mix(tools::make_keyword_network(), tools::make_image_network(), options, report);
  }
  if (options.wants_case("crash")) measure_crash(tools::make_image_network(), options, report);
}

}  // namespace bench
