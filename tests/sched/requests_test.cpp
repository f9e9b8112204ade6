// The life of a request: submission, overload, completion and shutdown.
#include <array>
#include <memory>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>

#include "sched/fixtures.hpp"
#include "support/catch.hpp"

namespace weft::test {
namespace {

using enum Priority;
using enum StatusCode;
using namespace std::chrono_literals;

const auto nothing = [] {};

TEST_CASE("a request carries its status, tag and times, and frees its task") {
  Executor<> executor({.workers = GENERATE(1U, 2U, 16U)});
  const auto value = std::make_shared<int>(0);
  Result reported;
  const TimePoint before = Clock::now();
  const Request request = executor.submit(
      [value, owned = std::make_unique<int>(42), bulk = std::array<int, 64>{}] {
        std::this_thread::sleep_for(1ms);
        *value = *owned + bulk[0];
      },
      {.tag = 7}, [&](const Result& result) { reported = result; });
  const Result result = request.wait();
  CHECK((result.ok() && result.last && result.tag == 7 && request.done()));
  CHECK((*value == 42 && value.use_count() == 1));
  CHECK((before <= result.submitted && result.submitted <= result.started));
  CHECK((result.run_time() >= 1ms && result.ended <= Clock::now()));
  CHECK(reported.ended == result.ended);
}

TEST_CASE("a throwing task or callback ends its request once, and the worker lives on") {
  Executor<> executor({.workers = GENERATE(1U, 2U, 16U)});
  std::atomic<int> calls{0};
  const auto callback = [&](const Result&) {
    ++calls;
    throw std::runtime_error("in the callback");
  };
  const Result result =
      executor.submit([] { throw std::runtime_error("oh"); }, {}, callback).wait();
  CHECK((result.status == failed && result.status.message() == "oh"));
  CHECK(executor.submit(nothing, {}, callback).wait().ok());
  CHECK(calls == 2);

  const auto body = [](Index i) {
    if (i == 100) throw std::bad_alloc();
  };
  CHECK(parallel_for(executor, endless, body).status == out_of_memory);
  CHECK(executor.stats().medium.failed == 2);
}

TEST_CASE("bad options are named") {
  Executor<> executor({.workers = 1});
  const auto fault = [](const Result& result) {
    return result.status == invalid ? std::string(result.status.message()) : "";
  };
  CHECK_THAT(fault(executor.submit(Task()).wait()), ContainsSubstring("empty"));
  CHECK_THAT(fault(executor.submit(std::shared_ptr<Job>()).wait()), ContainsSubstring("empty"));
  CHECK_THAT(fault(executor.submit(nothing, {.period = -1ms}).wait()), ContainsSubstring("period"));
  CHECK_THAT(fault(executor.submit(nothing, {.runs = 2}).wait()), ContainsSubstring("period"));
  CHECK_THAT(fault(parallel_for(executor, -1, [](Index) {})), ContainsSubstring("negative"));
  CHECK_THROWS_WITH(Executor<>({.workers = 5000}), ContainsSubstring("at most 1024"));
  CHECK_THROWS_WITH(Executor<>({.queues = {.low = {.capacity = 0}}}), ContainsSubstring("low"));
  CHECK_THROWS_WITH(executor.trace(), ContainsSubstring("trace_capacity"));
}

TEST_CASE("a full queue rejects, drops its oldest, or blocks") {
  Executor<> executor({.workers = GENERATE(1U, 2U, 16U),
                       .queues = {.high = {2, Overflow::reject},
                                  .medium = {2, Overflow::drop_oldest},
                                  .low = {2, Overflow::block}}});
  BlockedWorkers held_workers(executor);
  const Request unbounded = executor.submit(nothing, {.bounded = false});
  PerPriority<std::vector<Request>> requests;
  for (const Priority level : all_priorities) {
    for (int i = 0; i < 4; ++i) {
      requests[level].push_back(executor.submit(nothing, {.priority = level, .may_block = false}));
    }
  }
  CHECK(executor.submit(nothing, {.priority = low, .timeout = 1ms}).wait().status == timed_out);

  std::atomic<int> returned{0};
  std::array<Request, 2> blocked;
  const auto submit = [&](const std::stop_token& stop, Request* request) {
    *request = executor.submit(nothing, {.priority = low, .stop = stop});
    ++returned;
  };
  std::jthread patient(submit, blocked.data());
  std::jthread impatient(submit, &blocked[1]);
  std::this_thread::sleep_for(2ms);
  CHECK(returned == 0);
  impatient = {};
  CHECK(blocked[1].wait().status == cancelled);
  held_workers.lift();
  patient.join();
  CHECK((blocked[0].wait().ok() && unbounded.wait().ok()));

  const auto statuses = [&](Priority level) {
    std::vector<StatusCode> codes;
    for (const Request& request : requests[level]) codes.push_back(request.wait().status.code());
    return codes;
  };
  CHECK(statuses(high) == std::vector{ok, ok, rejected, rejected});
  CHECK(statuses(medium) == std::vector{dropped, dropped, ok, ok});
  CHECK(statuses(low) == std::vector{ok, ok, rejected, rejected});
  CHECK((executor.stats().high.rejected == 2 && executor.stats().medium.dropped == 2));
}

TEST_CASE("a task never blocks on its own executor's queue") {
  std::atomic<int> runs{0};
  Executor<> executor({.workers = 1, .queues = {.medium = {.capacity = 1}}});
  executor.submit([&] {
    for (int i = 0; i < 10; ++i) executor.submit([&] { ++runs; });
  });
  await([&] { return runs == 10; });
  CHECK(executor.stats().medium.rejected == 0);
}

TEST_CASE("a completion queue returns requests as they end") {
  Executor<StrictPriority> executor({.workers = 1});
  std::optional<CompletionQueue> queue(std::in_place);
  BlockedWorkers held_workers(executor);
  const Request slow = executor.submit(nothing, {.priority = low, .completions = &*queue});
  executor.submit(nothing, {.priority = high, .completions = &*queue, .tag = 1});
  CHECK_FALSE(queue->next(1ms));
  CHECK_FALSE(slow.wait_for(1ms));
  held_workers.lift();
  const Request first = queue->next();
  CHECK((first.done() && first.wait().tag == 1));
  CHECK(queue->next() == slow);
  CHECK_FALSE(queue->next(0ms));

  const Request orphan = executor.submit(nothing, {.period = 1h, .completions = &*queue});
  queue.reset();
  orphan.cancel();
  CHECK(orphan.wait().status == cancelled);
}

TEST_CASE("shutdown drains or cancels, may be repeated, and rejects what follows") {
  const auto how = GENERATE(Shutdown::drain, Shutdown::cancel);
  std::optional<Executor<>> executor(std::in_place,
                                     ExecutorOptions{.workers = GENERATE(1U, 2U, 16U)});
  BlockedWorkers held_workers(*executor);
  const Request queued = executor->submit([&] {
    if (!parallel_for(*executor, 100, [](Index) {}).ok()) throw std::runtime_error("refused");
  });
  const Request future = executor->submit(nothing, {.release = Clock::now() + 1h});
  const Request series = executor->submit(nothing, {.period = 1us});
  {
    const std::jthread closer([&] { executor->shutdown(how); });
    await([&] { return executor->submit(nothing, {.timeout = 0s}).wait().status == rejected; });
    held_workers.lift();
  }
  CHECK((queued.done() && future.done() && series.done()));
  executor->shutdown(how);
  int calls = 0;
  const Request late = executor->submit(nothing, {}, [&](const Result&) { ++calls; });
  executor.reset();
  late.cancel();
  CHECK((late.wait().status == rejected && calls == 1));
  CHECK(queued.wait().status == (how == Shutdown::drain ? ok : cancelled));
  CHECK((future.wait().status == cancelled && series.wait().status == cancelled));
}

TEST_CASE("a task may shut its executor down, or destroy it") {
  auto executor = std::make_unique<Executor<>>(ExecutorOptions{.workers = GENERATE(1U, 2U, 16U)});
  const Request loop = submit_parallel_for(*executor, endless, [](Index) {}, {.priority = low});
  const Request task = executor->submit([&] {
    executor->shutdown(Shutdown::cancel);
    executor.reset();
  });
  CHECK(task.wait().ok());
  CHECK(loop.wait().status == cancelled);
}

/// Submits a seeded mixture of everything, and counts what goes wrong.
void submit_mixture(ExecutorBase& executor, unsigned seed, std::atomic<int>& faults) {
  struct Record {
    std::atomic<Index> iterations{0};
    std::atomic<int> endings{0};
    Request request;
  };
  std::minstd_rand random(seed);
  std::vector<Record> records(400);
  for (Record& record : records) {
    RequestOptions options{.priority = all_priorities.at(random() % 3)};
    std::stop_source stop;
    if (random() % 4 == 0) options.timeout = random() % 300 * 1us;
    if (random() % 8 == 0) options.release = Clock::now() + random() % 300 * 1us;
    if (random() % 8 == 0) options.stop = stop.get_token();
    const auto body = [&record](Index begin, Index end) { record.iterations += end - begin; };
    const auto ended = [&record](const Result&) { ++record.endings; };
    if (const auto kind = random() % 3; kind == 0) {
      record.request = executor.submit([body] { body(0, 50); }, options, ended);
    } else if (kind == 1) {
      record.request =
          submit_parallel_for(executor, LoopRange(50).with_grain(3), body, options, ended);
    } else {
      if (parallel_for(executor, LoopRange(50).with_grain(3), body, options).ok() &&
          record.iterations != 50)
        ++faults;
    }
    stop.request_stop();
    if (random() % 8 == 0) records[random() % records.size()].request.cancel();
  }
  for (const Record& record : records) {
    if (!record.request) continue;
    if ((record.request.wait().ok() && record.iterations != 50) || record.endings != 1) ++faults;
  }
}

TEST_CASE("under a random mixture every request ends exactly once") {
  const ExecutorOptions options{
      .workers = GENERATE(1U, 2U, 16U),
      .turn = GENERATE(Turn::quantum, Turn::whole_job),
      .quantum = 20us,
      .queues = {.high = {4, Overflow::reject}, .medium = {4}, .low = {4, Overflow::drop_oldest}}};
  const auto exercise = [](auto&& executor) {
    std::atomic<int> faults{0};
    {
      std::vector<std::jthread> callers;
      for (unsigned seed = 1; seed <= 3; ++seed) {
        callers.emplace_back([&, seed] { submit_mixture(executor, seed, faults); });
      }
    }
    PriorityStats all;
    for (const Priority level : all_priorities) all += executor.stats()[level];
    CHECK(all.completed + all.cancelled + all.timed_out + all.rejected + all.dropped == 1200);
    CHECK((faults == 0 && all.completed > 0));
  };
  exercise(Executor<>(options));
  exercise(Executor<EarliestDeadlineFirst<>, Sleep>(options));
}

}  // namespace
}  // namespace weft::test
