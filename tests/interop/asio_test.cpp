// Models as Boost.Asio operations.
#include "weft/asio.hpp"

#include <array>
#include <string>
#include <thread>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>

#include "runtime/toy_operators.hpp"
#include "sched/fixtures.hpp"
#include "support/catch.hpp"
#include "weft/executor.hpp"

namespace weft::test {
namespace {

namespace asio = boost::asio;

TEST_CASE("async_run completes with the outputs, or with the cause") {
  Executor<> executor({.workers = 2});
  const Tensor input = floats({4});
  auto later =
      async_run(executor, doubler(), {input}, {.priority = Priority::high}, asio::deferred);
  const InferenceResult result = std::move(later)(asio::use_future).get();
  CHECK((result.ok() && result.outputs[0].values<float>()[0] == 8));

  const Model model = doubler();
  std::vector<float> buffer(1);
  CHECK(async_run(executor, model, {input}, {buffer}, {}, asio::use_future).get().ok());
  CHECK(buffer[0] == 8);
  CHECK(async_run(executor, model, {}, {}, asio::use_future).get().status == StatusCode::invalid);
}

TEST_CASE("each launch of a deferred run has its own outputs, and outlives the call's arguments") {
  Executor<> executor({.workers = 2});
  const auto operation = [&] {
    std::string name = "x";
    auto made = async_run(executor, doubler(), {{name, floats({4})}}, {}, asio::deferred);
    name[0] = '?';
    return made;
  }();
  BlockedWorkers held_workers(executor);
  auto first = operation(asio::use_future);
  auto second = operation(asio::use_future);
  held_workers.lift();
  const std::array results{first.get(), second.get(), operation(asio::use_future).get()};
  for (const InferenceResult& result : results) {
    REQUIRE(result.ok());
    CHECK(result.outputs[0].values<float>()[0] == 8);
  }
  CHECK(results[0].outputs[0].data() != results[1].outputs[0].data());
}

/// Each step adds its input to a sum.
Stream make_summing_stream(ExecutorBase& executor) {
  const Graph graph{.inputs = {{"x", DataType::f32, Shape{1}}, {"sum", DataType::f32, Shape{1}}},
                    .outputs = {{"y"}},
                    .nodes = {{"Plus", {"x", "sum"}, {"y"}}}};
  return {executor, make_model(graph, toy_operators()), {.feedback = {{"y", "sum"}}}};
}

float sum_in(const InferenceResult& result) {
  return result.ok() ? result.outputs[0].values<float>()[0] : -1;
}

TEST_CASE("each launch of a stream's deferred step is a step of its own, in order") {
  Executor<> executor({.workers = GENERATE(1U, 2U)});
  Stream stream = make_summing_stream(executor);
  const auto step = async_run(stream, {floats({3})}, {}, asio::deferred);
  CHECK(sum_in(stream.run({floats({1})})) == 1);
  BlockedWorkers held_workers(executor);
  auto first = step(asio::use_future);
  auto second = step(asio::use_future);
  held_workers.lift();
  CHECK(sum_in(first.get()) == 4);
  CHECK(sum_in(second.get()) == 7);
}

TEST_CASE("a stream's step that times out or is cancelled by its slot leaves the state alone") {
  Executor<> executor({.workers = 2});
  Stream stream = make_summing_stream(executor);
  constexpr std::chrono::milliseconds timeout{1};
  BlockedWorkers held_workers(executor);
  stream.submit({floats({1})});
  asio::cancellation_signal signal;
  auto cancelled = async_run(stream, {floats({10})}, {},
                             asio::bind_cancellation_slot(signal.slot(), asio::use_future));
  auto late = async_run(stream, {floats({100})}, {.timeout = timeout}, asio::use_future);
  auto last = async_run(stream, {floats({2})}, {}, asio::use_future);
  signal.emit(asio::cancellation_type::terminal);
  std::this_thread::sleep_for(timeout);
  held_workers.lift();
  CHECK(cancelled.get().status == StatusCode::cancelled);
  CHECK(late.get().status == StatusCode::timed_out);
  CHECK(sum_in(last.get()) == 3);
}

asio::awaitable<float> count_to_ten(Stream& stream) {
  const std::array inputs{floats({1})};
  float sum = 0;
  for (int i = 0; i < 10; ++i)
    sum = sum_in(co_await async_run(stream, inputs, {}, asio::use_awaitable));
  co_return sum;
}

TEST_CASE("a coroutine on the only worker awaits a stream's steps") {
  Executor<> executor({.workers = 1});
  Stream stream = make_summing_stream(executor);
  CHECK(asio::co_spawn(AsioExecutor(executor), count_to_ten(stream), asio::use_future).get() == 10);
}

}  // namespace
}  // namespace weft::test
