// Streams: their state, and their steps as ordinary requests.
#include <atomic>
#include <thread>
#include <vector>

#include "runtime/toy_operators.hpp"
#include "sched/fixtures.hpp"
#include "support/catch.hpp"

namespace weft::test {
namespace {

using namespace std::chrono_literals;

Stream running_total(ExecutorBase& executor, Index max_waiting = 256) {
  return {executor, accumulator(), {.feedback = {{"next", "total"}}, .max_waiting = max_waiting}};
}

/// A step that has run, and keeps the later ones waiting by staying in its callback.
class StuckStep {
 public:
  explicit StuckStep(Stream& stream)
      : request_(stream.submit({floats({1})}, {}, [this](const InferenceResult&) {
          stuck_ = true;
          await([this] { return !stuck_; });
        })) {
    await([this] { return stuck_.load(); });
  }

  ~StuckStep() { let_go(); }

  void let_go() {
    stuck_ = false;
    request_.wait();
  }

 private:
  std::atomic<bool> stuck_{false};
  Request request_;
};

}  // namespace

TEST_CASE("a stream carries its state, in order, past steps that fail") {
  Executor<> executor({.workers = 2});
  Stream stream(executor, accumulator(),
                {.feedback = {{"next", "total"}}, .priority = Priority::high});
  const InferenceResult kept = stream.run({floats({1})});
  CHECK(stream.run({floats({-500})}).status == StatusCode::invalid);
  const std::stop_source source;
  source.request_stop();
  CHECK(stream.run({floats({7})}, {.stop = source.get_token()}).status == StatusCode::cancelled);

  std::vector<float> totals;
  const auto note = [&](const InferenceResult& result) { totals.push_back(first_of(result)); };
  for (int i = 0; i < 100; ++i) stream.submit({floats({1})}, {}, note);
  CHECK(first_of(stream.run({{"x", floats({10})}})) == 111);
  stream.reset();
  stream.submit({floats({3})}, {}, note);
  stream.wait();
  REQUIRE(totals.size() == 101);
  for (std::size_t i = 0; i < 100; ++i) CHECK(totals[i] == static_cast<float>(i + 2));
  CHECK(totals.back() == 3);
  CHECK(kept.outputs["next"].values<float>()[0] == 1);

  std::vector<float> buffer(1);
  CHECK_THAT(std::string(stream.run({floats({1})}, {{"next", buffer}}, {}).status.message()),
             ContainsSubstring("is state"));
  CHECK_THROWS_WITH(Stream(executor, accumulator(), {.feedback = {{"next", "typo"}}}),
                    ContainsSubstring(R"(no input "typo")"));
}

TEST_CASE("a step times out or is cancelled while it waits for earlier ones") {
  Executor<> executor({.workers = 2});
  Stream stream = running_total(executor);
  StuckStep first(stream);
  const InferenceRequest second = stream.submit({floats({10})});
  const InferenceRequest unwanted = stream.submit({floats({100})});

  CHECK(stream.run({floats({1000})}, {.timeout = 1ms}).status == StatusCode::timed_out);
  CHECK(stream.run({floats({1000})}, {.deadline = Clock::now() + 1ms}).status ==
        StatusCode::timed_out);
  unwanted.cancel();
  CHECK(unwanted.wait().status == StatusCode::cancelled);
  CHECK(!second.done());

  first.let_go();
  CHECK(first_of(second.wait()) == 11);
  CHECK(first_of(stream.run({floats({1})})) == 12);
}

TEST_CASE("a reset holds even if the step after it never runs") {
  Executor<> executor({.workers = 2});
  Stream stream = running_total(executor);
  StuckStep first(stream);
  const InferenceRequest before = stream.submit({floats({10})});
  stream.reset();
  stream.submit({floats({100})}).cancel();
  const InferenceRequest after = stream.submit({floats({5})});
  first.let_go();
  CHECK(first_of(before.wait()) == 11);
  CHECK(first_of(after.wait()) == 5);
}

TEST_CASE("a task can run a stream and wait for it, even on the only worker") {
  Executor<> executor({.workers = 1, .turn = GENERATE(Turn::quantum, Turn::whole_job)});
  Stream stream = running_total(executor);
  std::vector<float> totals;
  const auto task = [&] {
    for (int i = 0; i < 3; ++i) stream.submit({floats({1})});
    totals.push_back(first_of(stream.run({floats({10})})));
    const InferenceRequest last = stream.submit({floats({100})});
    stream.wait();
    if (last.done()) totals.push_back(first_of(last.wait()));
  };
  CHECK(executor.submit(task).wait().ok());
  CHECK(totals == std::vector<float>{13, 113});
}

TEST_CASE("a stream's callback may submit to it, and is told that it cannot wait for it") {
  Executor<> executor({.workers = 1});
  Stream stream = running_total(executor);
  Status ran;
  Status waited;
  stream.submit({floats({1})}, {}, [&](const InferenceResult&) {
    stream.submit({floats({10})});
    ran = stream.run({floats({100})}).status;
    try {
      stream.wait();
    } catch (const Error&) {
      waited = Status::from_current_exception();
    }
  });
  stream.wait();
  CHECK((ran == StatusCode::invalid && waited == StatusCode::invalid));
  CHECK(first_of(stream.run({floats({0})})) == 11);
}

TEST_CASE("any number of waiting steps can be cancelled at once, and each is reported once") {
  constexpr int steps = 20'000;
  Executor<> executor({.workers = 2});
  Stream stream = running_total(executor, steps);
  const Tensor one = floats({1});
  const std::stop_source stop;
  int cancelled = 0;  // Not atomic, since a stream's callbacks do not overlap.
  {
    const BlockedWorkers held_workers(executor);
    for (int i = 0; i < steps; ++i) {
      stream.submit({one}, {.stop = stop.get_token()}, [&](const InferenceResult& result) {
        cancelled += result.status == StatusCode::cancelled ? 1 : 0;
      });
    }
    stop.request_stop();
  }
  stream.wait();
  CHECK(cancelled == steps);
  CHECK(first_of(stream.run({one})) == 1);
}

TEST_CASE("steps beyond max_waiting are rejected, and the others outlive their stream") {
  Executor<> executor({.workers = 1});
  CompletionQueue ended;
  BlockedWorkers held_workers(executor);
  {
    Stream stream = running_total(executor, 2);
    for (unsigned tag = 0; tag < 4; ++tag) {
      stream.submit({floats({1})}, {.tag = tag, .completions = &ended});
    }
  }
  const Result refused = ended.next().wait();
  CHECK((refused.status == StatusCode::rejected && refused.tag == 3));
  held_workers.lift();
  for (const float total : {1.0F, 2.0F, 3.0F}) {
    CHECK(first_of(InferenceRequest(ended.next()).wait()) == total);
  }
}

TEST_CASE("an executor that shuts down drains or cancels the waiting steps") {
  const Shutdown how = GENERATE(Shutdown::drain, Shutdown::cancel);
  Executor<> executor({.workers = 1});
  Stream stream = running_total(executor);
  std::vector<InferenceRequest> steps;
  const auto task = [&] {
    for (int i = 0; i < 5; ++i) steps.push_back(stream.submit({floats({1})}));
    executor.shutdown(how);
  };
  executor.submit(task).wait();
  for (const InferenceRequest& step : steps) {
    CHECK(step.wait().status == (how == Shutdown::drain ? StatusCode::ok : StatusCode::cancelled));
  }
}

TEST_CASE("threads share a stream, and no step is lost") {
  Executor<> executor({.workers = 2});
  Stream stream = running_total(executor, 10'000);
  std::atomic<int> succeeded = 0;
  const auto count = [&](const InferenceResult& result) { succeeded += result.ok() ? 1 : 0; };
  const auto feed = [&] {
    const Tensor one = floats({1});
    for (int i = 0; i < 300; ++i) {
      const InferenceRequest request = stream.submit({one}, {}, count);
      if (i % 3 == 0) request.cancel();
      if (i % 5 == 0) count(stream.run({one}, {.timeout = i * 1us}));
      if (i % 50 == 0) stream.wait();
    }
  };
  {
    const std::jthread a(feed);
    const std::jthread b(feed);
    executor.submit(feed).wait();
  }
  stream.wait();
  CHECK(succeeded >= 600);
  CHECK(first_of(stream.run({floats({0})})) == static_cast<float>(succeeded));
}

}  // namespace weft::test
