// What runs when: preemption, turns, timed release, deadlines, loops, sources and the trace.
#include <algorithm>
#include <cfenv>
#include <string>

#include <nlohmann/json.hpp>

#include "sched/fixtures.hpp"
#include "support/catch.hpp"

namespace weft::test {
namespace {

using enum Priority;
using enum StatusCode;
using namespace std::chrono_literals;

TEST_CASE("urgent work cuts in at the next tile") {
  Executor<> executor({.workers = GENERATE(1U, 2U, 16U)});
  EndlessLoop heavy(executor, {.priority = low});
  const Index tiles = heavy.hold();
  std::atomic<unsigned> arrived{0};
  Index tiles_later = 0;
  const auto rendezvous = [&] {
    if (++arrived == executor.workers()) tiles_later = heavy.tiles();
    await([&] { return arrived == executor.workers(); });
  };
  // With more workers than the expire rate, low is owed a turn before all have arrived.
  const unsigned urgent = std::min(executor.workers(), 3U);
  arrived = executor.workers() - urgent;
  std::vector<Request> requests(urgent);
  for (Request& request : requests) request = executor.submit(rendezvous, {.priority = high});
  heavy.let_go();
  for (const Request& request : requests) CHECK(request.wait().ok());
  CHECK(executor.stats().low.preemptions >= urgent);
  if (urgent == executor.workers()) CHECK(tiles_later == tiles);
}

TEST_CASE("endless urgent work does not starve the others") {
  Executor<> executor({.workers = GENERATE(1U, 2U, 16U)});
  EndlessLoop urgent(executor, {.priority = high});
  urgent.hold();
  urgent.let_go();
  for (const Priority level : {medium, low}) {
    CHECK(parallel_for(executor, 100, [](Index) {}, {.priority = level}).ok());
    CHECK(executor.stats()[level].expiry_turns > 0);
  }
}

TEST_CASE("with whole-job turns, requests run to completion in the classic order") {
  Executor<> executor({.workers = 1, .turn = Turn::whole_job});
  EndlessLoop first(executor, {.priority = low});
  const Index tiles = first.hold();
  std::string order;
  for (const auto& [level, letter, count] :
       {std::tuple{low, 'L', 1}, {medium, 'M', 3}, {high, 'H', 12}}) {
    for (int i = 0; i < count; ++i) {
      executor.submit([&order, mark = letter] { order += mark; }, {.priority = level});
    }
  }
  first.let_go();
  await([&] { return first.tiles() > tiles + 10'000; });
  CHECK(executor.stats().high.completed == 0);
  first.request().cancel();
  executor.shutdown();
  CHECK(order == "HHHMHHHMHHHMHHHL");
}

TEST_CASE("the earliest deadline goes first, and takes over from a later one") {
  Executor<EarliestDeadlineFirst<>> executor({.workers = 1, .quantum = 24h});
  EndlessLoop lax(executor);
  const Index tiles = lax.hold();
  std::vector<Index> order;
  Request last;
  for (const int hours : {2, 1, 3}) {
    last = executor.submit([&, hours] { order.push_back(hours + lax.tiles() - tiles); },
                           {.timeout = hours * 1h});
  }
  lax.let_go();
  last.wait();
  CHECK(order == std::vector<Index>{1, 2, 3});
}

TEST_CASE("cancellation takes effect at the next tile") {
  Executor<> executor({.workers = GENERATE(1U, 2U, 16U)});
  const bool by_token = GENERATE(false, true);
  std::stop_source stop;
  EndlessLoop running(executor, {.stop = stop.get_token()});
  const Index tiles = running.hold();
  EndlessLoop queued(executor, {.stop = stop.get_token()});
  if (by_token) {
    stop.request_stop();
    CHECK(executor.submit([] {}, {.stop = stop.get_token()}).wait().status == cancelled);
  } else {
    queued.request().cancel();
    running.request().cancel();
  }
  running.let_go();
  CHECK((running.request().wait().status == cancelled && running.tiles() == tiles));
  const Result result = queued.request().wait();
  CHECK((result.status == cancelled && queued.tiles() == 0 && result.run_time() == 0s));
}

TEST_CASE("timeouts and deadlines stop requests that run, wait, or are not yet due") {
  Executor<StrictPriority> executor({.workers = GENERATE(1U, 2U, 16U)});
  const Result on_caller = parallel_for(executor, endless, [](Index) {}, {.timeout = 2ms});
  CHECK((on_caller.status == timed_out && on_caller.latency() >= 2ms));
  const TimePoint soon = Clock::now() + 2ms;
  CHECK(executor.submit([] {}, {.deadline = soon, .release = soon + 1h}).wait().status ==
        timed_out);

  EndlessLoop urgent(executor, {.priority = high});
  urgent.hold();
  const EndlessLoop starved(executor, {.timeout = 2ms});
  urgent.let_go();
  CHECK((starved.request().wait().status == timed_out && starved.tiles() == 0));
  CHECK((executor.stats().medium.timed_out == 3 && executor.stats().medium.misses == 3));
}

TEST_CASE("workers release requests when due, busy or asleep") {
  Executor<ExpireRate<>, Sleep> executor({.workers = GENERATE(1U, 2U, 16U)});
  std::optional<EndlessLoop> heavy;
  if (GENERATE(false, true)) heavy.emplace(executor, RequestOptions{.priority = low});
  executor.submit([] {}, {.release = Clock::now() + 1h});
  const TimePoint release = Clock::now() + 2ms;
  std::vector<Result> runs;
  const auto overrun_once = [&] { std::this_thread::sleep_for(runs.size() == 1 ? 4ms : 0ms); };
  executor
      .submit(overrun_once, {.priority = high, .release = release, .period = 1ms, .runs = 5},
              [&](const Result& result) { runs.push_back(result); })
      .wait();
  REQUIRE(runs.size() == 5);
  Index releases = 0;
  for (const Result& run : runs) {
    releases += run.skipped;
    CHECK((run.ok() && run.due == release + releases++ * 1ms && run.started >= run.due));
    CHECK(run.last == (&run == &runs.back()));
  }
  CHECK(runs[2].skipped >= 3);
  CHECK(executor.stats().high.misses ==
        std::ranges::count_if(runs, std::identity(), &Result::skipped));
}

TEST_CASE("a run is one miss, however many releases were skipped before it") {
  Executor<> executor({.workers = 1});
  const auto task = [] { std::this_thread::sleep_for(1us); };
  CHECK(executor.submit(task, {.period = 1ns, .runs = 3}).wait().skipped >= 999);
  CHECK(executor.stats().medium.misses == 2);
}

TEST_CASE("a release comes while another worker is stuck in a task") {
  Executor<ExpireRate<>, Sleep> executor({.workers = GENERATE(2U, 16U)});
  const TimePoint now = Clock::now();
  const Request second = executor.submit([] {}, {.release = now + 4ms});
  const auto stuck = [&] { await([&] { return second.done(); }); };
  CHECK(executor.submit(stuck, {.release = now + 2ms}).wait().ok());
}

TEST_CASE("a periodic job goes on after a timeout, and ends with a failure") {
  Executor<> executor({.workers = 2});
  int timeouts = 0;
  const auto count = [&](const Result& result) { timeouts += result.status == timed_out ? 1 : 0; };
  submit_parallel_for(
      executor, endless, [](Index) {}, {.timeout = 100us, .period = 1ms, .runs = 3}, count)
      .wait();
  CHECK(timeouts == 3);
  CHECK(executor.submit([] { throw 1; }, {.period = 1ms}).wait().status == failed);
}

TEST_CASE("a loop runs each iteration once, in the caller's floating-point mode") {
  Executor<> executor({.workers = GENERATE(1U, 2U, 16U)});
  std::fesetround(FE_UPWARD);
  for (const LoopRange range : {LoopRange{0},
                                {1},
                                LoopRange(7).with_grain(100),
                                LoopRange(1000).with_grain(7),
                                {100'000}}) {
    std::vector<int> visits(detail::to_size(range.count));
    const auto visit = [&](Index i) {
      const volatile float tiny = 1e-20F;
      visits[detail::to_size(i)] += 1 + tiny > 1 ? 1 : 100;
    };
    CHECK(parallel_for(executor, range, visit).ok());
    CHECK(submit_parallel_for(executor, range, visit).wait().ok());
    CHECK(std::ranges::count(visits, 2) == range.count);
  }
  std::fesetround(FE_TONEAREST);
}

TEST_CASE("the others take the tiles of a slow worker") {
  Executor<> executor({.workers = GENERATE(2U, 16U)});
  std::atomic<Index> done{0};
  const auto first_is_stuck = [&](Index i) {
    if (i == 0) await([&] { return done == 999; });
    ++done;
  };
  CHECK(parallel_for(executor, LoopRange(1000).with_grain(1), first_is_stuck).ok());
}

TEST_CASE("every worker may block on nested work at once") {
  Executor<> executor(
      {.workers = GENERATE(1U, 2U, 16U), .turn = GENERATE(Turn::quantum, Turn::whole_job)});
  std::atomic<unsigned> arrived{0};
  std::atomic<unsigned> leaves{0};
  const auto inner = [&](Index) {
    parallel_for(executor, LoopRange(5).with_grain(1), [&](Index) { ++leaves; });
  };
  const auto outer = [&] {
    ++arrived;
    await([&] { return arrived == executor.workers(); });
    parallel_for(executor, LoopRange(4).with_grain(1), inner);
    submit_parallel_for(executor, LoopRange(4).with_grain(1), inner,
                        {.release = Clock::now() + 1ms})
        .wait();
    executor.submit([&] { ++leaves; }).wait();
  };
  std::vector<Request> tasks(executor.workers());
  for (Request& task : tasks) task = executor.submit(outer);
  for (const Request& task : tasks) task.wait();
  CHECK(leaves == 41 * executor.workers());
}

TEST_CASE("a blocking caller runs its own job, unless told not to") {
  const bool borrow = GENERATE(false, true);
  Executor<> executor({.workers = 1, .borrow_callers = borrow});
  std::thread::id ran_on;
  parallel_for(executor, 1, [&](Index) { ran_on = std::this_thread::get_id(); });
  CHECK((ran_on == std::this_thread::get_id()) == borrow);
}

struct FlagSource final : Source {
  explicit FlagSource(ExecutorBase& served) : executor(&served) {}

  bool poll() noexcept override {
    if (!pending.exchange(false)) return false;
    executor->submit([this] { ++answers; }, {.priority = high});
    return true;
  }

  void set_polled(bool now) noexcept override { polled = now; }

  ExecutorBase* executor;
  std::atomic<bool> pending{false};
  std::atomic<bool> polled{false};
  std::atomic<int> answers{0};
};

TEST_CASE("workers poll a source between tiles, and say when they stop") {
  Executor<> executor({.workers = GENERATE(1U, 2U, 16U)});
  FlagSource source(executor);
  executor.attach(source);
  std::optional<EndlessLoop> heavy;
  for (int round = 1; round <= 20; ++round) {
    if (round == 5) await([&] { return !source.polled; });
    if (round == 18) heavy.emplace(executor, RequestOptions{.priority = low});
    source.pending = true;
    if (!source.polled) executor.wake();
    await([&] { return source.answers == round; });
  }
  CHECK(source.polled);
  executor.detach(source);
}

TEST_CASE("a trace is UTF-8 even if a name is not") {
  Executor<> executor({.workers = 1, .trace_capacity = 8});
  parallel_for(executor, 1, [](Index) {}, {.name = "caf\xe9 é"});
  CHECK(nlohmann::json::parse(executor.trace()).at("traceEvents").back().at("name") ==
        "caf\ufffd é");
}

TEST_CASE("the trace has a track for each thread, and keeps names as text") {
  Executor<> executor({.workers = 2, .trace_capacity = 8});
  for (int i = 0; i < 100; ++i) executor.submit([] {}).wait();
  const std::string name = "a \"b\"\\\n" + std::string(24, 'x');
  parallel_for(executor, 1, [](Index) {}, {.priority = high, .name = name + "é"});

  const auto trace = nlohmann::json::parse(executor.trace());
  std::vector<std::string> tracks;
  std::vector<std::string> slices;
  for (const auto& event : trace.at("traceEvents")) {
    if (event.at("ph") == "M") tracks.push_back(event.at("args").at("name"));
    if (event.at("ph") == "X" && event.at("dur") >= 0) slices.push_back(event.at("name"));
  }
  REQUIRE(tracks.size() == 3);
  CHECK((tracks[0] == "worker 0" && tracks[1] == "worker 1" && tracks[2].starts_with("caller")));
  CHECK((slices.size() >= 9 && slices.size() <= 17 && slices.front() == "medium"));
  CHECK(slices.back() == name);

  CHECK(executor.stats().medium.latency.count() == 100);
  executor.reset_stats();
  CHECK(executor.stats().medium.completed == 0);
}

}  // namespace
}  // namespace weft::test
