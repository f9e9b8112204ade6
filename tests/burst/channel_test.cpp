// The channel alone, with no model, no executor and no socket.
#include "weft/burst/detail/channel.hpp"

#include <vector>

#include "support/catch.hpp"
#include "support/child_process.hpp"
#include "weft/platform/thread.hpp"

namespace weft::test {
namespace {

using namespace detail::ipc;
using detail::Descriptor;
using detail::SharedMapping;

/// Its length and every byte follow from its number.
std::vector<std::byte> numbered_packet(std::size_t number) {
  std::vector<std::byte> packet(number * 7 % 185);
  for (std::size_t i = 0; i < packet.size(); ++i) packet[i] = static_cast<std::byte>(number + i);
  return packet;
}

Bytes await_packet(Channel& channel, Duration poll_window) {
  channel.wait([&](bool) { return channel.has_packet(); }, Clock::now() + poll_window,
               detail::never);
  return channel.receive().value();
}

struct Ends {
  Descriptor memory = Channel::create(Geometry::fitting(4, 184));
  Channel client{memory, End::client};
  Channel server{memory, End::server};
  SharedMapping raw{memory};
};

}  // namespace

TEST_CASE("a client follows advice to change its CPU, within its own affinity") {
  const Ends ends;
  const std::vector<unsigned> cpus = detail::allowed_cpus();
  std::vector<unsigned> asked;
  const auto advise = [&](unsigned better) {
    ends.server.cpu_advice().advise([&](unsigned cpu) {
      asked.push_back(cpu);
      return std::optional(better);
    });
  };
  advise(0);
  CHECK(asked.empty());  // A client that says nothing gets no advice.

  detail::set_affinity(std::span(cpus).first(1));
  ends.client.cpu_advice().report_cpu();
  for (const unsigned forbidden : {cpus.front() + 1, 0xfffffff0U}) {
    advise(forbidden);
    ends.client.cpu_advice().follow_advice();
    CHECK(detail::allowed_cpus() == std::vector{cpus.front()});
  }
  CHECK(asked == std::vector(2, cpus.front()));

  // The kernel may move the thread too at any time, so this can take several attempts.
  detail::set_affinity(cpus);
  bool has_moved = cpus.size() == 1;
  for (int attempt = 0; attempt < 100 && !has_moved; ++attempt) {
    ends.client.cpu_advice().report_cpu();
    const unsigned other = detail::current_cpu() == cpus.front() ? cpus.back() : cpus.front();
    advise(other);
    ends.client.cpu_advice().follow_advice();
    has_moved = detail::current_cpu() == other;
  }
  CHECK(has_moved);
  CHECK(detail::allowed_cpus() == cpus);
}

TEST_CASE("packets cross between processes whole and in order, polling or sleeping") {
  const Duration window = GENERATE(Duration::zero(), Duration(std::chrono::microseconds(20)));
  constexpr std::size_t count = 3000;
  const Descriptor memory = Channel::create(Geometry::fitting(4, 184));
  ChildProcess echo(
      [&](const Line&) {
        Channel server(memory, End::server);
        for (std::size_t i = 0; i < count; ++i) {
          detail::require(server.send(await_packet(server, window)).ok(), "the ring is full");
        }
      },
      memory.get());

  Channel client(memory, End::client);
  std::size_t wrong = 0;
  for (std::size_t sent = 0, received = 0; received < count; ++received) {
    for (; sent < std::min(count, received + 1 + received % 4); ++sent) {
      wrong += client.send(numbered_packet(sent)).ok() ? 0U : 1U;
    }
    wrong += std::ranges::equal(await_packet(client, window), numbered_packet(received)) ? 0U : 1U;
  }
  CHECK(wrong == 0);
  CHECK(echo.join() == 0);
}

TEST_CASE("a full ring and an oversized packet are errors that lose nothing") {
  Ends ends;
  CHECK(ends.client.send(std::vector<std::byte>(185)).message() ==
        "the packet is oversized: it has 185 bytes, but a slot holds 184");
  CHECK_FALSE(ends.server.has_packet());
  for (std::size_t i = 0; i < 4; ++i) REQUIRE(ends.client.send(numbered_packet(i)).ok());
  CHECK(ends.client.send({}).message() == "the ring is full: 4 packets have not been read");
  for (std::size_t i = 0; i < 4; ++i) {
    CHECK_FALSE(ends.client.writer().may_have_taken(i));
    CHECK(std::ranges::equal(ends.server.receive().value(), numbered_packet(i)));
    CHECK(ends.client.writer().may_have_taken(i));
  }
  CHECK_FALSE(ends.server.receive());
  CHECK(ends.client.send(std::vector<std::byte>(184)).ok());
}

TEST_CASE("a wait with nothing to read ends at its time") {
  Ends ends;
  const TimePoint until = Clock::now() + std::chrono::milliseconds(2);
  const TimePoint poll_end = GENERATE(TimePoint{}, detail::never);
  CHECK_FALSE(ends.client.wait([&](bool) { return ends.client.has_packet(); }, poll_end, until));
  CHECK(Clock::now() >= until);
}

TEST_CASE("a corrupt ring is an error, and a packet that was read no longer changes") {
  Ends ends;
  constexpr std::size_t first_slot = 192;
  REQUIRE(ends.client.send(numbered_packet(1)).ok());
  SECTION("lap") {
    ends.raw.bytes()[first_slot] = std::byte{7};
    CHECK_THROWS_WITH(ends.server.receive(), ContainsSubstring("out of sequence"));
  }
  SECTION("size") {
    ends.raw.bytes()[first_slot + 7] = std::byte{0xff};
    CHECK_THROWS_WITH(ends.server.receive(), ContainsSubstring("oversized"));
  }
  SECTION("afterwards") {
    const Bytes packet = ends.server.receive().value();
    std::ranges::fill(ends.raw.bytes(), std::byte{0xff});
    CHECK(std::ranges::equal(packet, numbered_packet(1)));
  }
}

TEST_CASE("memory that is no channel of this version is refused") {
  const auto [offset, cause] = GENERATE(table<std::size_t, std::string>(
      {{0, "does not speak"}, {4, "version mismatch"}, {8, "cannot have"}, {15, "cannot have"}}));
  const Ends ends;
  ends.raw.bytes()[offset] = std::byte{8};
  CHECK_THROWS_WITH(Channel(ends.memory, End::client), ContainsSubstring(cause));
}

TEST_CASE("shared memory cannot be resized, and memory that can is not mapped") {
  const Descriptor sealed = detail::make_sealed_memory("test", 8192);
  CHECK(ftruncate(sealed.get(), 4096) != 0);
  const Descriptor loose(memfd_create("test", 0));
  REQUIRE(ftruncate(loose.get(), 4096) == 0);
  CHECK_THROWS_WITH(SharedMapping(loose), ContainsSubstring("sealed against shrinking"));
}

}  // namespace weft::test
