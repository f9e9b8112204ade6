// wake_livekit every 10 ms beside a heavy model, on two cores: Weft, and ONNX Runtime in each of
// its set-ups.
#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>
#include <numeric>

#include "mixed/plot.hpp"
#include "mixed/setup.hpp"
#include "support/report.hpp"
#include "support/timing.hpp"
#include "weft/platform/thread.hpp"

namespace bench {
namespace {

namespace fs = std::filesystem;

struct Contestant {
  Setup setup;
  bool is_weft = false;
  std::size_t first = 0;  ///< Its runtime's first set-up, on which the solo figures are taken.
  Samples alone{};
  std::map<fs::path, Samples> solo{};
  std::map<fs::path, Samples> beside{};
};

double p99(const Samples& samples) { return percentile(samples.latency, 0.99); }

double runs_per_second(const Samples& samples) {
  const double total = std::accumulate(samples.heavy_run.begin(), samples.heavy_run.end(), 0.0);
  return total > 0 ? 1e6 * static_cast<double>(samples.heavy_run.size()) / total : 0;
}

class Contest {
 public:
  explicit Contest(const Options& options) : options_(options), report_(options) {
    const char* shared = std::getenv("WEFT_SHARED");
    const fs::path models = fs::path(shared != nullptr ? shared : "") / "models";
    urgent_ = models / "wake_livekit";
    if (!fs::exists(urgent_)) cli::refuse("this benchmark needs $WEFT_SHARED/models/wake_livekit");
    for (const fs::path& heavy : {models / "superres", fs::path(WEFT_PEERS) / "models/resnet50"}) {
      if (options.wants_case(heavy.filename().string())) heavies_.push_back(heavy);
    }
    enter(weft_setups(), true);
    if (options.wants_peer("onnxruntime")) enter(onnxruntime_setups(), false);
  }

  /// Many short rounds, since the machine's speed drifts. In full, each p99 has 1,020 samples.
  void measure() {
    const int periods = options_.quick ? 50 : 170;
    for (int round = 0; round < (options_.quick ? 2 : 6); ++round) {
      for (Contestant& each : contestants_) {
        const bool is_first = &each == &contestants_[each.first];
        if (is_first || each.is_weft) each.setup.measure({urgent_, {}, periods}, each.alone);
        for (const fs::path& heavy : heavies_) {
          if (is_first) each.setup.measure({{}, heavy, periods}, each.solo[heavy]);
          each.setup.measure({urgent_, heavy, periods}, each.beside[heavy]);
        }
      }
    }
  }

  void report() {
    if (heavies_.empty() || contestants_.empty()) return;
    std::vector<Panel> panels;
    for (const fs::path& heavy : heavies_) {
      for (const Contestant& each : contestants_) {
        if (each.is_weft) add_rows(each, heavy);
      }
      const std::string title = "Beside " + heavy.filename().string();
      Panel absolute{title, "Background runs per second", "Urgent p99, ms"};
      Panel relative{title + ", against solo", "Background rate, % of solo", "Urgent p99 / alone"};
      for (const Contestant& each : contestants_) {
        const std::string name = (each.is_weft ? "Weft, " : "ONNX Runtime, ") + each.setup.name;
        const Samples& mixed = each.beside.at(heavy);
        absolute.points.push_back({name, each.is_weft, runs_per_second(mixed), p99(mixed) / 1000});
        relative.points.push_back(
            {name, each.is_weft, share(each, heavy), p99(mixed) / p99(alone(each))});
      }
      panels.insert(panels.end(), {absolute, relative});
    }
    const fs::path file = fs::path(PLOT_FOLDER) / "mixed.svg";
    if (!(std::ofstream(file) << plot(panels) << std::flush))
      cli::refuse("cannot write ", file.string());
    std::cout << "The plot is " << file.string() << '\n';
  }

 private:
  void enter(const std::vector<Setup>& setups, bool is_weft) {
    const std::size_t first = contestants_.size();
    for (const Setup& setup : setups) {
      if (options_.wants_peer(setup.name)) contestants_.push_back({setup, is_weft, first});
    }
  }

  [[nodiscard]] const Samples& alone(const Contestant& each) const {
    return each.is_weft ? each.alone : contestants_[each.first].alone;
  }

  [[nodiscard]] double solo_rate(const Contestant& each, const fs::path& heavy) const {
    return runs_per_second(contestants_[each.first].solo.at(heavy));
  }

  [[nodiscard]] double share(const Contestant& each, const fs::path& heavy) const {
    return 100 * runs_per_second(each.beside.at(heavy)) / solo_rate(each, heavy);
  }

  void add_rows(const Contestant& weft, const fs::path& heavy) {
    const std::string name = heavy.filename().string() + ", " + weft.setup.name + ": ";
    const auto add = [&](const char* what, const char* unit, Better better, auto figure,
                         std::map<std::string, double> reference) {
      Row row{name + what, cores, unit, better, figure(weft), {}, std::move(reference)};
      for (const Contestant& peer : contestants_) {
        if (!peer.is_weft) row.peers["onnxruntime " + peer.setup.name] = figure(peer);
      }
      report_.add(row);
    };
    const Contestant& last = contestants_.back();
    for (const double fraction : {0.5, 0.99}) {
      const auto of = [&](const Samples& samples) { return percentile(samples.latency, fraction); };
      std::map<std::string, double> reference{{"alone", of(weft.alone)}};
      if (!last.is_weft) reference["onnxruntime alone"] = of(alone(last));
      if (fraction > 0.5) {
        reference["target"] = weft.setup.name == "timed release" ? 1.25 * p99(weft.alone) + 100
                                                                 : 1.5 * p99(weft.alone) + 500;
      }
      add(
          fraction > 0.5 ? "urgent p99" : "urgent p50", "us", Better::lower,
          [&](const Contestant& each) { return of(each.beside.at(heavy)); }, reference);
    }
    add("background rate", "runs/s", Better::higher,
        [&](const Contestant& each) { return runs_per_second(each.beside.at(heavy)); },
        {{"solo", solo_rate(weft, heavy)}});
    add("background share", "% of solo", Better::higher,
        [&](const Contestant& each) { return share(each, heavy); }, {{"target", 90}});
    const std::vector<double>& waits = weft.beside.at(heavy).first_tile;
    report_.add({name + "due to first tile, p99",
                 cores,
                 "us",
                 Better::lower,
                 percentile(waits, 0.99),
                 {},
                 {{"p50", percentile(waits, 0.5)}}});
  }

  Options options_;
  Report report_;
  fs::path urgent_;
  std::vector<fs::path> heavies_;
  std::vector<Contestant> contestants_;
};

void benchmark(const Options& options) {
  // With a core to spare, nothing would have to be shared.
  std::vector<unsigned> cpus = weft::detail::allowed_cpus();
  cpus.resize(std::min<std::size_t>(cpus.size(), cores));
  weft::detail::set_affinity(cpus);

  Contest contest(options);
  contest.measure();
  contest.report();
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_main(argc, argv, "An urgent model beside a heavy one, on Weft and ONNX Runtime",
                         bench::benchmark);
}
