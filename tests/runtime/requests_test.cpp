// Models on an executor: requests, streams and threads.
#include <atomic>
#include <thread>
#include <vector>

#include "runtime/toy_operators.hpp"
#include "support/catch.hpp"
#include "weft/executor.hpp"

namespace weft::test {
namespace {

/// `y` and `next` are both `x + total`.
Model accumulator() {
  Graph graph = graph_of({{"Plus", {"x", "total"}, {"y"}}, {"Plus", {"x", "total"}, {"next"}}});
  graph.inputs.insert(graph.inputs.begin(), {"total", DataType::f32, Shape{open_size}});
  graph.outputs.push_back({"next"});
  return make_model(graph, toy_operators());
}

float first_of(const InferenceResult& result) { return result.outputs[0].values<float>()[0]; }

}  // namespace

TEST_CASE("a request reports to its handle, its callback and a completion queue") {
  Executor<> executor({.workers = 2});
  CompletionQueue queue;
  const Model model = doubler();
  std::atomic<float> seen = 0;
  const InferenceRequest request =
      submit(executor, model, {floats({4})}, {.priority = Priority::low, .completions = &queue},
             [&](const InferenceResult& result) { seen = first_of(result); });
  CHECK(first_of(request.wait()) == 8);
  CHECK(seen == 8);
  CHECK(first_of(InferenceRequest(queue.next()).wait()) == 8);

  std::vector<float> buffer(1);
  CHECK(run(executor, model, {floats({5})}, {buffer}, {}).ok());
  CHECK(buffer[0] == 10);
  CHECK(run(executor, model, {}).status.message() == R"(input "x" is missing)");
}

TEST_CASE("models are loaded and dropped while their requests are queued and running") {
  Executor<> executor({.workers = 3});
  std::vector<InferenceRequest> requests;
  std::vector<Tensor> inputs;
  for (unsigned i = 0; i < 40; ++i) {
    inputs.push_back(random_tensor({60'000 + i}, i));
    requests.push_back(
        submit(executor, doubler(), {inputs.back()}, {.priority = static_cast<Priority>(i % 3)}));
  }
  for (std::size_t i = 0; i < requests.size(); ++i) {
    const InferenceResult result = requests[i].wait();
    REQUIRE(result.ok());
    CHECK(result.outputs[0].values<float>().back() == 2 * inputs[i].values<float>().back());
  }
}

TEST_CASE("one model serves many threads, each with its own workspace and shapes") {
  const Model model = doubler({.max_plans = 2});
  std::atomic<int> wrong = 0;
  {
    std::vector<std::jthread> threads;
    for (unsigned t = 0; t < 4; ++t) {
      threads.emplace_back([&, t] {
        Workspace workspace(model);
        for (unsigned i = 0; i < 100; ++i) {
          const Tensor x = random_tensor({1 + i % 7}, t * 100 + i);
          const bool right =
              workspace.run({x}).ok() &&
              workspace.outputs()[0].values<float>().back() == 2 * x.values<float>().back();
          if (!right) ++wrong;
        }
      });
    }
  }
  CHECK(wrong == 0);
}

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

}  // namespace weft::test
