// A child that is forked while other threads use a model.
#include <thread>
#include <vector>

#include "runtime/toy_operators.hpp"
#include "support/catch.hpp"
#include "support/child_process.hpp"
#include "weft/executor.hpp"

namespace weft::test {
namespace {

TEST_CASE("a forked child can use a model that another thread was using") {
  Executor<> executor({.workers = 1});
  const Model model = doubler({.max_plans = 2});
  // Changing shapes make each request take the lock of the plans, and the larger that of the pool.
  const std::vector<Tensor> inputs = {floats({1}), floats({2, 3}), random_tensor({9000})};
  const auto is_right = [](const Outputs& outputs, const Tensor& x) {
    return outputs[0].values<float>().back() == 2 * x.values<float>().back();
  };
  for (const Tensor& x : inputs) REQUIRE(is_right(run(executor, model, {x}).outputs, x));

  const std::jthread user([&](const std::stop_token& stop) {
    for (std::size_t i = 0; !stop.stop_requested(); ++i) {
      static_cast<void>(run(executor, model, {inputs[i % inputs.size()]}));
    }
  });
  for (int forks = 0; forks < 300; ++forks) {
    ChildProcess child([&](const Line& /*parent*/) {
      detail::require(run(executor, model, {inputs[0]}).status == StatusCode::rejected,
                      "the parent's executor took a request");
      Workspace workspace(model);
      for (const Tensor& x : inputs) {
        detail::require(workspace.run({x}).ok() && is_right(workspace.outputs(), x),
                        "a result is wrong");
      }
    });
    REQUIRE(child.join() == 0);
  }
}

}  // namespace
}  // namespace weft::test
