// The round trip of an empty request between two processes, over each transport in turn.
#include <atomic>
#include <cmath>

#include "burst/parts.hpp"
#include "support/timing.hpp"
#include "weft/burst/detail/channel.hpp"
#include "weft/burst/detail/packets.hpp"
#include "weft/platform/thread.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;
using namespace weft::detail::ipc;
using weft::detail::Descriptor;
using weft::detail::require;
using weft::test::ChildProcess;
using weft::test::Line;

/// One descriptor for each process, and the way to use it there.
struct Transport {
  std::array<Descriptor, 2> ends;
  std::function<Exchange(const Descriptor&, bool is_echo)> open;
};

std::array<Descriptor, 2> for_both(Descriptor memory) {
  Descriptor copy(dup(memory.get()));
  return {std::move(memory), std::move(copy)};
}

/// A counter in one cache line for each direction, and nothing else.
Transport floor_transport() {
  const auto open = [](const Descriptor& memory, bool is_echo) -> Exchange {
    const auto mapping = std::make_shared<weft::detail::SharedMapping>(memory);
    auto* const there = reinterpret_cast<std::atomic<unsigned>*>(mapping->bytes().data());
    auto* const back = there + 256;
    return [mapping, there, back, is_echo, count = 0U]() mutable {
      ++count;
      if (!is_echo) there->store(count, std::memory_order_release);
      while ((is_echo ? there : back)->load(std::memory_order_acquire) != count) {
      }
      if (is_echo) back->store(count, std::memory_order_release);
    };
  };
  return {for_both(weft::detail::make_sealed_memory("floor", 4096)), open};
}

Transport socket_transport() {
  std::array<int, 2> ends{};
  require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0, "cannot make a socket pair");
  const auto open = [](const Descriptor& socket, bool is_echo) -> Exchange {
    return [number = socket.get(), is_echo] {
      std::array<std::byte, empty_request_bytes> message{};
      if (!is_echo) send(number, message.data(), message.size(), 0);
      recv(number, message.data(), message.size(), MSG_WAITALL);
      if (is_echo) send(number, message.data(), message.size(), 0);
    };
  };
  return {{Descriptor(ends[0]), Descriptor(ends[1])}, open};
}

/// Encodes and decodes real packets, and waits as a client and a server do.
struct ChannelEnd {
  ChannelEnd(const Descriptor& memory, End end, bool polls)
      : channel(memory, end), poll_end(polls ? weft::detail::never : weft::TimePoint{}) {}

  Bytes receive(bool watches_peer) {
    const auto ready = [this](bool /*is_last_look*/) { return channel.has_packet(); };
    while (!channel.wait(ready, poll_end,
                         watches_peer ? weft::Clock::now() + 20ms : weft::detail::never)) {
    }
    return channel.receive().value();
  }

  void call() {
    ++request.id;
    encode_request(request, out);
    require(channel.send(out.bytes()).ok(), "cannot send");
    decode_result(receive(true), result);
    require(result.id == request.id, "a result has the wrong id");
  }

  void echo() {
    decode_request(receive(false), request);
    result.id = request.id;
    encode_result(result, out);
    require(channel.send(out.bytes()).ok(), "cannot answer");
  }

  Channel channel;
  weft::TimePoint poll_end;
  RequestPacket request;
  ResultPacket result;
  WireWriter out;
};

Transport channel_transport(bool polls) {
  const auto open = [polls](const Descriptor& memory, bool is_echo) -> Exchange {
    const auto end =
        std::make_shared<ChannelEnd>(memory, is_echo ? End::server : End::client, polls);
    return [end, is_echo] { is_echo ? end->echo() : end->call(); };
  };
  const Geometry geometry =
      Geometry::fitting(3 * weft::burst::Limits().requests, max_packet_bytes(2));
  return {for_both(Channel::create(geometry)), open};
}

/// The median of one turn, between two new processes.
double round_trip_us(const Transport& transport, std::size_t echo_cpu) {
  const ChildProcess echo(
      [&](const Line& /*parent*/) {
        pin_to(echo_cpu);
        for (const Exchange exchange = transport.open(transport.ends[1], true);;) exchange();
      },
      transport.ends[1].get());
  const ChildProcess caller(
      [&](const Line& parent) {
        pin_to(0);
        const auto seconds = median_seconds({{"", transport.open(transport.ends[0], false)}},
                                            {.rounds = 1, .turn = 100ms, .longest_rest = {}});
        parent.say(std::llround(seconds.at("") * 1e12));
      },
      transport.ends[0].get());
  return static_cast<double>(caller.hear().value()) * 1e-6;
}

double iceoryx_round_trip_us() {
  const auto daemon = start_iceoryx();
  const auto open = [](const Descriptor& /*none*/, bool is_echo) { return open_iceoryx(is_echo); };
  const double time = round_trip_us({{}, open}, 1);
  daemon->say();
  daemon->join();
  return time;
}

}  // namespace

void pin_to(std::size_t cpu) {
  const std::vector<unsigned> cpus = weft::detail::allowed_cpus();
  require(cpus.size() >= 2, "the burst benchmark needs two CPUs");
  weft::detail::set_affinity(std::span(cpus).subspan(cpu, 1));
}

void measure_transports(const Options& options, Report& report) {
  struct Case {
    const char* name;
    bool polls;
    std::size_t echo_cpu;
  };
  for (const auto& [name, polls, echo_cpu] :
       {Case{"channel, polling", true, 1}, Case{"channel, sleeping", false, 1},
        Case{"channel, sleeping on one core", false, 0}}) {
    if (!options.wants_case(name)) continue;
    std::map<std::string, std::vector<double>> times;
    for (int round = 0; round < (options.quick ? 5 : 15); ++round) {
      times["weft"].push_back(round_trip_us(channel_transport(polls), echo_cpu));
      if (polls) times["floor"].push_back(round_trip_us(floor_transport(), echo_cpu));
      if (polls && options.wants_peer("iceoryx"))
        times["iceoryx"].push_back(iceoryx_round_trip_us());
      if (options.wants_peer("unix_socket")) {
        times["unix_socket"].push_back(round_trip_us(socket_transport(), echo_cpu));
      }
    }
    Row row{name, 1, "us", Better::lower, percentile(times.extract("weft").mapped(), 0.5)};
    for (const auto& [other, samples] : times) {
      (other == "floor" ? row.reference : row.peers)[other] = percentile(samples, 0.5);
    }
    report.add(std::move(row));
  }
}

}  // namespace bench
