// Times each step of a model, and sums the times over runs.
//
// A request calls `rewind` when it begins, `start` before each step and `stop` after the last. Each
// step is matched with the next row that has its node and its kernel, so runs that take different
// branches share the rows that they have in common.
#pragma once

#include <algorithm>
#include <chrono>
#include <span>
#include <utility>
#include <vector>

#include "weft/memory/disposal.hpp"
#include "weft/plan/step.hpp"
#include "weft/runtime/reports.hpp"

namespace weft::detail {

class Profiler {
 public:
  /// Forgets all runs, but keeps their rows to be written over. If it freed thousands of names, the
  /// allocator would merge them all at once in the middle of the next run.
  void clear() noexcept {
    rewind();
    used_ = 0;
  }

  /// The next step is the first of a run.
  void rewind() noexcept {
    position_ = 0;
    running_ = nullptr;
  }

  /// Whether `grow` must come before the next `start`.
  [[nodiscard]] bool is_full() const noexcept {
    return used_ == rows_.capacity() || !other_.empty();
  }

  /// Does a piece of moving the rows to a larger array. A vector would move thousands at once.
  void grow() {
    constexpr std::size_t rows_per_piece = 64;
    stop();
    if (rows_.size() < rows_.capacity()) {
      if (!destroy_last_items(other_, 4 * rows_per_piece)) other_ = std::vector<StepProfile>();
      return;
    }
    other_.reserve(2 * rows_.size() + rows_per_piece);
    const std::size_t end = std::min(rows_.size(), other_.size() + rows_per_piece);
    while (other_.size() < end) other_.push_back(rows_[other_.size()]);
    if (end == rows_.size()) rows_.swap(other_);
  }

  void start(const PlanStep& step) {
    stop();
    const auto is_other = [&](const StepProfile& row) {
      return row.node != *step.node || row.kernel != step.kernel;
    };
    while (position_ < used_ && is_other(rows_[position_])) ++position_;
    if (position_ == used_) add_row(step);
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

  [[nodiscard]] std::span<const StepProfile> rows() const noexcept { return {rows_.data(), used_}; }

 private:
  void add_row(const PlanStep& step) {
    if (used_ == rows_.size()) rows_.emplace_back();
    StepProfile& row = rows_[used_];
    row = {std::move(row.node.assign(*step.node)), std::move(row.kernel.assign(step.kernel))};
    ++used_;
  }

  std::vector<StepProfile> rows_;
  std::size_t used_ = 0;
  std::vector<StepProfile>
      other_;  ///< In `grow`: the larger array, and after the swap the old one.
  std::size_t position_ = 0;
  StepProfile* running_ = nullptr;
  std::chrono::steady_clock::time_point started_;
};

}  // namespace weft::detail
