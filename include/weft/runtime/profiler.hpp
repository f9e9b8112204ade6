// Times each step of a model.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "weft/plan/step.hpp"
#include "weft/runtime/reports.hpp"

namespace weft::detail {

class Profiler {
 public:
  /// The next step is the first of a run.
  void rewind() noexcept {
    position_ = 0;
    running_ = nullptr;
  }

  void start(const PlanStep& step) {
    stop();
    const auto is_other = [&](const StepProfile& row) {
      return row.node != *step.node || row.kernel != step.kernel;
    };
    while (position_ < rows_.size() && is_other(rows_[position_])) ++position_;
    if (position_ == rows_.size()) rows_.push_back({*step.node, step.kernel});
    running_ = &rows_[position_++];
    const auto items = static_cast<double>(step.work.items) * static_cast<double>(step.work.rounds);
    running_->runs += 1;
    running_->tiles += step.tiles * step.work.rounds;
    running_->flops += items * static_cast<double>(step.work.flops + step.work.scalars);
    running_->bytes += items * static_cast<double>(step.work.bytes);
    started_ = std::chrono::steady_clock::now();
  }

  void stop() noexcept {
    if (running_ != nullptr) running_->time += std::chrono::steady_clock::now() - started_;
    running_ = nullptr;
  }

  [[nodiscard]] const std::vector<StepProfile>& rows() const noexcept { return rows_; }

 private:
  std::vector<StepProfile> rows_;
  std::size_t position_ = 0;
  StepProfile* running_ = nullptr;
  std::chrono::steady_clock::time_point started_;
};

}  // namespace weft::detail
