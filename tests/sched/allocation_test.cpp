// In steady state, no kind of request allocates.
#include <array>

#include "sched/fixtures.hpp"
#include "support/catch.hpp"
#ifndef WEFT_UNDER_TSAN
#include "support/counting_allocator.hpp"

namespace weft::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("requests allocate nothing after warm-up") {
  Executor<> executor({.workers = GENERATE(1U, 2U, 16U), .trace_capacity = 16});
  CompletionQueue queue;
  const std::stop_source stop;
  std::atomic<Index> calls{0};
  const auto task = [&calls, bulk = std::array<Index, 6>{1}] { calls += bulk[0]; };
  const auto body = [&](Index) { ++calls; };
  const auto round = [&] {
    executor.submit(task, {.completions = &queue}, [&](const Result&) { ++calls; });
    queue.next().wait();
    executor.submit(task, {.timeout = 1h, .period = 10us, .runs = 2, .stop = stop.get_token()})
        .wait();
    parallel_for(executor, LoopRange(8).with_grain(1), body);
    submit_parallel_for(executor, LoopRange(8).with_grain(1), body, {.name = "loop"}).wait();
  };
  CHECK(allocations_during(round) > 0);
  const auto rounds = [&] {
    for (int i = 0; i < 100; ++i) round();
  };
  CHECK(allocations_during(rounds) == 0);
  CHECK(calls == 101 * 20);
}

}  // namespace
}  // namespace weft::test
#endif
