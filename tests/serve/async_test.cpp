// The client with Boost.Asio's completion tokens.
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>

#include "serve/fixture.hpp"
#include "support/catch.hpp"
#include "weft/burst.hpp"

namespace weft::test {
namespace {

namespace asio = boost::asio;

template <class Token>
auto submit_wave(Caller& caller, Token&& token) {
  return burst::async_run(caller.client, caller.model, {caller.x}, {caller.y}, {},
                          std::forward<Token>(token));
}

asio::awaitable<void> await_wave(Caller& caller, burst::Result& result) {
  result = co_await submit_wave(caller, asio::use_awaitable);
}

}  // namespace

TEST_CASE("a request completes a future, a deferred operation and a coroutine") {
  Served served;
  Caller& caller = served.caller;
  caller.x.values<float>()[0] = 3;
  burst::Result result;
  SECTION("future") { result = submit_wave(caller, asio::use_future).get(); }
  SECTION("deferred") {
    auto operation = submit_wave(caller, asio::deferred);
    REQUIRE(burst::run(caller.client, caller.model, {caller.z}, {}).ok());
    CHECK(caller.y.values<float>()[0] == 0);
    result = std::move(operation)(asio::use_future).get();
  }
  SECTION("coroutine") {
    asio::io_context context;
    asio::co_spawn(context, await_wave(caller, result), [](const std::exception_ptr&) {});
    context.run();
  }
  REQUIRE(result.ok());
  CHECK(result.outputs[0].values<float>()[0] == wave(3));
}

TEST_CASE("each launch of a deferred operation sends a request of its own") {
  Served served;
  Caller& caller = served.caller;
  // Launches that overlap must not write to the same buffer, so these have none.
  const auto unread =
      burst::async_run(caller.client, caller.model, {caller.x}, {}, {}, asio::deferred);
  auto first = unread(asio::use_future);
  auto second = unread(asio::use_future);
  CHECK((first.get().ok() && second.get().ok()));

  const auto operation = submit_wave(caller, asio::deferred);
  for (const float x : {3.0F, 5.0F}) {
    caller.x.values<float>()[0] = x;
    const burst::Result result = operation(asio::use_future).get();
    REQUIRE(result.ok());
    CHECK(result.outputs[0].values<float>()[0] == wave(x));
  }

  {
    const burst::Client closing = std::move(caller.client);
  }
  // A refusal would otherwise start the threads of Asio's system executor, and later tests fork.
  asio::io_context context;
  auto refused = operation(asio::bind_executor(context, asio::use_future));
  context.run();
  CHECK(refused.get().status == StatusCode::rejected);
}

TEST_CASE("a handler runs once on its own executor, however the request ends") {
  Served served;
  Caller& caller = served.caller;
  asio::io_context context;
  asio::cancellation_signal signal;
  std::vector<StatusCode> codes;
  const auto start = [&](const TensorView& gate) {
    const auto handler = [&](const burst::Result& result) {
      CHECK(context.get_executor().running_in_this_thread());
      codes.push_back(result.status.code());
    };
    burst::async_run(
        caller.client, caller.client.model("hold"), {gate}, {}, {},
        asio::bind_cancellation_slot(signal.slot(), asio::bind_executor(context, handler)));
  };
  StatusCode expected = StatusCode::cancelled;
  SECTION("cancelled") {
    start(caller.pool.tensor(DataType::f32, {1}));
    signal.emit(asio::cancellation_type::terminal);
  }
  SECTION("refused at once") {
    asio::post(context, [&] {
      start(Tensor(DataType::f32, {1}));
      CHECK(codes.empty());
    });
    expected = StatusCode::invalid;
  }
  SECTION("the server has died") {
    served.server.kill();
    start(caller.pool.tensor(DataType::f32, {1}));
    expected = StatusCode::rejected;
  }
  context.run();
  CHECK(codes == std::vector{expected});
}

}  // namespace weft::test
