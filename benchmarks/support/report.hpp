// A benchmark's results: a line on the terminal for each row, and the JSON list that scripts read.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/options.hpp"

namespace bench {

enum class Better : std::uint8_t { higher, lower };

struct Row {
  std::string name;  ///< "case" in the JSON.
  unsigned threads = 1;
  std::string unit;
  Better better = Better::higher;
  double weft = 0;
  std::map<std::string, double> peers{};
  std::map<std::string, double> reference{};  ///< A peak or a floor, which is no peer.

  /// Against that peer, or else against the best. Above 1, Weft is better. Absent with no peer.
  [[nodiscard]] std::optional<double> ratio(const std::string& peer = {}) const;
};

class Report {
 public:
  explicit Report(const Options& options) : json_(options.json) {}

  /// Prints the row and writes the JSON file anew, so that an interrupted run keeps its rows.
  void add(Row row);

  /// Prints the geometric mean and the least of the ratios of the rows that `select` accepts,
  /// against `peer` or else the best one. Prints nothing if there is no such ratio.
  void summarize(const std::string& title, const std::function<bool(const Row&)>& select,
                 const std::string& peer = {}) const;

  [[nodiscard]] const std::vector<Row>& rows() const noexcept { return rows_; }

 private:
  void write_json() const;

  std::string json_;
  std::vector<Row> rows_;
};

}  // namespace bench
