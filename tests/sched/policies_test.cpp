// The scheduling rules, with no thread and on a simulated clock.
#include "weft/sched/policies.hpp"

#include <algorithm>
#include <deque>
#include <set>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "weft/sched/detail/run_queue.hpp"
#include "weft/sched/parallel_for.hpp"
#include "weft/sched/stats.hpp"

namespace weft {
namespace {

using enum Priority;
using namespace std::chrono_literals;

char letter(Priority level) { return std::string_view("HML")[static_cast<std::size_t>(level)]; }

std::string repeat(const std::string& text, int times) {
  std::string repeated;
  for (int i = 0; i < times; ++i) repeated += text;
  return repeated;
}

std::string turns(auto&& policy, PrioritySet ready, std::size_t count) {
  std::string sequence;
  while (sequence.size() < count) sequence += letter(policy.next_turn(ready));
  return sequence;
}

/// The most turns that `waiter` can be kept waiting, whatever the other levels do, from any state.
int longest_wait(int rate, Priority waiter) {
  // The turns that a saturated executor would take next tell one state from another.
  const auto state_of = [&](DynamicExpireRate policy) {
    return turns(policy, {high, medium, low}, detail::to_size((rate + 1) * (rate + 1)));
  };
  const std::vector<PrioritySet> situations{
      {high}, {medium}, {low}, {high, medium}, {high, low}, {medium, low}, {high, medium, low}};
  std::deque<std::pair<DynamicExpireRate, int>> todo{{DynamicExpireRate(rate), 0}};
  std::set<std::pair<std::string, int>> seen;
  int longest = 0;
  for (; !todo.empty() && longest < 100; todo.pop_front()) {
    const auto [before, waited] = todo.front();
    if (!seen.emplace(state_of(before), waited).second) continue;
    longest = std::max(longest, waited);
    for (const PrioritySet ready : situations) {
      if (waited > 0 && !ready.contains(waiter)) continue;
      DynamicExpireRate policy = before;
      const bool passed_over = policy.next_turn(ready) != waiter && ready.contains(waiter);
      todo.emplace_back(policy, passed_over ? waited + 1 : 0);
    }
  }
  return longest;
}

TEST_CASE("the expire rate gives the documented turns and bounds") {
  const int rate = GENERATE(1, 2, 3, 4, 5);
  const auto expect = [&](PrioritySet ready, const std::string& cycle) {
    CHECK(turns(DynamicExpireRate(rate), ready, 3 * cycle.size()) == repeat(cycle, 3));
  };
  const std::string highs = repeat("H", rate);
  expect({high, medium, low}, repeat(highs + "M", rate) + highs + "L");
  expect({high, low}, highs + "L");
  expect({high, medium}, highs + "M");
  expect({medium, low}, repeat("M", rate) + "L");
  CHECK(longest_wait(rate, medium) == 2 * rate + 1);
  CHECK(longest_wait(rate, low) == rate * rate + 2 * rate);
  CHECK(longest_wait(rate, high) == 1);
}

TEST_CASE("only turns taken while a lower level waits are counted") {
  ExpireRate<3> policy;
  CHECK(turns(policy, {high}, 10) == "HHHHHHHHHH");
  CHECK(turns(policy, {high, low}, 6) == "HHHLHH");
  CHECK(turns(policy, {low}, 1) == "L");
  CHECK(turns(policy, {high, medium, low}, 16) == "HHHMHHHMHHHMHHHL");
}

TEST_CASE("the other policies") {
  CHECK(turns(StrictPriority(), {high, medium, low}, 8) == "HHHHHHHH");
  CHECK(turns(StrictPriority(), {medium, low}, 8) == "MMMMMMMM");
  CHECK(turns(EarliestDeadlineFirst<ExpireRate<1>>(), {high, low}, 4) == "HLHL");
  CHECK_THROWS_WITH(DynamicExpireRate(0), ContainsSubstring("at least 1"));
  CHECK_FALSE(Sleep::keep_spinning(0ns));
  CHECK(Spin::keep_spinning(24h));
  CHECK(SpinThenSleep{1ms}.keep_spinning(999us));
  CHECK_FALSE(SpinThenSleep{1ms}.keep_spinning(1ms));
}

/// The real run queue under simulated workers. Each level always has jobs waiting.
struct Simulation {
  static constexpr Duration tile = 25us;

  Simulation(const ExecutorOptions& options, PerPriority<Index> job_tiles, Duration length) {
    detail::PoliciesOf<ExpireRate<3>, Sleep> policies({}, {});
    detail::RunQueue queue(policies, options);
    detail::LoopJob job;  // never run: it only marks the requests as jobs
    std::deque<detail::RequestState> requests;
    for (const Priority level : all_priorities) {
      for (int i = 0; i < 2; ++i) {
        requests.emplace_back(nullptr).priority = level;
        requests.back().job = &job;
        queue.add(requests.back(), {});
      }
    }
    std::vector<detail::CurrentTurn> workers(options.workers);
    for (TimePoint now; now < TimePoint(length); now += tile) {
      for (detail::CurrentTurn& turn : workers) {
        detail::RequestState& request = *queue.next(turn, now).request;
        ++tiles[request.priority];
        const bool last = std::cmp_equal(++request.tag, job_tiles[request.priority]);
        request.run_state.leave(last ? Progress::finished : Progress::yielded);
        if (!last) continue;
        finished += letter(request.priority);
        request.tag = 0;
        queue.remove(request);
        queue.add(request, now);
      }
    }
  }

  PerPriority<Index> tiles;
  std::string finished;
};

TEST_CASE("saturated levels share the time 12:3:1, or take whole jobs in that order") {
  using Lengths = PerPriority<Index>;
  const auto lengths = GENERATE(Lengths{1, 1, 1}, Lengths{40, 400, 4000}, Lengths{4000, 7, 1});
  for (const unsigned workers : {1U, 2U, 16U}) {
    const Simulation run({.workers = workers}, lengths, 160ms);
    CHECK(run.tiles.low == 10ms / Simulation::tile * workers);
    CHECK(run.tiles.medium == 3 * run.tiles.low);
    CHECK(run.tiles.high == 12 * run.tiles.low);
  }
  const Index cycle = 12 * lengths.high + 3 * lengths.medium + lengths.low;
  const Simulation run({.workers = 1, .turn = Turn::whole_job}, lengths,
                       2 * cycle * Simulation::tile);
  CHECK(run.finished == repeat("HHHMHHHMHHHMHHHL", 2));
}

TEST_CASE("a turn ends at once for a level above it, unless that level was passed over") {
  const detail::CurrentTurn turn{.level = low, .preempted_by = {high}, .end = TimePoint(1ms)};
  CHECK_FALSE(turn.is_over({medium, low}, {}));
  CHECK(turn.is_over({high, low}, {}));
  CHECK(turn.is_over({low}, TimePoint(1ms)));
}

TEST_CASE("a histogram's percentiles are within 3.2%") {
  Histogram histogram;
  CHECK(histogram.percentile(50) == 0ns);
  for (int i = 1; i <= 1000; ++i) histogram.add(i * i * 1us);
  for (int percent = 1; percent <= 100; ++percent) {
    const double exact = 100.0 * percent * percent * 1000;
    CHECK(static_cast<double>(histogram.percentile(percent).count()) ==
          Approx(exact).epsilon(0.032));
  }
  histogram.add(Duration::max());
  CHECK(histogram.percentile(100) == Duration::max());
  CHECK(histogram.count() == 1001);
}

}  // namespace
}  // namespace weft
