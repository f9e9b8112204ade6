#include "support/report.hpp"

#include <cmath>
#include <cstdio>
#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace bench {

std::optional<double> Row::ratio(const std::string& peer) const {
  std::optional<double> least;
  for (const auto& [other, figure] : peers) {
    if (!peer.empty() && other != peer) continue;
    const double against = better == Better::higher ? weft / figure : figure / weft;
    least = std::min(against, least.value_or(against));
  }
  return least;
}

void Report::add(Row row) {
  std::printf("%-34s %2u thr  %-8s weft %9.4g", row.name.c_str(), row.threads, row.unit.c_str(),
              row.weft);
  for (const auto& [peer, figure] : row.peers) {
    std::printf("  %s %9.4g", peer.c_str(), figure);
    if (row.peers.size() > 1) std::printf(" (%.2f)", row.ratio(peer).value_or(0));
  }
  if (const auto ratio = row.ratio()) std::printf("  ratio %5.2f", *ratio);
  for (const auto& [name, figure] : row.reference) std::printf("  (%s %.4g)", name.c_str(), figure);
  std::printf("\n");
  std::fflush(stdout);

  rows_.push_back(std::move(row));
  if (!json_.empty()) write_json();
}

void Report::summarize(const std::string& title, const std::function<bool(const Row&)>& select,
                       const std::string& peer) const {
  double log_sum = 0;
  int count = 0;
  double least = 0;
  const Row* worst = nullptr;
  for (const Row& row : rows_) {
    const auto ratio = row.ratio(peer);
    if (!ratio || !select(row)) continue;
    log_sum += std::log(*ratio);
    ++count;
    if (worst == nullptr || *ratio < least) {
      least = *ratio;
      worst = &row;
    }
  }
  if (worst == nullptr) return;
  std::printf("%-34s geometric mean %.2f over %d rows, least %.2f (%s, %u thr)\n", title.c_str(),
              std::exp(log_sum / count), count, least, worst->name.c_str(), worst->threads);
}

void Report::write_json() const {
  using Json = nlohmann::ordered_json;
  Json list = Json::array();
  for (const Row& row : rows_) {
    const auto ratio = row.ratio();
    list.push_back({{"case", row.name},
                    {"threads", row.threads},
                    {"unit", row.unit},
                    {"weft", row.weft},
                    {"peers", row.peers},
                    {"ratio", ratio ? Json(*ratio) : Json()}});
    if (!row.reference.empty()) list.back()["reference"] = row.reference;
  }
  std::ofstream file(json_);
  if (!(file << list.dump(1) << '\n' << std::flush)) {
    throw std::runtime_error("cannot write " + json_);
  }
}

}  // namespace bench
