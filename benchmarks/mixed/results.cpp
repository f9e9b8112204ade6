#include "mixed/results.hpp"

#include <algorithm>
#include <fstream>
#include <iostream>
#include <optional>

#include "mixed/plot.hpp"
#include "support/python.hpp"
#include "support/report.hpp"
#include "support/timing.hpp"
#include "tools/support/text.hpp"

namespace bench {
namespace {

// The targets. The urgent p99 may exceed its p99 alone by a margin, up to a ceiling.
constexpr double margin_us = 150;
constexpr double ceiling_us = 600;
constexpr double ceiling_beside_busy_us = 1000;
constexpr double least_percent_of_solo = 90;

/// The busy process can use one core, and the fair share of two programs leaves Weft the other.
constexpr double fair_cpu_percent = 100.0 * (cores - 1) / cores;

/// The machine's own work, such as that of kernel threads, may fall on either core.
constexpr double least_cpu_percent = 0.95 * fair_cpu_percent;

struct Figures {
  double p50 = 0;
  double p99 = 0;
  double heavy_rate = 0;
  double cpu_percent = 0;  ///< Of the time that this process and the busy one had together.
  std::optional<double> solo_rate{};

  [[nodiscard]] double percent_of_solo() const { return 100 * heavy_rate / *solo_rate; }
};

double heavy_rate(const Samples& samples) { return samples.heavy_runs / samples.seconds; }

Figures figures_of(const Load& load, const Measurements& measured, const Measurements& solos) {
  const Samples& samples = measured.at(load);
  Figures figures{
      percentile(samples.latency, 0.5), percentile(samples.latency, 0.99), heavy_rate(samples),
      100 * samples.own_cpu_seconds / (samples.own_cpu_seconds + samples.busy_cpu_seconds)};
  if (load.heavy && solos.contains(load.solo())) {
    figures.solo_rate = heavy_rate(solos.at(load.solo()));
  }
  return figures;
}

std::string whole(double value) { return tools::fixed(value, 0); }

struct Cell {
  Cell(const Load& cell, const Results& results)
      : load(cell), weft(figures_of(cell, results.weft, results.weft)) {
    if (results.weft.contains(cell.alone())) {
      alone = figures_of(cell.alone(), results.weft, results.weft);
    }
    for (const auto& [setup, measured] : results.peers) {
      // The solo rates are measured only in the first set-up.
      peers[tools::join("onnxruntime ", name_of(setup))] =
          figures_of(onnxruntime_form(cell), measured, results.peers.begin()->second);
    }
  }

  [[nodiscard]] bool is_beside_busy() const { return load.neighbour == Neighbour::busy; }

  /// Without a heavy model, Weft asks for less than its fair share.
  [[nodiscard]] bool has_fair_share() const { return is_beside_busy() && load.heavy; }

  [[nodiscard]] bool has_same_form_in_peer() const {
    return onnxruntime_form(load).urgent == load.urgent;
  }

  [[nodiscard]] double target_us() const {
    if (is_beside_busy()) return ceiling_beside_busy_us;
    return alone ? std::min(alone->p99 + margin_us, ceiling_us) : ceiling_us;
  }

  [[nodiscard]] bool is_late() const { return weft.p99 > target_us(); }
  [[nodiscard]] bool is_slow() const {
    return weft.solo_rate && weft.percent_of_solo() < least_percent_of_solo;
  }
  [[nodiscard]] bool is_short_of_cpu() const {
    return has_fair_share() && weft.cpu_percent < least_cpu_percent;
  }

  Load load;
  Figures weft;
  std::optional<Figures> alone;
  std::map<std::string, Figures> peers;
};

void add_rows(const Cell& cell, const Samples& samples, Report& report) {
  using Reference = std::map<std::string, double>;
  const std::string name = cell.load.name() + ' ';
  const auto add = [&](const char* what, const char* unit, Better better, auto figure,
                       Reference reference) {
    Row row{name + what, cores, unit, better, std::invoke(figure, cell.weft)};
    row.reference = std::move(reference);
    for (const auto& [peer, figures] : cell.peers) {
      const char* const note = cell.has_same_form_in_peer() ? "" : ", nearest form";
      row.peers[peer + note] = std::invoke(figure, figures);
    }
    report.add(std::move(row));
  };

  Reference median;
  Reference tail{{"target", cell.target_us()},
                 {"samples", static_cast<double>(samples.latency.size())}};
  if (cell.alone) {
    median["alone"] = cell.alone->p50;
    tail["alone"] = cell.alone->p99;
  }
  if (!samples.first_tile.empty()) {
    median["to first tile"] = percentile(samples.first_tile, 0.5);
    tail["to first tile"] = percentile(samples.first_tile, 0.99);
  }
  add("urgent p50", "us", Better::lower, &Figures::p50, median);
  add("urgent p99", "us", Better::lower, &Figures::p99, tail);
  if (cell.load.heavy) {
    add("heavy rate", "runs/s", Better::higher, &Figures::heavy_rate,
        cell.weft.solo_rate ? Reference{{"solo", *cell.weft.solo_rate}} : Reference{});
  }
  if (cell.weft.solo_rate) {
    add("heavy share", "% of solo", Better::higher, &Figures::percent_of_solo,
        {{"target", least_percent_of_solo}});
  }
  if (cell.has_fair_share()) {
    add("CPU share", "%", Better::higher, &Figures::cpu_percent,
        {{"fair", fair_cpu_percent}, {"target", least_cpu_percent}});
  } else if (cell.is_beside_busy()) {
    // Using more of the CPU for the same urgent requests is no merit.
    add("CPU share", "%", Better::lower, &Figures::cpu_percent, {});
  }
}

/// A panel for each heavy model and neighbour, with a point for each cell.
void write_plot(const std::vector<Cell>& cells) {
  std::vector<Panel> panels;
  for (const Cell& cell : cells) {
    if (!cell.load.heavy) continue;
    if (panels.empty() || panels.back().title != cell.load.group()) {
      panels.push_back({cell.load.group(), "Heavy runs per second", "Urgent p99, ms"});
    }
    const auto add = [&](const std::string& series, const Figures& figures) {
      panels.back().points.push_back({series, figures.heavy_rate, figures.p99 / 1000});
    };
    add("weft", cell.weft);
    for (const auto& [peer, figures] : cell.peers) add(peer, figures);
  }
  if (panels.empty()) return;
  const std::filesystem::path file = std::filesystem::path(PLOT_FOLDER) / "mixed.svg";
  if (!(std::ofstream(file) << plot(panels) << std::flush)) {
    tools::refuse("cannot write ", file.string());
  }
  std::cout << "The plot is " << file.string() << '\n';
}

/// The text of each cell, by row and column. Rows and columns that have none are left out.
class Grid {
 public:
  void set(const std::string& row, UrgentCall column, std::string text) {
    if (!texts_.contains(row)) rows_.push_back(row);
    texts_[row][column] = std::move(text);
    columns_[column] = name_of(column);
  }

  void print(const std::string& title) const {
    if (rows_.empty()) return;
    std::cout << '\n' << title << '\n';
    tools::Table table('l' + std::string(columns_.size(), 'r'));
    const auto add = [&](const std::string& name, std::map<UrgentCall, std::string> texts) {
      std::vector<std::string> line{name};
      for (const auto& column : columns_) line.push_back(texts[column.first]);
      table.add(line);
    };
    add("", columns_);
    for (const std::string& row : rows_) add(row, texts_.at(row));
    table.print();
  }

 private:
  std::vector<std::string> rows_;
  std::map<UrgentCall, std::string> columns_;
  std::map<std::string, std::map<UrgentCall, std::string>> texts_;
};

void print_matrix(const std::vector<Cell>& cells) {
  const auto latencies = [](const Figures& of) { return whole(of.p50) + '/' + whole(of.p99); };
  const auto mark = [](bool misses) { return misses ? "!" : ""; };
  Grid peers;
  Grid weft;
  Grid cpu;
  for (const Cell& cell : cells) {
    const std::string row = cell.load.row();
    const UrgentCall column = *cell.load.urgent;
    if (cell.alone) weft.set("alone", column, latencies(*cell.alone));

    std::string text = latencies(cell.weft) + mark(cell.is_late());
    if (cell.weft.solo_rate) {
      text += ' ' + whole(cell.weft.percent_of_solo()) + '%' + mark(cell.is_slow());
    } else if (cell.load.heavy) {
      text += ' ' + tools::fixed(cell.weft.heavy_rate, 1) + "/s";
    }
    weft.set(row, column, text);
    if (cell.is_beside_busy()) {
      cpu.set(row, column, tools::fixed(cell.weft.cpu_percent, 1) + mark(cell.is_short_of_cpu()));
    }

    text = cell.has_same_form_in_peer() ? "" : "~";
    for (const auto& peer : cell.peers) text += whole(peer.second.p99) + '/';
    if (!cell.peers.empty()) peers.set(row, column, text.substr(0, text.size() - 1));
  }
  std::string setups;
  for (const auto& peer : cells.front().peers) setups += (setups.empty() ? "" : " / ") + peer.first;
  peers.print(
      "Urgent p99 in us of " + setups +
      ".\n"
      "~ is its nearest form: a thread that calls Run for timed and stream, and a worker thread\n"
      "in the same process for burst. It has no priorities, and its callback is its blocking.");
  weft.print("Weft: urgent p50/p99 in us, and the heavy rate against solo. ! misses its target.");
  cpu.print("Weft's share of the CPU beside the busy process, in %. With a heavy model, " +
            tools::fixed(fair_cpu_percent, 1) + " is fair.");
}

void print_misses(const std::vector<Cell>& cells) {
  tools::Table table("ll");
  int count = 0;
  for (const Cell& cell : cells) {
    std::string text;
    const auto add = [&](const auto&... words) {
      text += tools::join(text.empty() ? "" : "; ", words...);
    };
    if (cell.is_late()) add("p99 ", whole(cell.weft.p99), " us, over ", whole(cell.target_us()));
    if (cell.is_slow()) add("heavy ", tools::fixed(cell.weft.percent_of_solo(), 1), "% of solo");
    if (cell.is_short_of_cpu()) add(tools::fixed(cell.weft.cpu_percent, 1), "% of the CPU");
    if (text.empty()) continue;
    table.add({cell.load.name(), text});
    ++count;
  }
  std::cout << '\n' << count << " of " << cells.size() << " cells miss a target.\n";
  if (count > 0) table.print();
  if (!cells.front().alone) {
    std::cout << "Without the baselines, only the p99's ceiling and the CPU share are checked.\n";
  }
}

/// One Python thread for each model, through ONNX Runtime's interface on both runtimes.
void add_python_rows(const Options& options, Report& report) {
  const auto measure = [&](const char* runtime) {
    return run_python("python", "mixed/from_python.py",
                      {runtime, shared_model("wake_livekit"), shared_model("superres"),
                       options.quick ? "100" : "1000"});
  };
  constexpr double python_margin_us = 250;
  constexpr double python_ceiling_us = 800;
  const std::vector<double> own = measure("weft");
  const std::vector<double> peer = measure("onnxruntime");
  report.add({"python threads beside superres, p99",
              cores,
              "us",
              Better::lower,
              own.at(1),
              {{"onnxruntime", peer.at(1)}},
              {{"weft_alone", own[0]},
               {"target", std::min(own[0] + python_margin_us, python_ceiling_us)}}});
  report.add({"python call of an empty model",
              1,
              "us",
              Better::lower,
              own.at(2),
              {{"onnxruntime", peer.at(2)}}});
}

}  // namespace

void present(const Results& results, const Options& options) {
  Report report(options);
  std::vector<Cell> cells;
  for (const Load& load : results.cells) {
    add_rows(cells.emplace_back(load, results), results.weft.at(load), report);
  }
  if (options.wants_case("python")) add_python_rows(options, report);
  if (cells.empty()) return;
  write_plot(cells);
  print_matrix(cells);
  print_misses(cells);
}

}  // namespace bench
