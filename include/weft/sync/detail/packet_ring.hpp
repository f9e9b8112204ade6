// A ring of packets from one writer to one reader, in shared memory that the other side may have
// corrupted. `RingLayout` says where things are, and each side has a `RingWriter` or a
// `RingReader`.
//
// Packets are numbered from 0, and a lap is one pass through all slots. Each slot begins with the
// number of the lap in which it was last filled. Storing that number publishes the packet, so the
// reader polls the very cache line that holds a short packet, and a round trip moves only two
// lines. The reader publishes how many packets it has taken, which the writer reads only when the
// ring seems full.
//
// Neither side trusts the memory. Each keeps its own position privately, and only ever compares
// what it reads from the ring, never using it as an index. The reader copies a packet out before
// anybody looks at it.
#pragma once

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <vector>

#include "weft/core/detail/aligned_buffer.hpp"
#include "weft/core/detail/checks.hpp"

namespace weft::detail {

/// Where things are in a ring's memory, which starts on a cache line and is all zero at first: a
/// line with the count of packets taken, and then the slots.
class RingLayout {
 public:
  struct Slot {
    std::atomic<std::uint32_t> lap;  ///< Counted from 1.
    std::atomic<std::uint32_t> size;

    std::byte* packet() noexcept { return reinterpret_cast<std::byte*>(this) + sizeof(Slot); }
  };

  /// `slots` is a power of two, and `slot_bytes` a multiple of the cache line.
  RingLayout(std::byte* memory, std::uint32_t slots, std::uint32_t slot_bytes) noexcept
      : memory_(memory), slots_(slots), slot_bytes_(slot_bytes) {
    WEFT_ASSERT(std::has_single_bit(slots) && slot_bytes > 0 && slot_bytes % cache_line == 0);
  }

  static constexpr Index bytes(Index slots, Index slot_bytes) noexcept {
    return cache_line + slots * slot_bytes;
  }

  [[nodiscard]] std::uint32_t slots() const noexcept { return slots_; }
  [[nodiscard]] std::size_t max_packet() const noexcept { return slot_bytes_ - sizeof(Slot); }

  [[nodiscard]] std::atomic<std::uint32_t>& taken() const noexcept {
    return *reinterpret_cast<std::atomic<std::uint32_t>*>(memory_);
  }

  [[nodiscard]] Slot& slot_of(std::uint64_t packet) const noexcept {
    const auto index = static_cast<std::size_t>(packet & (slots_ - 1));
    return *reinterpret_cast<Slot*>(memory_ + cache_line + index * slot_bytes_);
  }

  [[nodiscard]] std::uint32_t lap_of(std::uint64_t packet) const noexcept {
    return static_cast<std::uint32_t>(packet >> std::countr_zero(slots_)) + 1;
  }

 private:
  static_assert(std::atomic<std::uint32_t>::is_always_lock_free);

  std::byte* memory_;
  std::uint32_t slots_;
  std::uint32_t slot_bytes_;
};

enum class Written : std::uint8_t { whole, ring_full, oversized };

/// For one thread at a time.
class RingWriter {
 public:
  explicit RingWriter(const RingLayout& ring) noexcept : ring_(ring) {}

  /// Publishes all of the packet or none of it.
  [[nodiscard]] Written write(std::span<const std::byte> packet) noexcept {
    if (packet.size() > ring_.max_packet()) return Written::oversized;
    if (untaken() >= ring_.slots()) {
      look_at_reader();
      if (untaken() >= ring_.slots()) return Written::ring_full;
    }
    RingLayout::Slot& slot = ring_.slot_of(written_);
    if (!packet.empty()) std::memcpy(slot.packet(), packet.data(), packet.size());
    slot.size.store(static_cast<std::uint32_t>(packet.size()), std::memory_order_relaxed);
    // A plain release store goes out together with the stores above. An exchange would first wait
    // for them, and the polling reader would take the cache line away in between.
    slot.lap.store(ring_.lap_of(written_++), std::memory_order_release);
    return Written::whole;
  }

  /// The number that the next packet gets.
  [[nodiscard]] std::uint64_t position() const noexcept { return written_; }

  /// Returns false only if it is certain that the reader has not acted on that packet. If the
  /// reader's count is corrupt, it returns true.
  [[nodiscard]] bool may_have_taken(std::uint64_t packet) noexcept {
    look_at_reader();
    return untaken() > ring_.slots() || packet < written_ - untaken();
  }

  [[nodiscard]] std::size_t max_packet() const noexcept { return ring_.max_packet(); }

 private:
  /// Pairs with the release in `RingReader::read`.
  void look_at_reader() noexcept { taken_ = ring_.taken().load(std::memory_order_acquire); }

  [[nodiscard]] std::uint32_t untaken() const noexcept {
    return static_cast<std::uint32_t>(written_) - taken_;
  }

  RingLayout ring_;
  std::uint64_t written_ = 0;
  std::uint32_t taken_ = 0;
};

class RingReader {
 public:
  explicit RingReader(const RingLayout& ring) : ring_(ring), copy_(ring.max_packet()) {}

  /// Whether `read` would return a packet or throw. Any thread may ask.
  [[nodiscard]] bool has_packet() const noexcept {
    const std::uint64_t next = taken_.load(std::memory_order_relaxed);
    return ring_.slot_of(next).lap.load(std::memory_order_relaxed) != ring_.lap_of(next) - 1;
  }

  /// A private copy of the next packet, valid until the next call. For one thread at a time. Throws
  /// if the ring is corrupt.
  std::optional<std::span<const std::byte>> read() {
    const std::uint64_t next = taken_.load(std::memory_order_relaxed);
    RingLayout::Slot& slot = ring_.slot_of(next);
    // Pairs with the release in `RingWriter::write`.
    const std::uint32_t lap = slot.lap.load(std::memory_order_acquire);
    if (lap == ring_.lap_of(next) - 1) return std::nullopt;
    require(lap == ring_.lap_of(next), "the ring is corrupt: packet ", next, " is out of sequence");
    const std::uint32_t size = slot.size.load(std::memory_order_relaxed);
    require(size <= copy_.size(), "a packet is oversized: it claims ", size,
            " bytes, but a slot holds ", copy_.size());
    std::memcpy(copy_.data(), slot.packet(), size);
    taken_.store(next + 1, std::memory_order_relaxed);
    ring_.taken().store(static_cast<std::uint32_t>(next + 1), std::memory_order_release);
    return std::span(copy_).first(size);
  }

 private:
  RingLayout ring_;
  std::atomic<std::uint64_t> taken_{0};
  std::vector<std::byte> copy_;
};

}  // namespace weft::detail
