// One end of the shared memory between a client and its server. It moves packets, and knows nothing
// of what they mean.
//
// The memory has a header and two directions, one for requests and one for results. Each direction
// is a ring of packets (sync/detail/packet_ring.hpp) and an event on which its reader can sleep
// (sync/detail/shared_event.hpp). docs/burst.md has the offsets.
//
// The server calls `create` and sends the descriptor to the client, and each side makes a `Channel`
// of it. A sender calls `write` and then `notify`. A receiver calls `receive`, and `wait` if there
// is nothing. While the receiver polls, neither side makes a system call.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <optional>

#include "weft/burst/detail/wire.hpp"
#include "weft/core/status.hpp"
#include "weft/platform/detail/cpu_set.hpp"
#include "weft/platform/detail/shared_memory.hpp"
#include "weft/sync/detail/packet_ring.hpp"
#include "weft/sync/detail/shared_event.hpp"

namespace weft::detail::ipc {

/// The size of each of a channel's rings.
struct Geometry {
  static constexpr Index most_slots = Index{1} << 16;
  static constexpr Index most_slot_bytes = Index{1} << 24;

  /// Room for that many packets of that many bytes, or more.
  static Geometry fitting(Index packets, Index packet_bytes) {
    // With an odd number of lines, the slots' first lines fall in all sets of a cache.
    const Index lines = ceil_div(packet_bytes + Index{sizeof(RingLayout::Slot)}, cache_line) | 1;
    require(packets >= 1 && packets <= most_slots && lines * cache_line <= most_slot_bytes,
            "a ring cannot hold ", packets, " packets of ", packet_bytes, " bytes");
    return {std::bit_ceil(static_cast<std::uint32_t>(packets)),
            static_cast<std::uint32_t>(lines * cache_line)};
  }

  /// The size of one direction: an event and its ring.
  [[nodiscard]] Index direction_bytes() const noexcept {
    return Index{sizeof(SharedEvent)} + RingLayout::bytes(slots, slot_bytes);
  }

  [[nodiscard]] Index channel_bytes() const noexcept { return cache_line + 2 * direction_bytes(); }

  std::uint32_t slots = 0;
  std::uint32_t slot_bytes = 0;
};

/// Lets a server advise its client to leave a core that another program keeps busy.
///
/// A thread that wakes on such a core waits for milliseconds, and only the server's workers know
/// which cores are theirs (see sched/detail/contention.hpp). So the client reports its CPU, and the
/// server answers with a better one. Neither trusts the other: a wrong value can at worst move the
/// client between CPUs that it is allowed anyway. A peer that does not take part leaves zeros.
///
/// It lives in shared memory. Each word is a CPU's number plus one, or zero for none. They are
/// written only when they change, so that their cache line stays shared.
class CpuAdvice {
 public:
  /// For the client, when it sends a request.
  void report_cpu() noexcept { update(client_, current_cpu() + 1); }

  /// For the server, before it answers. `better_cpu(cpu)` gives a CPU or nothing.
  template <class BetterCpu>
  void advise(BetterCpu better_cpu) noexcept {
    const std::uint32_t client = client_.load(std::memory_order_relaxed);
    const std::optional<unsigned> better = client != 0 ? better_cpu(client - 1) : std::nullopt;
    update(advice_, better ? *better + 1 : 0);
  }

  /// For the client, when it has its answer.
  void follow_advice() const noexcept {
    const std::uint32_t advice = advice_.load(std::memory_order_relaxed);
    if (advice != 0 && current_cpu() + 1 == client_.load(std::memory_order_relaxed)) {
      move_to_cpu(advice - 1);
    }
  }

 private:
  static void update(std::atomic<std::uint32_t>& word, std::uint32_t value) noexcept {
    if (word.load(std::memory_order_relaxed) != value) word.store(value, std::memory_order_relaxed);
  }

  std::atomic<std::uint32_t> client_;
  std::atomic<std::uint32_t> advice_;
};

enum class End : std::uint8_t { client, server };

/// At any time, one thread may write and one may receive. Any number may call `notify`,
/// `has_packet` and `wait`.
class Channel {
 public:
  /// The memory of a new channel, for both ends to open.
  static Descriptor create(Geometry geometry) {
    Descriptor memory = make_sealed_memory("weft-channel", geometry.channel_bytes());
    WireWriter header;
    header.put_version();
    header.put(geometry.slots, geometry.slot_bytes);
    std::ranges::copy(header.bytes(), SharedMapping(memory, cache_line).bytes().begin());
    return memory;
  }

  /// Throws if the memory is no channel, or one of another version.
  Channel(const Descriptor& memory, End end)
      : memory_(memory),
        geometry_(read_header(memory_)),
        own_event_(event_of(end)),
        peer_event_(event_of(opposite(end))),
        writer_(ring_of(opposite(end))),
        reader_(ring_of(end)) {}

  /// Publishes the whole packet, or else says why not. `notify` should follow.
  [[nodiscard]] Status write(Bytes packet) {
    const Written written = writer_.write(packet);
    return written == Written::whole ? Status() : refusal(written, packet.size());
  }

  /// Wakes the peer if it sleeps, and says whether it did.
  bool notify() noexcept { return peer_event_->notify(); }

  [[nodiscard]] Status send(Bytes packet) {
    Status status = write(packet);
    if (status.ok()) notify();
    return status;
  }

  [[nodiscard]] bool has_packet() const noexcept { return reader_.has_packet(); }

  /// A copy of the next packet, valid until the next call. Throws if the ring is corrupt.
  std::optional<Bytes> receive() { return reader_.read(); }

  /// Polls until `poll_end` and then sleeps, and returns true once `ready(is_last_look)` does, or
  /// false at `until`. Only the last look before a sleep has to be exact.
  template <class Ready>
  bool wait(Ready ready, TimePoint poll_end, TimePoint until) {
    for (TimePoint now = Clock::now(); now < until; now = Clock::now()) {
      if (now < poll_end) {
        for (int poll = 0; poll < polls_per_clock_read; ++poll, cpu_relax()) {
          if (ready(false)) return true;
        }
      } else if (own_event_->listen_unless([&] { return ready(true); }, until) || ready(false)) {
        return true;
      }
    }
    return ready(true);
  }

  /// The event that the peer notifies.
  [[nodiscard]] SharedEvent& event() const noexcept { return *own_event_; }

  /// It lies in the second half of the header's cache line.
  [[nodiscard]] CpuAdvice& cpu_advice() const noexcept {
    return *reinterpret_cast<CpuAdvice*>(memory_.bytes().data() + cache_line / 2);
  }

  [[nodiscard]] RingWriter& writer() noexcept { return writer_; }
  [[nodiscard]] Geometry geometry() const noexcept { return geometry_; }

 private:
  /// Reading the clock costs more than a look at the ring, and would delay noticing a packet.
  static constexpr int polls_per_clock_read = 32;

  static constexpr End opposite(End end) noexcept {
    return end == End::client ? End::server : End::client;
  }

  static Geometry read_header(const SharedMapping& memory) {
    WireReader in(memory.bytes());
    in.get_version();
    const Geometry geometry{in.get<std::uint32_t>(), in.get<std::uint32_t>()};
    require(std::has_single_bit(geometry.slots) && geometry.slots <= Geometry::most_slots &&
                geometry.slot_bytes > 0 && geometry.slot_bytes % cache_line == 0 &&
                geometry.slot_bytes <= Geometry::most_slot_bytes &&
                geometry.channel_bytes() == memory.size(),
            "a channel of ", memory.size(), " bytes cannot have ", geometry.slots, " slots of ",
            geometry.slot_bytes, " bytes");
    return geometry;
  }

  [[nodiscard]] std::byte* direction_to(End reader) const noexcept {
    return memory_.bytes().data() + cache_line +
           (reader == End::server ? 0 : geometry_.direction_bytes());
  }

  [[nodiscard]] SharedEvent* event_of(End reader) const noexcept {
    return reinterpret_cast<SharedEvent*>(direction_to(reader));
  }

  [[nodiscard]] RingLayout ring_of(End reader) const noexcept {
    return {direction_to(reader) + sizeof(SharedEvent), geometry_.slots, geometry_.slot_bytes};
  }

  [[gnu::cold, nodiscard]] Status refusal(Written written, std::size_t bytes) const {
    if (written == Written::ring_full) {
      return {StatusCode::rejected,
              cat("the ring is full: ", geometry_.slots, " packets have not been read")};
    }
    return {StatusCode::invalid, cat("the packet is oversized: it has ", bytes,
                                     " bytes, but a slot holds ", writer_.max_packet())};
  }

  SharedMapping memory_;
  Geometry geometry_;
  SharedEvent* own_event_;
  SharedEvent* peer_event_;
  alignas(cache_line) RingWriter writer_;
  alignas(cache_line) RingReader reader_;
};

}  // namespace weft::detail::ipc
