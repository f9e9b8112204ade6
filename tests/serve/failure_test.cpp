// Servers and clients that start, stall, shut down and die.
#include <grp.h>

#include <fstream>
#include <thread>

#include "serve/fixture.hpp"
#include "support/catch.hpp"

namespace weft::test {

using burst::Delivery;

TEST_CASE("when the server dies every call returns, and says whether it may have run") {
  Served served({}, {.poll_window = GENERATE(Duration::zero(), Duration::max())});
  std::atomic<int> called{0};
  Held running(served.client);
  Held with_callback(served.client, {}, [&](const burst::Result&) { ++called; });
  REQUIRE(running.is_running());
  REQUIRE(served.caller.gets_right_answer({.priority = Priority::high}));
  std::thread waiter([&] { running.request.wait(); });
  served.server.stop();
  Caller& caller = served.caller;
  const burst::Request untaken = burst::submit(served.client, caller.model, {caller.x}, {});
  served.server.kill();
  waiter.join();

  for (const Held* held : {&running, &with_callback}) {
    const burst::Result result = held->request.wait();
    CHECK((result.status == StatusCode::failed && result.delivery == Delivery::may_have_run));
    CHECK(message_of(result) == "the server has gone; the request may have run");
  }
  for (const burst::Result& result : {untaken.wait(), caller.run()}) {
    CHECK((result.status == StatusCode::rejected && result.delivery == Delivery::never_sent));
  }
  CHECK(eventually([&] { return called == 1; }));
  CHECK_FALSE(served.client.connected());
}

TEST_CASE("a stalled server makes a call time out, and its late result is not the next one's") {
  Served served({.workers = 2}, {.grace = 1ms});
  Caller& caller = served.caller;
  Held stalled(served.client);
  REQUIRE(stalled.is_running());
  served.server.stop();
  const burst::Result late = caller.run({.timeout = 5ms});
  CHECK((late.status == StatusCode::timed_out && late.delivery == Delivery::may_have_run));
  stalled.request.cancel();
  CHECK(stalled.request.wait().status == StatusCode::cancelled);
  CHECK(served.client.connected());

  // It writes to the very buffer in which the abandoned request counts.
  const Tensor one = caller.pool.tensor(Tensor::of<float>({1}, {1}));
  const burst::Request next = burst::submit(served.client, caller.model, {one}, {stalled.ticks});
  served.server.signal(SIGCONT);
  const burst::Result result = next.wait();
  REQUIRE(result.ok());
  CHECK(caller.gets_right_answer());
  CHECK(result.outputs[0].shape() == Shape{1});
  CHECK(result.outputs[0].values<float>()[0] == wave(1));
}

TEST_CASE("a stalled server makes set-up time out") {
  Served served({}, {.setup_timeout = 1s});
  served.server.stop();
  CHECK_THROWS_WITH(burst::Client(served.folder.socket(), {.setup_timeout = 1ms}),
                    ContainsSubstring("does not answer"));
  const burst::Pool pool(64);
  CHECK_THROWS_WITH(served.client.share(pool), ContainsSubstring("does not answer"));
  served.server.signal(SIGCONT);
  served.client.share(pool);
  CHECK(burst::run(served.client, served.caller.model, {pool.tensor(DataType::f32, {1})}, {}).ok());
}

TEST_CASE("a server that is killed at any step leaves nothing behind, and restarts") {
  const SocketFolder folder;
  std::optional<ServerProcess> server(folder.socket());
  std::thread([] {}).join();  // a sanitizer starts a thread of its own with the first
  const Holdings before = Holdings::of(getpid());
  const auto kill_during = [&](const std::function<void()>& step) {
    server->stop();
    std::thread killer([&] {
      std::this_thread::sleep_for(10ms);
      server->signal(SIGKILL);
    });
    CHECK_THROWS_AS(step(), Error);
    killer.join();
  };
  const std::function<void()> steps[] = {
      [&] { kill_during([&] { burst::Client(folder.socket(), patient); }); },
      [&] {
        burst::Client client(folder.socket(), patient);
        kill_during([&] { client.share(burst::Pool(64)); });
      },
      [&] {
        Caller caller(folder.socket());
        kill_during([&] { detail::require(caller.run().ok(), "it failed"); });
      },
      [&] {
        Caller caller(folder.socket());
        Held held(caller.client);
        REQUIRE(held.is_running());
        server->kill();  // before the cancellation and the releases
        held.request.cancel();
      },
  };
  for (const auto& step : steps) {
    step();
    server->kill();
    CHECK_THROWS_WITH(burst::Client(folder.socket()), ContainsSubstring("cannot connect"));
    server.emplace(folder.socket());
    CHECK(Caller(folder.socket()).gets_right_answer());
    CHECK(eventually([&] { return Holdings::of(getpid()) == before; }));
  }
}

TEST_CASE("a client that is killed at any step has its work cancelled and its memory released") {
  Served served;
  const Holdings before = Holdings::of(served.server.id());
  for (int last_step = 0; last_step < 7; ++last_step) {
    ChildProcess victim([&](const Line& parent) {
      int step = 0;
      const auto reach_step = [&] {
        if (step++ < last_step) return;
        parent.say();
        parent.hear();
      };
      const detail::Descriptor ungreeted = detail::make_local_socket();
      detail::require(detail::LocalAddress(served.folder.socket()).connect(ungreeted), "connect");
      reach_step();
      burst::Client client(served.folder.socket());
      reach_step();
      Caller caller(served.folder.socket());
      reach_step();
      burst::submit(caller.client, caller.model, {caller.x}, {caller.y});
      reach_step();
      Held running(client);
      const Held queued(client);
      detail::require(running.is_running(), "it does not run");
      reach_step();
      running.request.cancel();
      reach_step();
      for (parent.say();;) {
        Caller passing(served.folder.socket());
        const Held doomed(passing.client);
      }
    });
    REQUIRE(victim.hear());
    if (last_step == 6) std::this_thread::sleep_for(20ms);
    victim.kill();
    // It would wait behind any request that had been left running.
    CHECK(served.caller.gets_right_answer({.timeout = 30s}));
    CHECK(eventually([&] { return Holdings::of(served.server.id()) == before; }));
  }
}

TEST_CASE("pools and models outlast a connection") {
  Served served;
  served.server.kill();
  const ServerProcess successor(served.folder.socket());
  served.client = burst::Client(served.folder.socket());
  CHECK(served.caller.run().status == StatusCode::invalid);
  served.client.share(served.caller.pool);
  CHECK(served.caller.gets_right_answer());
}

TEST_CASE("destroying a client cancels its requests and runs their callbacks") {
  Served served;
  std::optional<burst::Client> client(std::in_place, served.folder.socket(), patient);
  StatusCode told = StatusCode::ok;
  Held held(*client, {}, [&](const burst::Result& result) { told = result.status.code(); });
  REQUIRE(held.is_running());
  client.reset();
  CHECK(told == StatusCode::cancelled);
  CHECK(held.request.wait().status == StatusCode::cancelled);
}

TEST_CASE("SIGTERM drains the server, and a second one cancels") {
  Served served;
  Held held(served.client, {.priority = Priority::low});
  REQUIRE(held.is_running());
  served.server.signal(SIGTERM);
  REQUIRE(eventually([&] { return !served.caller.run().ok(); }));
  const burst::Result refused = served.caller.run();
  CHECK(message_of(refused) == "the server is shutting down");
  CHECK(refused.delivery == Delivery::never_sent);
  CHECK_FALSE(std::filesystem::exists(served.folder.socket()));

  const bool is_impatient = GENERATE(false, true);
  is_impatient ? served.server.signal(SIGTERM) : held.release();
  CHECK(held.request.wait().status == (is_impatient ? StatusCode::cancelled : StatusCode::ok));
  CHECK(served.server.join() == 0);
  CHECK_FALSE(served.client.connected());
}

TEST_CASE("a server takes no name that is in use, and names a wrong option") {
  Served served;
  const auto models = toy_models();
  const std::string notes = served.folder.path() + "/notes";
  const std::string free = served.folder.path() + "/free";
  std::ofstream(notes) << "keep";
  CHECK_THROWS_WITH(serve_here(served.folder.socket(), models),
                    ContainsSubstring("another server"));
  CHECK_THROWS_WITH(serve_here(notes, models), ContainsSubstring("no socket"));
  CHECK_THROWS_WITH(serve_here(free + "/x", models), ContainsSubstring("No such file"));
  CHECK_THROWS_WITH(serve_here(free + std::string(108, 'x'), models), ContainsSubstring("107"));
  CHECK_THROWS_WITH(serve_here(free, {models[0], models[0]}), ContainsSubstring("two models"));
  CHECK_THROWS_WITH(serve_here(free, models, {.options = {.limits = {.requests = 0}}}),
                    ContainsSubstring("limit on requests"));
  CHECK_THROWS_WITH(serve_here(free, models, {.options = {.group = "no such group"}}),
                    ContainsSubstring("there is no group"));
  CHECK(std::filesystem::file_size(notes) == 4);
  CHECK(Caller(served.folder.socket()).gets_right_answer());

  std::vector<std::string> log;
  const auto keep = [&](std::string_view line) { log.emplace_back(line); };
  serve_here(free, models, {.options = {.log = keep}},
             [&] { CHECK(Caller(free).gets_right_answer()); });
  const std::string self = "process " + std::to_string(getpid());
  CHECK(log == std::vector{self + " connected", self + " left"});
  CHECK_FALSE(std::filesystem::exists(free));
}

TEST_CASE("another user is admitted only as a member of the server's group") {
  namespace fs = std::filesystem;
  constexpr gid_t team = 54321;
  constexpr uid_t stranger = 54322;
  const bool has_group = GENERATE(false, true);
  const gid_t group = geteuid() == 0 ? team : getegid();
  const Served served({.options = {.group = has_group ? std::to_string(group) : ""}});
  CHECK(fs::status(served.folder.socket()).permissions() == fs::perms(has_group ? 0660 : 0600));
  if (geteuid() != 0) {
    WARN("Only root can become another user, so only the socket's mode was checked.");
    return;
  }

  const auto is_admitted = [&](gid_t primary, gid_t other, std::string_view refusal) {
    ChildProcess visitor([&](const Line& parent) {
      detail::require(setgroups(1, &other) == 0 && setgid(primary) == 0 && setuid(stranger) == 0,
                      "cannot change user");
      try {
        parent.say(Caller(served.folder.socket()).gets_right_answer() ? 1 : -1);
      } catch (const Error& error) {
        parent.say(std::string_view(error.what()).ends_with(refusal) ? 0 : -1);
      }
    });
    return visitor.hear();
  };
  fs::permissions(served.folder.path(), fs::perms(0711));
  // The file's mode is the first guard, and the peer's credentials are the second.
  for (const std::string_view refusal : {"Permission denied", "user 54322 is not admitted"}) {
    CHECK(is_admitted(stranger, stranger, refusal) == 0);
    CHECK(is_admitted(team, stranger, refusal) == (has_group ? 1 : 0));
    CHECK(is_admitted(stranger, team, refusal) == (has_group ? 1 : 0));
    fs::permissions(served.folder.socket(), fs::perms(0666));
  }
}

}  // namespace weft::test
