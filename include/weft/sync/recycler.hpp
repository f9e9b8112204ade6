// Shared pointers to objects that are used again instead of being destroyed.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <utility>

#include "weft/sync/free_list.hpp"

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
  ~Recycler() { spares_->close(); }

  /// An object as its last user left it, or else a new `T(arguments...)`.
  template <class... Arguments>
  std::shared_ptr<T> acquire(Arguments&&... arguments) {
    std::unique_ptr<Slot> spare = spares_->take();
    if (!spare) spare = std::make_unique<Slot>(spares_, std::forward<Arguments>(arguments)...);
    Slot* slot = spare.release();
    return std::shared_ptr<T>(&slot->object, Retire{}, InSlot<T>(slot));
  }

 private:
  struct Slot {
    template <class... Arguments>
    explicit Slot(std::shared_ptr<FreeList<Slot>> list, Arguments&&... arguments)
        : object(std::forward<Arguments>(arguments)...), home(std::move(list)) {}

    Slot*& next_free() noexcept { return next; }

    T object;
    std::shared_ptr<FreeList<Slot>> home;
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
      FreeList<Slot>& home = *slot->home;
      home.give(std::unique_ptr<Slot>(slot));
    }

    friend bool operator==(const InSlot&, const InSlot&) = default;

    Slot* slot;
  };

  std::shared_ptr<FreeList<Slot>> spares_ = std::make_shared<FreeList<Slot>>();
};

}  // namespace weft::detail
