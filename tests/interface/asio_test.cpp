// The public names that need Boost.Asio, as a user spells them: its executors and tokens, and
// burst.
#include <boost/asio/post.hpp>
#include <boost/asio/use_future.hpp>
#include <weft/asio.hpp>
#include <weft/burst.hpp>
#include <weft/executor.hpp>
#include <weft/serve.hpp>

#include "support/catch.hpp"
#include "support/child_process.hpp"
#include "support/text_models.hpp"

using boost::asio::use_future;

TEST_CASE("the interface for Asio") {
  namespace execution = boost::asio::execution;
  weft::Executor<> executor({.workers = 1});
  const weft::AsioExecutor urgent(executor, weft::Priority::high);
  CHECK(urgent.priority() == weft::Priority::high);
  CHECK(urgent.require(weft::AsioExecutor::query(execution::blocking)) == urgent);
  std::promise<void> ran;
  urgent.execute([&] { ran.set_value(); });
  ran.get_future().get();

  CHECK(weft::async_submit(executor, [] {}, {}, use_future).get().ok());
  CHECK(weft::async_parallel_for(executor, 2, [](weft::Index) {}, {}, use_future).get().ok());
  const weft::Model model = weft::test::text_model("in x f32[] ; Neg x > y");
  const auto result =
      weft::async_run(executor, model, {weft::Tensor::scalar(1.0F)}, {}, use_future).get();
  CHECK(result.outputs[0].values<float>()[0] == -1);
  executor.shutdown();
}

TEST_CASE("the interface of burst") {
  namespace burst = weft::burst;
  using namespace std::chrono_literals;
  const weft::test::SocketFolder folder;
  weft::Executor<> executor({.workers = 1});
  const burst::Limits limits{
      .requests = 4, .pools = 2, .mapped_bytes = 1 << 20, .workspace_bytes = 1 << 20};
  const burst::NamedModel served{.name = "negate",
                                 .model = weft::test::text_model("in x f32[] ; Neg x > y")};
  burst::Server server(
      executor, folder.socket(), {served},
      burst::ServerOptions{
          .limits = limits, .max_clients = 1, .group = {}, .handle_signals = false, .log = {}});

  burst::Client client(
      folder.socket(),
      burst::ClientOptions{
          .poll_window = 0us, .setup_timeout = 60s, .grace = 1s, .avoid_busy_cores = true});
  CHECK((client.connected() && client.limits().pools == 2 && client.models().size() == 1));
  const burst::Model model = client.model("negate");
  CHECK((model.name() == "negate" && model.inputs().size() == model.outputs().size()));

  const burst::Pool pool(4096);
  client.share(pool);
  const weft::Tensor x = pool.tensor(weft::Tensor::scalar(1.0F));
  weft::Tensor y = pool.tensor(weft::DataType::f32, {});
  CHECK(y.data() == &pool.bytes()[burst::Pool::alignment]);

  const burst::RequestOptions options{.priority = weft::Priority::high,
                                      .timeout = 1h,
                                      .deadline = weft::TimePoint::max(),
                                      .stop = {},
                                      .tag = 3,
                                      .measure = true};
  const burst::Result result = burst::run(client, model, {x}, {y}, options);
  const burst::Outputs& outputs = result.outputs;
  CHECK((outputs.size() == 1 && outputs.fits("y") && outputs[0].values<float>()[0] == -1));
  CHECK((result.delivery == burst::Delivery::answered && result.received >= result.submitted));
  CHECK(burst::async_run(client, model, {x}, {y}, {}, use_future).get().ok());

  const burst::Request request =
      burst::submit(client, model, {x}, {y}, {}, burst::Callback([](const burst::Result&) {}));
  CHECK(request.wait().ok());
  request.cancel();
  CHECK((request && request.done() && request.wait_for(0s) && request.wait_until({})));
  CHECK(burst::to_string(burst::Delivery::never_sent) != to_string(burst::Delivery::may_have_run));
  server.shutdown();
  server.wait();
}
