// Peers that break the protocol. Each loses its own connection and disturbs no other.
#include <random>
#include <thread>

#include "serve/fixture.hpp"
#include "support/catch.hpp"
#include "weft/platform/detail/socket_file.hpp"

namespace weft::test {
namespace {

using namespace detail::ipc;
using detail::Descriptor;
using detail::SocketEvent;
using Kind = ControlMessage::Kind;

ControlMessage await_control(const Descriptor& socket) {
  detail::await_event(socket.get(), SocketEvent::message, detail::never);
  return receive_control(socket.get()).value();
}

/// Speaks the protocol by hand. It starts with a pool of 4096 bytes and a right request for it.
struct RawClient {
  explicit RawClient(const std::string& path) : channel_memory(greet(path)) {
    detail::require(share({0, 1}, pool).empty(), "the pool was refused");
  }

  Descriptor greet(const std::string& path) const {
    detail::require(detail::LocalAddress(path).connect(socket), "cannot connect");
    await_control(socket);
    return await_control(socket).attachment;
  }

  /// The refusal, if any.
  std::string share(PoolName name, const Descriptor& memory) const {
    send_control(socket.get(), Kind::share, name, memory);
    return await_control(socket).text;
  }

  bool send() {
    WireWriter out;
    encode_request(request, out);
    return channel.send(out.bytes()).ok();
  }

  [[nodiscard]] bool is_dropped() const {
    return detail::await_event(socket.get(), SocketEvent::hang_up);
  }

  Descriptor socket = detail::make_local_socket();
  Descriptor channel_memory;
  Channel channel{channel_memory, End::client};
  Descriptor pool = detail::make_sealed_memory("weft-pool", 4096);
  RequestPacket request{.inputs = {{TensorRecord::Form::typed, DataType::f32, {0, 1}, 0, 16, {4}}},
                        .outputs = {{}, {}}};
};

/// Greets one client with `greeting`, in a thread, and keeps its socket open.
struct FakeServer {
  explicit FakeServer(const std::function<void(FakeServer&)>& greeting)
      : thread([this, greeting] {
          detail::await_event(listener.get(), SocketEvent::message, detail::never);
          socket = detail::accept_local(listener.get());
          greeting(*this);
        }) {}

  SocketFolder folder;
  Descriptor listener = detail::make_local_socket();
  detail::SocketFile file{listener, folder.socket(), {}};
  Descriptor socket;
  std::jthread thread;
};

WireWriter next_version() {
  WireWriter message;
  message.put(protocol_magic, protocol_version + 1);
  return message;
}

}  // namespace

TEST_CASE("a malformed packet or message ends that connection and no other") {
  struct Fault {
    const char* cause;
    void (*commit)(RawClient&);
  };
  const Fault faults[] = {
      {"no model 3", [](RawClient& raw) { raw.request.model = 3; }},
      {"does not have 1 inputs and 1", [](RawClient& raw) { raw.request.outputs.pop_back(); }},
      {"slot 9999 holds no", [](RawClient& raw) { raw.request.inputs[0].pool.slot = 9999; }},
      {"outside a pool", [](RawClient& raw) { raw.request.inputs[0].offset = 4084; }},
      {"outside a pool", [](RawClient& raw) { raw.request.inputs[0].offset = INT64_MAX; }},
      {"16 bytes are not", [](RawClient& raw) { raw.request.inputs[0].shape = {1 << 30}; }},
      {"cut short", [](RawClient& raw) { CHECK(raw.channel.send({}).ok()); }},
      {"no pool of generation 1",
       [](RawClient& raw) {
         send_control(raw.socket.get(), Kind::release, {0, 1});
         CHECK(raw.share({0, 2}, raw.pool).empty());
       }},
      {"version mismatch",
       [](RawClient& raw) { detail::send_message(raw.socket.get(), next_version().bytes()); }},
      {"the server's to send",
       [](RawClient& raw) { send_control(raw.socket.get(), Kind::channel, {}, raw.pool); }},
  };
  Served served;
  const Holdings before = Holdings::of(served.server.id());
  for (const auto& [cause, commit] : faults) {
    RawClient raw(served.folder.socket());
    commit(raw);
    raw.send();
    CHECK_THAT(await_control(raw.socket).text, ContainsSubstring(cause));
    CHECK(eventually([&] { return raw.is_dropped(); }));
    CHECK(served.caller.gets_right_answer());
  }
  CHECK(eventually([&] { return Holdings::of(served.server.id()) == before; }));
}

TEST_CASE("the server maps no memory that could fault, and enforces the limits itself") {
  const Served served({.options = {.limits = {.requests = 1, .pools = 2}}});
  RawClient raw(served.folder.socket());
  CHECK_THAT(raw.share({1, 1}, Descriptor(memfd_create("loose", 0))), ContainsSubstring("sealed"));
  CHECK_THAT(raw.share({1, 1}, {}), ContainsSubstring("did not arrive"));
  CHECK_THAT(raw.share({0, 2}, raw.pool), ContainsSubstring("not one of the free"));
  CHECK_THAT(raw.share({2, 1}, raw.pool), ContainsSubstring("not one of the free"));

  raw.request.model = 1;  // "hold"
  raw.request.inputs[0].length = 4;
  raw.request.inputs[0].shape = {1};
  raw.request.outputs = {{}};
  REQUIRE((raw.send() && raw.send()));
  REQUIRE(eventually([&] { return raw.channel.has_packet(); }));
  ResultPacket result;
  decode_result(raw.channel.receive().value(), result);
  CHECK(result.message == "the client has too many requests in flight");

  // The request that still runs keeps the memory that the client has released.
  send_control(raw.socket.get(), Kind::release, {0, 1});
  CHECK(raw.share({0, 2}, raw.pool).empty());
  CHECK(Holdings::of(served.server.id()).pools == 3);
}

TEST_CASE("a client gets right answers beside one that scribbles or one that never reads") {
  const auto scribble = [](const std::string& path) {
    std::mt19937 random(1);
    for (std::size_t round = 0; round < 40; ++round) {
      RawClient raw(path);
      const detail::SharedMapping channel(raw.channel_memory);
      const detail::SharedMapping pool(raw.pool);
      const auto noise = [&] { return static_cast<std::byte>(random()); };
      // From single bytes in packets on their way, up to everything at once.
      for (std::size_t sent = 0; sent < 20; ++sent) {
        std::ranges::generate(pool.bytes(), noise);
        raw.send();
        const std::size_t slot = 192 + sent * raw.channel.geometry().slot_bytes;
        if (round % 2 == 0) channel.bytes()[slot + random() % 72] = noise();
      }
      while (!raw.is_dropped()) {
        std::ranges::generate(channel.bytes(), noise);
        raw.channel.notify();
      }
    }
  };
  const auto never_read = [](const std::string& path) {
    for (int round = 0; round < 40; ++round) {
      RawClient raw(path);
      while (!raw.is_dropped()) raw.send();
      const std::string cause = await_control(raw.socket).text;
      detail::require(cause.ends_with("does not read its results"), cause);
    }
  };
  const bool scribbles = GENERATE(true, false);
  Served served({.options = {.limits = {.requests = 8}}, .workers = 2}, {.poll_window = {}});
  const Holdings before = Holdings::of(served.server.id());
  ChildProcess offender([&](const Line& parent) {
    parent.hear();
    scribbles ? scribble(served.folder.socket()) : never_read(served.folder.socket());
  });
  int answers = 0;
  int wrong = 0;
  std::jthread honest([&](const std::stop_token& stop) {
    do {
      wrong += served.caller.gets_right_answer() ? 0 : 1;
      if (++answers == 1) offender.say();
    } while (!stop.stop_requested());
  });
  CHECK(offender.join() == 0);
  honest = {};
  CHECK((answers > 1 && wrong == 0));
  CHECK(eventually([&] { return Holdings::of(served.server.id()) == before; }));
}

TEST_CASE("a client refuses a server of another version") {
  const FakeServer server(
      [](FakeServer& self) { detail::send_message(self.socket.get(), next_version().bytes()); });
  CHECK_THROWS_WITH(burst::Client(server.folder.socket(), patient),
                    ContainsSubstring("version mismatch: burst protocol 2 was offered where 1"));
}

TEST_CASE("a closing client's requests are cancelled, whichever thread sees the server hang up") {
  for (int round = 0; round < 100; ++round) {
    const FakeServer server([](FakeServer& self) {
      WireWriter out;
      encode_catalog({.models = {{"model"}}}, out);
      send_control(self.socket.get(), Kind::catalog, {},
                   detail::make_sealed_copy("test", out.bytes()));
      send_control(self.socket.get(), Kind::channel, {},
                   Channel::create(Geometry::fitting(4, 1000)));
      detail::await_event(self.socket.get(), SocketEvent::hang_up, detail::never);
      self.socket = {};
    });
    std::optional<burst::Client> client(std::in_place, server.folder.socket(), patient);
    const burst::Request request = burst::submit(*client, client->model("model"), {}, {});
    const std::jthread watcher([&] {
      while (!request.done()) std::this_thread::yield();
    });
    client.reset();
    REQUIRE(request.wait().status == StatusCode::cancelled);
  }
}

TEST_CASE("a client believes no result that does not go with its request") {
  const auto [id_error, outputs, cause] = GENERATE(table<unsigned, std::size_t, std::string>(
      {{1U << 16, 1, "no request has the id"}, {0, 2, "2 outputs"}, {0, 1, "in its buffer"}}));
  const Descriptor memory = Channel::create(Geometry::fitting(4, 1000));
  const FakeServer server([&](FakeServer& self) {
    WireWriter out;
    encode_catalog({.models = {{"model", {}, {{"y"}}}}}, out);
    send_control(self.socket.get(), Kind::catalog, {},
                 detail::make_sealed_copy("test", out.bytes()));
    send_control(self.socket.get(), Kind::channel, {}, memory);
    send_control(self.socket.get(), Kind::shared, await_control(self.socket).pool);
  });
  burst::Client client(server.folder.socket(), patient);
  const burst::Pool pool(64);
  client.share(pool);
  const burst::Request request = burst::submit(client, client.model("model"), {}, {pool.bytes()});

  Channel channel(memory, End::server);
  RequestPacket asked;
  decode_request(channel.receive().value(), asked);
  WireWriter out;
  encode_result({.id = asked.id + id_error, .outputs = {outputs, OutputRecord{.shape = {17}}}},
                out);
  REQUIRE(channel.send(out.bytes()).ok());
  CHECK_THAT(message_of(request.wait()), ContainsSubstring(cause));
  CHECK(request.wait().delivery == burst::Delivery::may_have_run);
  CHECK_FALSE(client.connected());
}

}  // namespace weft::test
