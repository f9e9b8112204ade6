// A server and its clients, in one process that runs out of memory, threads or descriptors.
#include <filesystem>
#include <optional>

#include "serve/fixture.hpp"
#include "shortage/shortage.hpp"
#include "support/catch.hpp"
#include "weft/executor.hpp"
#include "weft/serve.hpp"

namespace weft::test {
namespace {

TEST_CASE("a server may be denied each resource as it starts and stops") {
  const Scarce what =
      GENERATE(Scarce::one_allocation, Scarce::memory, Scarce::one_thread, Scarce::descriptors);
  const auto models = toy_models();
  const SocketFolder folder;
  const std::string socket = folder.socket();
  // Boost 1.81's signal_set leaves a dangling pointer behind if it is denied memory.
  const burst::ServerOptions options{.handle_signals =
                                         what == Scarce::one_thread || what == Scarce::descriptors};
  const Index steps = at_each_step(what, [&](Shortage& shortage) {
    Executor<> executor({.workers = 1});
    shortage.refuses([&] { const burst::Server server(executor, socket, models, options); });
    CHECK_FALSE(std::filesystem::exists(socket));
    const burst::Server server(executor, socket, models);
    CHECK(Caller(socket, patient).gets_right_answer());
  });
  CHECK(steps > 0);
}

TEST_CASE("either side may be denied each resource during a connection, and the server goes on") {
  const Scarce what =
      GENERATE(Scarce::one_allocation, Scarce::memory, Scarce::one_thread, Scarce::descriptors);
  // A server with no descriptor cannot even accept a client in order to refuse it.
  const burst::ClientOptions options =
      what == Scarce::descriptors ? burst::ClientOptions{.setup_timeout = 200ms} : patient;
  const auto models = toy_models();
  const SocketFolder folder;
  const std::string socket = folder.socket();
  const Index steps = at_each_step(what, [&](Shortage& shortage) {
    Executor<> executor({.workers = 1});
    const burst::Server server(executor, socket, models, {.log = [](std::string_view) {}});
    std::optional<Caller> caller;
    std::atomic<int> callbacks{0};
    int submitted = 0;
    burst::Result result;
    const auto visit = [&] {
      try {
        caller.emplace(socket, options);
      } catch (const Error& error) {
        // The server refuses a pool with a `limit` error, whatever it lacks.
        if (error.kind() != ErrorKind::limit) throw;
        throw Error(ErrorKind::system, error.what());
      }
      const burst::Request request =
          burst::submit(caller->client, caller->model, {caller->x}, {caller->y}, {},
                        [&](const burst::Result&) { ++callbacks; });
      ++submitted;
      result = request.wait();
      if (result.ok()) caller.reset();
    };
    const bool refused = shortage.refuses(visit);
    CHECK((refused || result.ok() || shortage.has_struck()));
    caller.reset();
    CHECK(callbacks == submitted);
    CHECK(Caller(socket, patient).gets_right_answer());
  });
  CHECK(steps > 1);
}

TEST_CASE("a request that is denied memory fails alone, and its connection goes on") {
  const auto models = toy_models();
  const SocketFolder folder;
  const Index steps =
      at_each_step(GENERATE(Scarce::one_allocation, Scarce::memory), [&](Shortage& shortage) {
        Executor<> executor({.workers = 1});
        const burst::Server server(executor, folder.socket(), models);
        Caller caller(folder.socket(), patient);
        burst::Result result;
        shortage.refuses([&] { result = caller.run(); });
        CHECK((result.ok() || result.status == StatusCode::out_of_memory));
        CHECK(caller.gets_right_answer());
      });
  CHECK(steps > 10);
}

TEST_CASE("a client and a server stop without memory, with a request in flight") {
  const auto models = toy_models();
  const SocketFolder folder;
  const bool server_first = GENERATE(false, true);
  const Index steps = at_each_step(Scarce::memory, [&](Shortage& shortage) {
    Executor<> executor({.workers = 1});
    burst::Server server(executor, folder.socket(), models, {.log = [](std::string_view) {}});
    std::optional<burst::Client> client(std::in_place, folder.socket(), patient);
    std::atomic<int> callbacks{0};
    Held held(*client, {}, [&](const burst::Result&) { ++callbacks; });
    REQUIRE(held.is_running());
    CHECK_FALSE(shortage.refuses([&] {
      if (server_first) server.shutdown(Shutdown::cancel);
      client.reset();
      server.shutdown();
    }));
    CHECK((held.request.wait().status == StatusCode::cancelled && callbacks == 1));
  });
  CHECK(steps > 0);
}

}  // namespace
}  // namespace weft::test
