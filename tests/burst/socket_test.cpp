// The control socket and its file, against unix(7).
#include <sys/resource.h>

#include <array>
#include <filesystem>
#include <thread>

#include "support/catch.hpp"
#include "support/child_process.hpp"
#include "weft/burst/detail/control_socket.hpp"
#include "weft/platform/detail/socket_file.hpp"

namespace weft::test {
namespace {

using namespace detail::ipc;
using detail::Descriptor;
using Kind = ControlMessage::Kind;

struct ListeningSocket {
  SocketFolder folder;
  Descriptor listener = detail::make_local_socket();
  detail::SocketFile file{listener, folder.socket(), {}};
};

struct SocketPair : ListeningSocket {
  SocketPair() {
    REQUIRE(detail::LocalAddress(folder.socket()).connect(near));
    far = detail::accept_local(listener.get());
  }

  Descriptor near = detail::make_local_socket();
  Descriptor far;
  Descriptor memory = detail::make_sealed_memory("weft-pool", 64);
};

int lowest_free_descriptor() { return Descriptor(open("/", O_PATH | O_CLOEXEC)).get(); }

TEST_CASE("no descriptor survives an exec, and a peer that has gone raises no SIGPIPE") {
  SocketPair pair;
  REQUIRE(send_control(pair.near.get(), Kind::share, {}, pair.memory));
  const Descriptor received = receive_control(pair.far.get())->take_attachment();
  for (const int number : {pair.near.get(), pair.far.get(), pair.memory.get(), received.get()}) {
    CHECK(fcntl(number, F_GETFD) == FD_CLOEXEC);
  }
  pair.far = {};
  CHECK_FALSE(send_control(pair.near.get(), Kind::release));
}

TEST_CASE("descriptors beyond the first are closed") {
  const SocketPair pair;
  std::array<int, 5> numbers{};
  numbers.fill(pair.memory.get());
  std::array<std::byte, 1> text{};
  detail::Envelope envelope(text.data(), text.size());
  alignas(cmsghdr) std::array<std::byte, CMSG_SPACE(sizeof numbers)> control{};
  envelope.header.msg_control = control.data();
  envelope.header.msg_controllen = control.size();
  cmsghdr* const rights = CMSG_FIRSTHDR(&envelope.header);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(sizeof numbers);
  std::memcpy(CMSG_DATA(rights), numbers.data(), sizeof numbers);
  REQUIRE(sendmsg(pair.near.get(), &envelope.header, 0) == 1);
  const auto count = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  const auto before = count();
  const auto message = detail::receive_message(pair.far.get(), text);
  CHECK((message->attachment && !message->lost_attachment));
  CHECK(count() == before + 1);
}

TEST_CASE("a descriptor or the end of a message that the kernel has dropped is named") {
  const SocketPair pair;
  REQUIRE(send_control(pair.near.get(), Kind::share, {}, pair.memory));
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  const rlimit none{static_cast<rlim_t>(lowest_free_descriptor()), files.rlim_max};
  REQUIRE(setrlimit(RLIMIT_NOFILE, &none) == 0);
  auto message = receive_control(pair.far.get());
  setrlimit(RLIMIT_NOFILE, &files);
  CHECK_THROWS_WITH(message->take_attachment(), ContainsSubstring("too many open files"));

  // What fits of it is a well-formed message.
  WireWriter longer;
  longer.put_version();
  longer.put(Kind::disconnect, PoolName{}.slot, PoolName{}.generation);
  longer.put_text(std::string(sizeof(ControlBuffer) - longer.bytes().size() - 4, 'x'));
  longer.put(true);
  REQUIRE(detail::send_message(pair.near.get(), longer.bytes()));
  CHECK_THROWS_WITH(receive_control(pair.far.get()), ContainsSubstring("has more than"));
}

TEST_CASE("a path may fill the address but for its null, and is never an abstract name") {
  const SocketFolder folder;
  std::string path = folder.path() + "/ü b";
  path.resize(107, 'x');
  const Descriptor listener = detail::make_local_socket();
  const detail::SocketFile file(listener, path, {});
  CHECK(std::filesystem::is_socket(path));
  CHECK(detail::LocalAddress(path).connect(detail::make_local_socket()));
  CHECK_THROWS_WITH(detail::LocalAddress(path + 'x'), ContainsSubstring("107"));
  CHECK_THROWS_WITH(detail::LocalAddress(std::string("\0weft", 5)), ContainsSubstring("no null"));
}

TEST_CASE("a release that finds the socket full is sent before the slot's next pool") {
  ListeningSocket listening;
  Descriptor server;
  const int client_socket = lowest_free_descriptor();  // which the ControlSocket takes
  std::shared_ptr<ControlSocket> control;
  {
    const std::jthread greeter([&] {
      detail::await_event(listening.listener.get(), detail::SocketEvent::message, detail::never);
      server = detail::accept_local(listening.listener.get());
      WireWriter catalog;
      encode_catalog({}, catalog);
      const Descriptor memory = detail::make_sealed_copy("weft-catalog", catalog.bytes());
      for (const Kind kind : {Kind::catalog, Kind::channel})
        send_control(server.get(), kind, {}, memory);
      for (const std::uint32_t generation : {1U, 2U})
        send_control(server.get(), Kind::shared, {0, generation});
    });
    control = std::make_shared<ControlSocket>(listening.folder.socket(), std::chrono::minutes(1));
  }
  auto pool = std::make_shared<PoolMemory>(64);
  control->share(pool);
  while (send_control(client_socket, Kind::disconnect)) {
  }
  REQUIRE(errno == EAGAIN);
  pool.reset();
  while (const auto message = receive_control(server.get()))
    REQUIRE(message->kind != Kind::release);

  control->share(std::make_shared<PoolMemory>(64));
  const ControlMessage first = receive_control(server.get()).value();
  CHECK((first.kind == Kind::release && first.pool == PoolName{0, 1}));
  CHECK(receive_control(server.get()).value().kind == Kind::share);
}

}  // namespace
}  // namespace weft::test
