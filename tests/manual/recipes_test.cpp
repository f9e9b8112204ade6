// The snippets of docs/recipes.md, and that of docs/scheduling.md about coroutines.
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>
#include <weft/asio.hpp>
#include <weft/executor.hpp>
#include <weft/runtime.hpp>

#include "support/catch.hpp"
#include "support/text_models.hpp"

TEST_CASE("the manual's control loop") {
  using namespace std::chrono_literals;
  weft::Executor<> executor;
  const weft::Model model = weft::test::text_model("in x f32[1,48] ; Neg x");
  std::vector<float> sensors(48);
  std::vector<float> actions;
  std::stop_source stop;
  const auto read = [](std::vector<float>& values) { values[0] += 1; };
  const auto steer = [&](const weft::TensorView& action) {
    actions.push_back(action.values<float>()[0]);
    if (actions.size() == 3) stop.request_stop();
  };

  weft::Workspace policy(model);
  const weft::Request loop = executor.submit(
      [&] {
        read(sensors);
        if (policy.run({weft::TensorView({1, 48}, sensors)}).ok()) steer(policy.outputs()[0]);
      },
      {.priority = weft::Priority::high, .timeout = 2ms, .period = 5ms, .stop = stop.get_token()});

  loop.wait();
  CHECK(actions == std::vector<float>{-1, -2, -3});
}

TEST_CASE("the manual awaits a model") {
  namespace asio = boost::asio;
  weft::Executor<> executor;
  const weft::Model model = weft::test::text_model("in x f32[] ; Neg x");
  const auto frame = weft::Tensor::scalar(2.0F);
  const auto session = [&]() -> asio::awaitable<float> {
    auto operation = weft::async_run(executor, model, {frame}, {.priority = weft::Priority::high},
                                     asio::use_awaitable);
    const weft::InferenceResult result = co_await std::move(operation);

    co_return result.outputs[0].values<float>()[0];
  };
  asio::io_context io;
  auto output = asio::co_spawn(io, session, asio::use_future);
  io.run();
  CHECK(output.get() == -2);
}
