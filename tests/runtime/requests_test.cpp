// Models on an executor: requests and threads.
#include <atomic>
#include <thread>
#include <vector>

#include "runtime/toy_operators.hpp"
#include "support/catch.hpp"
#include "weft/executor.hpp"

namespace weft::test {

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

}  // namespace weft::test
