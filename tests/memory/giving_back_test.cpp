// Memory goes back after a backlog or one large request, stays for a steady load, and may run out.
#include <latch>
#include <vector>

#include "memory/fixtures.hpp"
#include "support/catch.hpp"
#include "weft/executor.hpp"

namespace weft::test {
namespace {

using namespace std::chrono_literals;

/// Later than any spare lives.
TimePoint much_later() { return Clock::now() + 1h; }

/// Queues `count` requests behind a task, so that none starts before the last is submitted.
void run_backlog(ExecutorBase& executor, const Model& model, const Tensor& x, int count,
                 const std::function<void(InferenceRequest)>& keep) {
  std::latch all_queued(1);
  const Request blocker = executor.submit([&] { all_queued.wait(); });
  for (int i = 1; i < count; ++i) keep(submit(executor, model, {x}));
  const InferenceRequest last = submit(executor, model, {x});
  all_queued.count_down();
  CHECK(has_column(last.wait().outputs, x));
  blocker.wait();
}

TEST_CASE("a backlog whose results nobody keeps takes the memory of a few requests") {
  Executor<> executor({.workers = 1});
  const Model model = column_model();
  const Index before = heap_bytes();
  take_heap_peak();
  run_backlog(executor, model, column_input(mebibyte), 200, [](const InferenceRequest&) {});
  CHECK(take_heap_peak() - before < 16 * mebibyte);
}

TEST_CASE("the outputs of a backlog go back once its results are dropped") {
  Executor<> executor({.workers = 1});
  const Model model = column_model();
  const Index before = heap_bytes();
  std::vector<InferenceRequest> kept;
  run_backlog(executor, model, column_input(mebibyte), 64,
              [&](InferenceRequest request) { kept.push_back(std::move(request)); });
  CHECK(heap_bytes() - before > 64 * mebibyte);
  const bool outlive_executor = GENERATE(false, true);
  if (outlive_executor) executor.shutdown();
  kept.clear();
  executor.shutdown();
  CHECK(heap_bytes() - before < 16 * mebibyte);
}

TEST_CASE("the request objects of a backlog go once it is over") {
  const Model model = column_model();
  const Tensor x = column_input(16'384);
  ManualCleanups cleanups;
  const Index before = heap_bytes();
  {
    std::vector<std::shared_ptr<detail::ModelJob>> backlog(1000);
    for (auto& job : backlog) job = detail::state_of(model)->acquire({x}, {}, {});
    for (const auto& job : backlog) REQUIRE(run_inline(*job).ok());
  }
  const Index most = heap_bytes() - before;
  // The first sweep finds that all were needed in its period, and the second that none was.
  cleanups.run_until(much_later());
  cleanups.run_until(much_later() + 1h);
  CHECK(heap_bytes() - before < most / 8);
  CHECK(cleanups.is_idle());
}

TEST_CASE("one large request does not keep its memory, even if no other follows") {
  const Model model = column_model();
  const Tensor small = column_input(mebibyte / 4);
  const Tensor large = column_input(32 * mebibyte);
  ManualCleanups cleanups;
  const auto run_once = [&](const Tensor& x) {
    const auto job = detail::state_of(model)->acquire({x}, {}, {});
    CHECK((run_inline(*job).ok() && has_column(Outputs(job), x)));
  };
  Watcher watcher(resident_bytes);
  run_once(small);
  const Index before = heap_bytes();
  run_once(large);
  for (int left = GENERATE(0, 10); left > 0; --left) run_once(small);
  CHECK(heap_bytes() - before > 60 * mebibyte);

  watcher.restart();
  cleanups.run_until(much_later(), [&] { watcher.look(); });
  CHECK(heap_bytes() - before < mebibyte);
  CHECK(watcher.largest_change < 5 * mebibyte);
  CHECK(cleanups.is_idle());
  run_once(large);
}

TEST_CASE("with no executor, the requests that follow a large one give its memory back") {
  Workspace workspace(column_model());
  const Tensor small = column_input(mebibyte / 4);
  REQUIRE(workspace.run({small}).ok());
  const Index before = heap_bytes();
  REQUIRE(workspace.run({column_input(32 * mebibyte)}).ok());
  for (int i = 0; i < 20; ++i) REQUIRE(workspace.run({small}).ok());
  CHECK(has_column(workspace.outputs(), small));
  CHECK(heap_bytes() - before < mebibyte);
}

TEST_CASE("a steady load keeps its memory, however slow it is") {
  Workspace workspace(column_model());
  const std::vector<Tensor> inputs = {column_input(8 * mebibyte), column_input(7 * mebibyte)};
  const auto run_each = [&] {
    return std::ranges::all_of(inputs, [&](const Tensor& x) { return workspace.run({x}).ok(); });
  };
  ManualCleanups cleanups;
  for (int round = 0; round < 4; ++round) REQUIRE(run_each());
  const Index before = heap_calls();
  cleanups.run_until(much_later());
  const bool is_ok = run_each();
  const Index calls = heap_calls() - before;
  CHECK(is_ok);
  CHECK(calls == 0);
}

TEST_CASE("exhausted memory ends that request, and the next one works") {
  Executor<> executor({.workers = 2});
  const Model model = column_model();
  const Tensor fitting = column_input(12 * mebibyte);
  // The first has room for its output but not for its arena.
  const Tensor excessive = column_input(GENERATE(24, 64) * mebibyte);
  const HeapLimit limit(40 * mebibyte);
  for (int round = 0; round < 2; ++round) {
    const InferenceResult failed = run(executor, model, {excessive});
    CHECK(failed.status == StatusCode::out_of_memory);
    const InferenceResult result = run(executor, model, {fitting}, {.priority = Priority::high});
    REQUIRE(result.ok());
    CHECK(has_column(result.outputs, fitting));
  }
}

TEST_CASE("spare memory makes way for a request that would not fit beside it") {
  Workspace workspace(column_model());
  const HeapLimit limit(40 * mebibyte);
  for (const Index size : {7, 15, 17}) {
    const Tensor x = column_input(size * mebibyte);
    REQUIRE(workspace.run({x}).ok());
    CHECK(has_column(workspace.outputs(), x));
  }
}

}  // namespace
}  // namespace weft::test
