// Collects all that a model needs and Weft lacks, so that one error can tell the user everything.
// The error has one line for each kind of problem, however many nodes have it.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/core/error.hpp"

namespace weft::detail {

class UnsupportedList {
 public:
  struct Problem {
    std::string subject;  ///< What has it: `node "warp" (GridSample)`.
    std::string plural;   ///< What to call several such subjects: `GridSample nodes`.
    std::string cause;
    std::string advice;  ///< What the user can do about it.
  };

  /// Problems are of one kind if their plurals agree, and their causes differ only in numbers.
  void add(Problem problem) {
    std::string key = problem.cause;
    std::erase_if(key, [](char c) { return (c >= '0' && c <= '9') || c == '-'; });
    const auto [entry, is_new] = positions_.emplace(cat(problem.plural, ":", key), kinds_.size());
    if (is_new) kinds_.push_back({std::move(problem)});
    ++kinds_[entry->second].count;
    ++count_;
  }

  [[nodiscard]] bool empty() const noexcept { return kinds_.empty(); }

  /// Throws one `unsupported` error, unless the list is empty.
  void refuse() const {
    if (empty()) return;
    if (kinds_.size() == 1) fail_unsupported(line_for(kinds_.front()));
    std::string text = cat(count_, " things are not supported:");
    for (const Kind& kind : kinds_) text += cat("\n  ", line_for(kind));
    fail_unsupported(text);
  }

 private:
  struct Kind {
    Problem example;
    std::size_t count = 0;
  };

  static std::string line_for(const Kind& kind) {
    const auto& [subject, plural, cause, advice] = kind.example;
    const std::string several = kind.count > 1 ? cat(kind.count, " ", plural, ", such as ") : "";
    return cat(several, subject, ": ", cause, advice.empty() ? "" : "; ", advice);
  }

  std::vector<Kind> kinds_;  ///< In the order in which they were first met.
  std::map<std::string, std::size_t> positions_;
  std::size_t count_ = 0;
};

}  // namespace weft::detail
