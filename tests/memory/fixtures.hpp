// Stand-ins for an executor that let a test look on between the pieces of its work, and a model
// that takes much memory and little time.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <utility>
#include <vector>

#include "memory/heap.hpp"
#include "runtime/toy_operators.hpp"
#include "weft/sched/detail/cleanup.hpp"

namespace weft::test {

/// Follows a gauge from one look for urgent work to the next.
class Watcher final : public Worker {
 public:
  explicit Watcher(std::function<Index()> gauge)
      : Worker(0, shared_scratch()), gauge_(std::move(gauge)), last_(gauge_()) {}

  /// What has happened since the last look does not count.
  void restart() { last_ = gauge_(); }

  Status run(Job& job) {
    restart();
    job.begin(1);
    while (job.advance(*this) != Progress::finished) {
    }
    Status status = job.end({});
    look();
    return status;
  }

  void look() noexcept {
    const Index now = gauge_();
    const Index change = now - std::exchange(last_, now);
    largest_change = std::max(largest_change, std::abs(change));
    (change > 0 ? rises : falls) += std::abs(change);
  }

  bool should_yield() noexcept override {
    look();
    return false;
  }
  bool is_wanted_elsewhere() noexcept override { return false; }
  void announce(Index /*tiles*/) noexcept override {}

  Index largest_change = 0;
  Index rises = 0;
  Index falls = 0;

 private:
  static Scratch& shared_scratch() {
    static Scratch memory;
    return memory;
  }

  std::function<Index()> gauge_;
  Index last_;
};

/// While it lives, this thread counts as a worker, whose cleanups wait until the test runs them.
class ManualCleanups final : public detail::CleanupSink {
 public:
  ManualCleanups() {
    waiting_.reserve(256);
    current = this;
  }

  ~ManualCleanups() {
    run_until(detail::never);
    current = nullptr;
  }

  bool try_add(detail::Cleanup& cleanup, TimePoint due) noexcept override {
    waiting_.push_back({&cleanup, due});
    return true;
  }

  /// Runs all that is due, as if it were `now`, and calls `between` after each piece.
  void run_until(TimePoint now, const std::function<void()>& between = [] {}) {
    for (;;) {
      const auto first = std::ranges::min_element(waiting_, {}, &Entry::due);
      if (first == waiting_.end() || first->due > now) return;
      detail::Cleanup& cleanup = *first->cleanup;
      waiting_.erase(first);
      if (const TimePoint due = cleanup.advance(now); due != detail::never) try_add(cleanup, due);
      between();
    }
  }

  [[nodiscard]] bool is_idle() const noexcept { return waiting_.empty(); }

 private:
  struct Entry {
    detail::Cleanup* cleanup;
    TimePoint due;
  };

  std::vector<Entry> waiting_;
};

/// Makes a row of 4 KiB for each row of its input, and copies only the first column. It does so in
/// one tile, which would take a page fault for every row if the memory were fresh.
struct FirstColumn {
  static constexpr Index width = 1024;

  static Lowered plan(Planner& planner, const Operands& in) {
    const Index rows = in[0].shape()[0];
    const Index stride = in[0].elements() / rows;
    const Operand result = planner.allocate(DataType::f32, {rows, width});
    const auto x = planner.read<float>(in[0]);
    const auto y = planner.write<float>(result);
    planner.add_step("column", {}, [=](const Tile& tile) {
      for (Index row = 0; row < rows; ++row) tile[y][row * width] = tile[x][row * stride];
    });
    return result;
  }
};

/// Its arena and its output are each as large as `column_input` was told.
inline Model column_model() {
  OperatorRegistry operators;
  operators.add<FirstColumn>("FirstColumn");
  return make_model(graph_of({{"FirstColumn", {"x"}, {"wide"}}, {"FirstColumn", {"wide"}, {"y"}}}),
                    operators);
}

inline Tensor column_input(Index bytes) {
  return random_tensor({bytes / FirstColumn::width / Index{sizeof(float)}});
}

inline bool has_column(const Outputs& outputs, const Tensor& input) {
  const std::span<const float> y = outputs[0].values<float>();
  return y.front() == input.values<float>().front() &&
         y[y.size() - FirstColumn::width] == input.values<float>().back();
}

}  // namespace weft::test
