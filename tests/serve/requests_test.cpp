// Requests, pools and limits, as a well-behaved client meets them.
#include <numeric>
#include <stop_token>
#include <thread>

#include "serve/fixture.hpp"
#include "support/catch.hpp"
#include "weft/runtime/workspace.hpp"

namespace weft::test {

using burst::Delivery;

TEST_CASE("a client lists the models with their inputs and outputs") {
  const Served served;
  const std::vector<burst::Model> models = served.client.models();
  REQUIRE(models.size() == 3);
  CHECK(models[1].name() == "hold");
  const ValueInfo& x = models[0].inputs()[0];
  CHECK((x.name == "x" && x.type == DataType::f32 && x.shape == Shape{open_size}));
  CHECK(models[0].outputs()[1].name == "z");
  CHECK_THROWS_WITH(served.client.model("typo"),
                    R"(there is no model "typo"; the server has "wave", "hold", "prefix")");
}

TEST_CASE("outputs are bit-identical to those of an in-process run") {
  Served served({.workers = 2, .poll_window = GENERATE(0us, 50us)},
                {.poll_window = GENERATE(0us, 50us)});
  Workspace local(toy_models()[0].model);
  const burst::Pool& pool = served.caller.pool;
  for (const Index length : {0, 1, 50'000}) {
    Tensor x = pool.tensor(DataType::f32, {length});
    std::iota(x.values<float>().begin(), x.values<float>().end(), -0.3F);
    Tensor y = pool.tensor(DataType::f32, {length + 5});
    Tensor z = pool.tensor(DataType::f32, {length});
    const burst::Result result = burst::run(served.client, served.caller.model, {{"x", x}},
                                            {{"z", z.bytes()}, {"y", y}}, {.tag = 7});
    REQUIRE(message_of(result) == "ok");
    CHECK((result.delivery == Delivery::answered && result.tag == 7));
    REQUIRE(local.run({x}).ok());
    const Outputs& expected = local.outputs();
    CHECK(std::ranges::equal(result.outputs[0].bytes(), expected[0].bytes()));
    CHECK(std::ranges::equal(result.outputs["z"].bytes(), expected[1].bytes()));
    CHECK(result.outputs[0].data() == y.data());
    const auto bytes_of = [](const auto& output) { return output.bytes(); };
    CHECK(std::ranges::equal(result.outputs, expected, std::ranges::equal, bytes_of, bytes_of));
  }
}

TEST_CASE("a result has each output's shape, and says whose buffer was too small") {
  Served served;
  auto& [client, model, pool, x, y, z, next] = served.caller;
  Tensor small = pool.tensor(DataType::f32, {3});
  burst::Result result = burst::run(client, model, {x}, {y, small});
  CHECK(result.status == StatusCode::output_too_small);
  CHECK((result.outputs.fits(0) && !result.outputs.fits("z")));
  CHECK((result.outputs[1].shape() == Shape{4} && result.outputs[1].data() == nullptr));

  result = burst::run(client, model, {x}, {{"z", z}});
  CHECK((result.ok() && result.outputs.fits(0)));
  CHECK((result.outputs[0].shape() == Shape{4} && result.outputs[0].data() == nullptr));

  const Tensor ragged = pool.tensor(Tensor::of<float>({4}, {5, 6, 0, 7}));
  result = burst::run(client, client.model("prefix"), {ragged}, {small});
  CHECK(std::ranges::equal(result.outputs[0].values<float>(), std::array{5.0F, 6.0F}));
}

TEST_CASE("a result has times only if it was measured") {
  Served served;
  CHECK(served.caller.run().ended == TimePoint{});
  const TimePoint before = Clock::now();
  const burst::Result result = served.caller.run({.measure = true});
  CHECK(std::ranges::is_sorted(std::array{before, result.submitted, result.received, result.started,
                                          result.ended, Clock::now()}));
}

TEST_CASE("wrong arguments fail one request and name the cause") {
  Served served;
  Caller& caller = served.caller;
  const auto cause = [&](const Inputs& inputs, const OutputBuffers& buffers) {
    const burst::Result result = burst::run(caller.client, caller.model, inputs, buffers);
    CHECK((result.status == StatusCode::invalid && result.outputs.size() == 0));
    return message_of(result);
  };
  Tensor ints = caller.pool.tensor(DataType::s32, {4});
  const TensorView overhanging(DataType::f32, {1 << 20}, caller.x.data());
  CHECK_THAT(cause({Tensor(DataType::f32, {4})}, {}), ContainsSubstring("is not in a pool"));
  CHECK_THAT(cause({overhanging}, {}), ContainsSubstring("is not in a pool"));
  CHECK_THAT(cause({}, {}), ContainsSubstring(R"(input "x" is missing)"));
  CHECK_THAT(cause({{"w", caller.x}}, {}), ContainsSubstring(R"(no input "w")"));
  CHECK_THAT(cause({caller.x, {"x", caller.x}}, {}), ContainsSubstring("given twice"));
  CHECK_THAT(cause({ints}, {}), ContainsSubstring("must be float32"));
  CHECK_THAT(cause({caller.x}, {ints}), ContainsSubstring("its buffer is int32"));
  CHECK_THAT(cause({caller.x}, {caller.x}), ContainsSubstring("overlaps"));
  CHECK(caller.gets_right_answer());
}

TEST_CASE("an urgent request overtakes a slow one, on its connection or another") {
  Served served;
  Held slow(served.client, {.priority = Priority::low});
  REQUIRE(slow.is_running());
  ChildProcess other([&](const Line&) {
    Caller caller(served.folder.socket());
    detail::require(caller.gets_right_answer({.priority = Priority::high}), "a wrong answer");
  });
  CHECK(other.join() == 0);
  std::thread waiter([&] { slow.request.wait(); });
  CHECK(served.caller.gets_right_answer({.priority = Priority::high}));
  CHECK_FALSE(slow.request.done());
  slow.release();
  waiter.join();
  CHECK(slow.request.wait().ok());
}

TEST_CASE("the server ends a request that is cancelled or late") {
  Served served;
  const auto ends_as = [](Held& held, StatusCode code) {
    const burst::Result result = held.request.wait();
    return result.status == code && result.delivery == Delivery::answered;
  };
  const std::stop_source source;
  Held running(served.client);
  Held queued(served.client, {.stop = source.get_token()});
  REQUIRE(running.is_running());
  source.request_stop();
  CHECK(ends_as(queued, StatusCode::cancelled));
  CHECK_FALSE(running.request.wait_for(1ms));
  running.request.cancel();
  CHECK(ends_as(running, StatusCode::cancelled));
  Held late(served.client, {.timeout = 5ms});
  CHECK(ends_as(late, StatusCode::timed_out));
  CHECK(served.caller.run({.deadline = TimePoint::min()}).status == StatusCode::timed_out);
  const burst::Result unsent = served.caller.run({.stop = source.get_token()});
  CHECK((unsent.status == StatusCode::cancelled && unsent.delivery == Delivery::never_sent));
  CHECK(served.caller.gets_right_answer());
}

TEST_CASE("a freed pool goes on both sides once its requests end, and its slot is reused") {
  Served served({.options = {.limits = {.pools = 2}}});
  const auto pools_mapped = [&](Index count) {
    return eventually([&] { return Holdings::of(served.server.id()).pools == count; }) &&
           Holdings::of(getpid()).pools == count;
  };
  for (int round = 0; round < 3; ++round) {
    burst::Request request = [&] {
      Held held(served.client, {.priority = Priority::low});
      REQUIRE(held.is_running());
      return held.request;
    }();
    CHECK(pools_mapped(2));
    CHECK_THROWS_WITH(served.client.share(burst::Pool(64)), ContainsSubstring("2 pools at once"));
    CHECK(served.caller.gets_right_answer());
    request.cancel();
    std::exchange(request, {}).wait();
    CHECK(pools_mapped(1));

    const burst::Pool successor(64);
    served.client.share(successor);
    served.client.share(successor);
    const Tensor x = successor.tensor(Tensor::of<float>({1}, {static_cast<float>(round)}));
    REQUIRE(burst::run(served.client, served.caller.model, {x}, {served.caller.y}).ok());
    CHECK(served.caller.y.values<float>()[0] == wave(static_cast<float>(round)));
  }
}

TEST_CASE("a pool hands out aligned tensors until it is full") {
  const burst::Pool pool(100);
  CHECK(pool.tensor(DataType::u8, {1}).data() == pool.bytes().data());
  CHECK_THROWS_WITH(pool.tensor(DataType::u8, {37}),
                    ContainsSubstring("only 36 of the pool's 100"));
  CHECK(pool.tensor(DataType::u8, {36}).data() == pool.bytes().data() + 64);
  CHECK_THROWS_WITH(burst::Pool(0), ContainsSubstring("cannot have 0 bytes"));
}

TEST_CASE("each limit refuses with its cause and leaves the connection usable") {
  Served served(
      {.options = {
           .limits = {.requests = 2, .mapped_bytes = (1 << 20) + 8192, .workspace_bytes = 100'000},
           .max_clients = 1}});
  Caller& caller = served.caller;
  SECTION("requests") {
    Held first(served.client);
    Held second(served.client);
    const burst::Result third = caller.run();
    CHECK((third.status == StatusCode::rejected && third.delivery == Delivery::never_sent));
    CHECK_THAT(message_of(third), ContainsSubstring("full") && ContainsSubstring("2 requests"));
    for (Held* held : {&first, &second}) held->request.cancel();
    for (Held* held : {&first, &second}) held->request.wait();
  }
  SECTION("mapped bytes") {
    CHECK_THROWS_WITH(served.client.share(burst::Pool(8193)), ContainsSubstring("only 8192"));
    for (int i = 0; i < 3; ++i) served.client.share(burst::Pool(8192));
  }
  SECTION("workspace") {
    const auto run_on = [&](Index length) {
      const TensorView x(DataType::f32, {length}, caller.x.data());
      return burst::run(served.client, caller.model, {x}, {});
    };
    const burst::Result large = run_on(20'000);
    CHECK(large.status == StatusCode::out_of_memory);
    CHECK_THAT(message_of(large), ContainsSubstring("may have 100000 in all"));
    for (const Index length : {8'000, 12'000, 12'000}) CHECK(run_on(length).ok());
  }
  SECTION("clients") {
    CHECK_THROWS_WITH(burst::Client(served.folder.socket()), ContainsSubstring("its limit"));
  }
  CHECK(caller.gets_right_answer());
}

TEST_CASE("what earlier requests have left behind does not count against a client's limit") {
  Served served({.options = {.limits = {.workspace_bytes = 100'000}}});
  // Each takes nearly all of the limit: "wave" in its first plan, and "prefix" in its second.
  const auto run_model = [&](const std::string& name) {
    Tensor x = served.caller.pool.tensor(DataType::f32, {name == "wave" ? 12'000 : 24'000});
    std::ranges::fill(x.values<float>(), 1.0F);
    return message_of(burst::run(served.client, served.client.model(name), {x}, {}));
  };
  if (GENERATE(false, true)) CHECK(run_model("prefix") == "ok");
  for (const char* name : {"wave", "prefix", "prefix", "wave"}) CHECK(run_model(name) == "ok");
}

TEST_CASE("a request allocates on neither side") {
  if (allocations_so_far() == 0) {
    WARN("Allocations are not counted in this build.");
    return;
  }
  Served served;
  const auto run_many = [&] {
    int wrong = 0;
    for (int i = 0; i < 500; ++i) {
      wrong += served.caller.gets_right_answer({.timeout = 10min, .measure = true}) ? 0 : 1;
    }
    return wrong;
  };
  REQUIRE(run_many() == 0);
  const Index in_server = served.server.allocations();
  const Index in_client = allocations_so_far();
  const int wrong = run_many();
  const Index added = allocations_so_far() - in_client;
  CHECK((wrong == 0 && in_server > 0));
  CHECK(added == 0);
  CHECK(served.server.allocations() == in_server);
}

TEST_CASE("a forked child cannot disturb its parent's connection") {
  Served served;
  ChildProcess child([&](const Line&) {
    detail::require(served.caller.run().status == StatusCode::rejected, "it was not rejected");
    std::destroy_at(&served.caller);
    detail::require(Caller(served.folder.socket()).gets_right_answer(), "a wrong answer");
  });
  CHECK(child.join() == 0);
  CHECK(served.caller.gets_right_answer());
}

}  // namespace weft::test
