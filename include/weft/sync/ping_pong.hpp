// The ping-pong buffer manager: producers fill the next buffers while consumers read this one.
//
// Vocabulary:
// - A block is one item of the stream. Blocks are numbered from 0, and take the buffers in turn.
// - A fill writes one part of a block. The block is ready once all of its parts are committed.
// - A use reads a block. The buffer is free again once the block has had all of its uses.
//
// A producer calls `fill`, writes through the handle, and calls `commit` on it. A consumer calls
// `use`, reads through the handle, and drops it. `finish` ends the stream, and `close` abandons it.
//
// The ring counts fills and uses rather than threads. A ring that every thread had to release would
// deadlock as soon as one worker left for more urgent work.
//
// The state of the buffers is in `detail::BlockRing`, which GEMM also uses by itself. This class
// adds the storage, two cursors that hand out fills and uses in order, the handles, and blocking.
#pragma once

#include <atomic>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/core/error.hpp"
#include "weft/sync/detail/block_ring.hpp"
#include "weft/sync/detail/event_count.hpp"
#include "weft/sync/sharing.hpp"

namespace weft {

struct PingPongOptions {
  /// From 1 to 16. 0 means three, or one for a single thread.
  Index buffers = 0;
  /// How many fills make one block. They may run at once, each on its own part of the buffer.
  Index parts = 1;
  /// How many uses a block gets before its buffer is free. They may run at once.
  Index uses = 1;
};

/// A ring of buffers of type `T`, through which blocks 0, 1, 2, ... pass in order.
///
/// It counts fills and uses, not threads, so any number of producers and consumers may come and go.
/// The `try_` operations are lock-free, and nothing allocates after construction. Whoever learns
/// that the stream has ended sees what was written before the `finish` or `close`.
///
/// Destroy it only when no handle is held and no thread is inside: a `commit` may still be running
/// when its block has already been used.
template <class T, Sharing Mode = Sharing::concurrent>
class PingPong {
  static constexpr bool concurrent = Mode == Sharing::concurrent;

  /// What the two kinds of handle share. `Buffer` is const for a use.
  template <class Buffer>
  class Handle {
   public:
    Handle() noexcept = default;

    Handle(Handle&& other) noexcept
        : owner_(std::exchange(other.owner_, nullptr)), block_(other.block_), part_(other.part_) {}

    Handle& operator=(Handle other) noexcept {
      std::swap(owner_, other.owner_);
      std::swap(block_, other.block_);
      std::swap(part_, other.part_);
      return *this;
    }

    ~Handle() {
      if (owner_ == nullptr) return;
      if constexpr (std::is_const_v<Buffer>) {
        release();
      } else {
        owner_->close();
      }
    }

    /// Whether it holds a buffer. The other members need one.
    explicit operator bool() const noexcept { return owner_ != nullptr; }

    Buffer& operator*() const noexcept {
      return owner_->buffers_[detail::to_size(owner_->ring_.buffer_of(block_))].value;
    }

    Buffer* operator->() const noexcept { return &**this; }

    [[nodiscard]] Index block() const noexcept { return block_; }

    /// Which of the block's fills or uses this is, from 0.
    [[nodiscard]] Index part() const noexcept { return part_; }

    /// Says that this part is written, and empties the handle.
    void commit() noexcept
      requires(!std::is_const_v<Buffer>)
    {
      PingPong& owner = *std::exchange(owner_, nullptr);
      if (owner.ring_.finish_fill(block_, owner.parts_, owner.uses_)) owner.notify();
    }

    /// Ends this use before the destructor would, and empties the handle.
    void release() noexcept
      requires std::is_const_v<Buffer>
    {
      PingPong& owner = *std::exchange(owner_, nullptr);
      if (owner.ring_.finish_use(block_)) owner.notify();
    }

   private:
    friend PingPong;

    Handle(PingPong& owner, Index block, Index part) noexcept
        : owner_(&owner), block_(block), part_(part) {}

    PingPong* owner_ = nullptr;
    Index block_ = 0;
    Index part_ = 0;
  };

 public:
  /// The right to write one part of a block. Dropping it without `commit`, as an exception does,
  /// closes the ring.
  using Fill = Handle<T>;

  /// The right to read a block once. Dropping it counts the use.
  using Use = Handle<const T>;

  /// Makes each buffer as `T(arguments...)`. Throws `Error` for options out of range.
  template <class... Arguments>
  explicit PingPong(PingPongOptions options = {}, const Arguments&... arguments)
      : parts_(options.parts), uses_(options.uses) {
    if (options.buffers == 0) options.buffers = concurrent ? 3 : 1;
    require_range("buffers", options.buffers, Ring::max_buffers);
    require_range("parts", parts_, Ring::max_count);
    require_range("uses", uses_, Ring::max_count);
    ring_.reset(options.buffers);
    buffers_.reserve(detail::to_size(options.buffers));
    for (Index i = 0; i < options.buffers; ++i) buffers_.push_back({T(arguments...)});
  }

  PingPong(const PingPong&) = delete;
  PingPong& operator=(const PingPong&) = delete;
  ~PingPong() = default;

  /// The next part to write. Empty if its buffer is still in use, or after `finish` or `close`.
  [[nodiscard]] Fill try_fill() noexcept {
    return claim<Fill>(fills_, parts_, [&](Index block) { return ring_.can_fill(block); });
  }

  /// The next use. Empty if its block is not ready, or after `close`.
  [[nodiscard]] Use try_use() noexcept {
    return claim<Use>(uses_begun_, uses_, [&](Index block) { return ring_.can_use(block); });
  }

  /// Waits for the next part to write. Empty after `finish` or `close`.
  [[nodiscard]] Fill fill() noexcept
    requires concurrent
  {
    Fill handle;
    changed_.await([&] { return (handle = try_fill()) || is_closed() || is_finished(); });
    return handle;
  }

  /// Waits for the next use. Empty after `close`, or once a finished ring has no use left.
  [[nodiscard]] Use use() noexcept
    requires concurrent
  {
    Use handle;
    changed_.await([&] { return (handle = try_use()) || is_closed() || is_drained(); });
    return handle;
  }

  /// Ends the stream: no more fills begin. Blocks whose fills have all begun are still used.
  void finish() noexcept {
    fills_.fetch_or(finished_bit, std::memory_order_release);
    notify();
  }

  /// Abandons the stream: no more fills or uses begin, and all who wait return.
  void close() noexcept {
    closed_.store(true, std::memory_order_release);
    notify();
  }

  [[nodiscard]] bool is_closed() const noexcept {
    return closed_.load(std::memory_order_acquire);  // pairs with the release in `close`
  }

  /// Whether the stream is finished and every use has been handed out.
  [[nodiscard]] bool is_drained() const noexcept {
    // Pairs with the release in `finish`.
    const Index fills = fills_.load(std::memory_order_acquire);
    return (fills & finished_bit) != 0 &&
           uses_begun_.load(std::memory_order_relaxed) / uses_ == (fills - finished_bit) / parts_;
  }

  /// Starts again at block 0 with the same buffers. No handle may be held and no thread inside.
  void reset() noexcept {
    ring_.reset(ring_.buffers());
    fills_.store(0, std::memory_order_relaxed);
    uses_begun_.store(0, std::memory_order_relaxed);
    closed_.store(false, std::memory_order_relaxed);
  }

 private:
  using Ring = detail::BlockRing<Mode>;
  using Cursor = detail::Cell<Index, Mode>;
  /// Set in `fills_` by `finish`. It is in the same word as the count, so no fill can begin after
  /// it.
  static constexpr Index finished_bit = Index{1} << 62;

  struct alignas(detail::cache_line) alignas(T) Padded {
    T value;
  };

  static void require_range(const char* name, Index value, Index most) {
    detail::require(value >= 1 && value <= most, "ping-pong option ", name, " is ", value,
                    ", but must be from 1 to ", most);
  }

  /// Takes the cursor's next fill or use, if its block is `available`. The cursors only share out
  /// the work, so they are relaxed. The ring orders the accesses to the buffers.
  template <class Claim, class Available>
  Claim claim(Cursor& cursor, Index per_block, Available available) noexcept {
    Index next = cursor.load(std::memory_order_relaxed);
    while (next < finished_bit && !is_closed()) {
      if (!available(next / per_block)) {
        // Others may have taken the whole block since the cursor was read.
        const Index stale = std::exchange(next, cursor.load(std::memory_order_relaxed));
        if (stale == next) break;
      } else if (cursor.compare_exchange_weak(next, next + 1, std::memory_order_relaxed)) {
        return Claim(*this, next / per_block, next % per_block);
      }
    }
    return {};
  }

  /// Pairs with the release in `finish`.
  [[nodiscard]] bool is_finished() const noexcept {
    return (fills_.load(std::memory_order_acquire) & finished_bit) != 0;
  }

  void notify() noexcept {
    if constexpr (concurrent) changed_.notify_all();
  }

  Ring ring_;
  std::vector<Padded> buffers_;
  Index parts_;
  Index uses_;
  detail::Cell<bool, Mode> closed_{};
  alignas(detail::cache_line) Cursor fills_{};
  alignas(detail::cache_line) Cursor uses_begun_{};
  alignas(detail::cache_line) detail::EventCount changed_;
};

}  // namespace weft
