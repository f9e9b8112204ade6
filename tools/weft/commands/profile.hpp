// The report of `weft bench --profile`. It shows each step's time beside two bounds, as in a
// roofline model: the time that its arithmetic would take at the rate of a matrix product, and the
// time that its memory traffic would take at the rate of a copy. It ends with the longest time for
// which the model would keep urgent work waiting.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "tools/support/json.hpp"
#include "tools/support/runner.hpp"
#include "tools/support/stretches.hpp"

namespace tools {

class Profile {
 public:
  /// `steps` holds the totals of `runs` requests. Takes a moment to measure the bounds.
  Profile(std::span<const weft::StepProfile> steps, weft::Index runs, const Runner& runner,
          LongestStretches stretches);

  void print() const;
  void add_to(JsonValues& values) const;

 private:
  /// One step, as the mean over all requests.
  struct Row {
    std::string node;
    std::string kernel;
    double tiles = 0;
    double us = 0;
    double flops = 0;
    double bytes = 0;
  };

  void print_rows(const char* subject, const std::vector<Row>& rows) const;
  void print_stretches() const;

  std::vector<Row> rows_;
  LongestStretches stretches_;
  double flops_per_us_;
  double bytes_per_us_;
};

}  // namespace tools
