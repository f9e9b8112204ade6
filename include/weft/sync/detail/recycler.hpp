// Shared pointers to objects that are used again instead of being destroyed.
//
// An ordinary `std::shared_ptr` with a deleter would still allocate a control block each time. So
// each object lies in a `Slot` that also has room for that block, and a custom allocator places it
// there.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>

#include "weft/sync/detail/free_list.hpp"

namespace weft::detail {

/// Thread-safe. It allocates only when more objects are out at once than ever before, and the
/// objects may outlive it. When an object's last pointer goes, its `recycle()` is called if it has
/// one: that is where it drops what it must not keep, such as a pointer to the recycler's owner.
template <class T>
class Recycler {
 public:
  Recycler() = default;
  Recycler(const Recycler&) = delete;
  Recycler& operator=(const Recycler&) = delete;
  ~Recycler() { close(); }

  /// An object as its last user left it, or else a new `T(arguments...)`.
  template <class... Arguments>
  std::shared_ptr<T> acquire(Arguments&&... arguments) {
    std::unique_ptr<Slot> spare = spares_->take();
    if (!spare) spare = std::make_unique<Slot>(spares_, std::forward<Arguments>(arguments)...);
    const Index out = spares_->out.fetch_add(1, std::memory_order_relaxed) + 1;
    // Two threads may overwrite each other's figures, which makes it a little too low at worst.
    if (out > most_out_.load(std::memory_order_relaxed)) {
      most_out_.store(out, std::memory_order_relaxed);
    }
    Slot* slot = spare.release();
    return std::shared_ptr<T>(&slot->object, Retire{}, InSlot<T>(slot));
  }

  /// How many objects exist, whether they are out or spare.
  [[nodiscard]] Index size() const noexcept {
    return spares_->alive.load(std::memory_order_relaxed);
  }

  /// The most objects that were out at once since the last call.
  Index take_most_out() noexcept {
    const Index out = spares_->out.load(std::memory_order_relaxed);
    return std::max(out, most_out_.exchange(out, std::memory_order_relaxed));
  }

  /// Destroys one spare. Returns false if there is none.
  bool drop_spare() noexcept { return spares_->take() != nullptr; }

  /// Destroys the spares, and from now on each object that comes back.
  void close() noexcept { spares_->close(); }

 private:
  struct Slot;

  /// The free list and the counts. Each slot shares in it, so that it can outlive the recycler.
  struct Home : FreeList<Slot> {
    std::atomic<Index> out{0};
    std::atomic<Index> alive{0};
  };

  struct Slot {
    template <class... Arguments>
    explicit Slot(std::shared_ptr<Home> list, Arguments&&... arguments)
        : object(std::forward<Arguments>(arguments)...), home(std::move(list)) {
      home->alive.fetch_add(1, std::memory_order_relaxed);
    }
    Slot(const Slot&) = delete;
    Slot& operator=(const Slot&) = delete;
    ~Slot() { home->alive.fetch_sub(1, std::memory_order_relaxed); }

    Slot*& next_free() noexcept { return next; }

    T object;
    std::shared_ptr<Home> home;
    Slot* next = nullptr;
    alignas(std::max_align_t) std::array<std::byte, 64> control_block{};
  };

  struct Retire {
    void operator()([[maybe_unused]] T* object) const noexcept {
      if constexpr (requires { object->recycle(); }) object->recycle();
    }
  };

  /// Puts the shared pointer's control block in the slot. Freeing it is the pointer's last act, so
  /// that is when the slot goes back.
  template <class Block>
  struct InSlot {
    using value_type = Block;

    explicit InSlot(Slot* place) noexcept : slot(place) {}

    template <class Other>
    // NOLINTNEXTLINE(google-explicit-constructor): allocators convert implicitly.
    InSlot(const InSlot<Other>& other) noexcept : slot(other.slot) {}

    Block* allocate(std::size_t /*count*/) noexcept {
      static_assert(sizeof(Block) <= sizeof(Slot::control_block));
      return static_cast<Block*>(static_cast<void*>(slot->control_block.data()));
    }

    void deallocate(Block* /*block*/, std::size_t /*count*/) noexcept {
      Home& home = *slot->home;
      home.out.fetch_sub(1, std::memory_order_relaxed);
      home.give(std::unique_ptr<Slot>(slot));
    }

    friend bool operator==(const InSlot&, const InSlot&) = default;

    Slot* slot;
  };

  std::shared_ptr<Home> spares_ = std::make_shared<Home>();
  std::atomic<Index> most_out_{0};
};

}  // namespace weft::detail
