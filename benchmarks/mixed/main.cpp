// wake_livekit every 10 ms on two cores, in each way of calling and beside each kind of load, on
// Weft and on ONNX Runtime. `matrix.hpp` names the cells for `--filter`, and "python" is the same
// from Python. `--without` takes "onnxruntime" or one of its set-ups, a column, and "baselines" for
// the runs of each model alone.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iostream>

#include "mixed/processes.hpp"
#include "mixed/results.hpp"
#include "tools/support/latencies.hpp"
#include "tools/support/text.hpp"
#include "weft/platform/thread.hpp"

namespace bench {
namespace {

/// Three rounds, since the machine's speed drifts. They give each p99 at least 1,000 samples.
constexpr int full_rounds = 3;
constexpr int full_periods = 334;

/// A rate needs less time than a p99.
constexpr int most_solo_periods = 150;

/// `--quick` has one round, whose measurements share this many periods. That leaves half of its
/// minute for loading models and for starting and stopping.
constexpr int quick_periods_in_all = 2400;

/// One runtime under one load.
struct Turn {
  Runtime* runtime;
  Load load;
  Samples* samples;
};

/// Two columns also go by a longer name.
bool wants_column(const Options& options, UrgentCall call) {
  return options.wants_peer(name_of(call)) &&
         (call != UrgentCall::timed || options.wants_peer("timed release")) &&
         (call != UrgentCall::wait || options.wants_peer("submit and wait"));
}

std::vector<Load> choose_cells(const Options& options) {
  std::vector<Load> cells = all_cells();
  std::erase_if(cells, [&](const Load& cell) {
    if (!wants_column(options, *cell.urgent)) return true;
    const bool is_slow = cell.heavy && cell.heavy->model == HeavyModel::resnet50;
    return options.filters.empty() ? options.quick && is_slow : !options.wants_case(cell.name());
  });
  if (cells.empty() && !options.wants_case("python")) {
    tools::refuse("no cell has such a name; they are like ", all_cells().front().name());
  }
  return cells;
}

/// Puts each baseline and each peer next to the first cell that is compared with it.
std::vector<Turn> plan_round(const Options& options, Runtime& weft,
                             const std::map<PeerSetup, std::unique_ptr<Runtime>>& peers,
                             Results& results) {
  std::vector<Turn> turns;
  const auto add = [&](Runtime& runtime, Measurements& measurements, const Load& load) {
    const auto [place, is_new] = measurements.try_emplace(load);
    if (is_new) turns.push_back({&runtime, load, &place->second});
  };
  const bool has_baselines = options.wants_peer("baselines");
  for (const Load& cell : results.cells) {
    const bool has_solo = has_baselines && cell.heavy;
    if (has_baselines) add(weft, results.weft, cell.alone());
    if (has_solo) add(weft, results.weft, cell.solo());
    add(weft, results.weft, cell);
    for (const auto& [setup, peer] : peers) {
      const Load form = onnxruntime_form(cell);
      if (has_solo && setup == peers.begin()->first) add(*peer, results.peers[setup], form.solo());
      add(*peer, results.peers[setup], form);
    }
  }
  return turns;
}

int periods_per_turn(const Options& options, int turns) {
  if (options.seconds > 0)
    return static_cast<int>(std::lround(tools::Seconds(options.seconds) / period));
  return options.quick ? std::min(quick_periods_in_all / std::max(turns, 1), full_periods)
                       : full_periods;
}

void benchmark(const Options& options) {
  Results results{choose_cells(options)};

  // With a core to spare, nothing would have to be shared. The children inherit this.
  std::vector<unsigned> cpus = weft::detail::allowed_cpus();
  cpus.resize(std::min<std::size_t>(cpus.size(), cores));
  weft::detail::set_affinity(cpus);
  BusyProcess busy;
  BurstClient client;

  const std::unique_ptr<Runtime> weft = make_weft(client);
  std::map<PeerSetup, std::unique_ptr<Runtime>> peers;
  if (options.wants_peer("onnxruntime")) {
    setenv("ORT_DISABLE_TELEMETRY", "1", 1);
    for (const PeerSetup setup : {PeerSetup::defaults, PeerSetup::sched_idle}) {
      if (options.wants_peer(name_of(setup))) peers[setup] = make_onnxruntime(setup);
    }
  }

  const std::vector<Turn> turns = plan_round(options, *weft, peers, results);
  const int rounds = options.quick || options.seconds > 0 ? 1 : full_rounds;
  const int periods = periods_per_turn(options, static_cast<int>(turns.size()));
  std::cout << turns.size() << " measurements of " << rounds << " x " << periods << " periods\n"
            << std::flush;
  for (int round = 1; round <= rounds; ++round) {
    for (const Turn& turn : turns) {
      const tools::ProgressLine progress(tools::join("Round ", round, ": ", turn.load.name()));
      measure(*turn.runtime, turn.load,
              turn.load.urgent ? periods : std::min(periods, most_solo_periods), busy,
              *turn.samples);
    }
  }
  present(results, options);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_main(argc, argv, "An urgent model beside a heavy one, on Weft and ONNX Runtime",
                         bench::benchmark);
}
