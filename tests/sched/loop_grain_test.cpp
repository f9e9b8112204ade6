// A loop that sizes its own tiles, when its iterations suddenly become costly.
#include <algorithm>
#include <vector>

#include "support/catch.hpp"
#include "weft/executor.hpp"

namespace weft::test {
namespace {

using detail::LoopJob;
using namespace std::chrono_literals;

/// Any slice with this in it is overdue. A slower machine only makes it more so.
void outlast_a_tile() {
  for (const TimePoint end = Clock::now() + 50us; Clock::now() < end;) {
  }
}

/// Notes the most costly iterations that ran between two looks for urgent work.
class CountingWorker final : public Worker {
 public:
  CountingWorker(Scratch& memory, bool yields) : Worker(0, memory), yields_(yields) {}

  void count_costly() noexcept { most_ = std::max(most_, ++since_look_); }
  [[nodiscard]] Index most() const noexcept { return most_; }

  bool should_yield() noexcept override {
    since_look_ = 0;
    return yields_;
  }
  bool is_wanted_elsewhere() noexcept override { return false; }
  void announce(Index /*tiles*/) noexcept override {}

 private:
  bool yields_;
  Index since_look_ = 0;
  Index most_ = 0;
};

TEST_CASE("cheap iterations do not earn a loop a long stretch of costly ones") {
  constexpr Index costly = 400;
  const Index cheap = GENERATE(20, 1000, 100'000);
  Scratch scratch;
  CountingWorker worker(scratch, GENERATE(false, true));
  Index next = 0;
  LoopJob job;
  job.assign(2 * cheap + costly, [&](Index i) {
    if (i == next) ++next;
    if (i < cheap || i >= cheap + costly) return;
    outlast_a_tile();
    worker.count_costly();
  });
  job.begin(1);
  while (job.advance(worker) != Progress::finished) {
  }
  CHECK(job.end({}).ok());
  CHECK(next == 2 * cheap + costly);
  CHECK(worker.most() <= detail::tuning::longest_loop_slice);
}

TEST_CASE("iterations that were handed back run exactly once") {
  Executor<> executor({.workers = GENERATE(1U, 2U, 48U)});
  std::vector<int> visits(200'000);
  const auto visit = [&](Index i) {
    if (i % 500 == 499) outlast_a_tile();
    ++visits[detail::to_size(i)];
  };
  CHECK(parallel_for(executor, visits.size(), visit).ok());
  CHECK(submit_parallel_for(executor, visits.size(), visit).wait().ok());
  CHECK(std::ranges::count(visits, 2) == std::ssize(visits));
}

TEST_CASE("the store of returned ranges refuses one when it is full, and loses none") {
  detail::ReturnedRanges returned;
  Index kept = 0;
  for (Index size = 1; returned.put({0, size}); ++size) kept += size;
  CHECK(kept > 0);
  while (!returned.empty()) kept -= returned.take().size();
  CHECK((kept == 0 && returned.take().empty() && returned.put({0, 1})));
}

}  // namespace
}  // namespace weft::test
