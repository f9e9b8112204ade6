// Destroys large objects in pieces that are no longer than a tile.
//
// Freeing an arena, a plan of thousands of steps or a model's weights takes milliseconds, for which
// a worker could not turn to urgent work. So such an object derives from `Disposable`, and whoever
// drops the last reference calls `dispose` instead of `delete`. That leads to calls of
// `destroy_part` until it returns false, and then to the destructor. The calls run in one of three
// places:
//
// - As steps of the current request, if that has opened a `DisposalScope` with a `DisposalList`.
// - As a cleanup of the executor (sched/detail/cleanup.hpp), if this thread is doing an executor's
//   work.
// - At once, on any other thread. That keeps no worker waiting, and the pieces still help: one long
//   `munmap` would hold the lock on the address space, and stall other threads' page faults.
//
// Large `AlignedBuffer`s deep inside an object, such as an operator's packed weights, need no code
// of their own. While a `DisposalScope` is open, their destructor hands the memory over, and its
// pages are given back in pieces too.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "weft/core/detail/aligned_buffer.hpp"
#include "weft/core/detail/checks.hpp"
#include "weft/core/detail/non_copyable.hpp"
#include "weft/platform/detail/pages.hpp"
#include "weft/sched/detail/cleanup.hpp"

namespace weft::detail {

/// An object that is made with `new`, and destroyed by `dispose`.
class Disposable : private Cleanup {
 public:
  virtual ~Disposable() = default;

 protected:
  /// Destroys a part of the contents. Returns false once the rest is quick to destroy.
  virtual bool destroy_part() noexcept = 0;

  virtual void destroy() noexcept { delete this; }

 private:
  friend class DisposalList;
  friend void dispose(Disposable* thing) noexcept;

  TimePoint advance(TimePoint now) noexcept final;

  Disposable* below_ = nullptr;  ///< The next in a `DisposalList`, which is a stack.
};

inline void dispose(Disposable* thing) noexcept;

struct Dispose {
  void operator()(const Disposable* thing) const noexcept {
    dispose(const_cast<Disposable*>(thing));
  }
};

/// A unique pointer that calls `dispose`. So does a `std::shared_ptr` that is made from it.
template <class T>
using Owned = std::unique_ptr<T, Dispose>;

template <class T, class... Arguments>
Owned<T> make_owned(Arguments&&... arguments) {
  return Owned<T>(new T(std::forward<Arguments>(arguments)...));
}

/// What one request has yet to destroy.
class DisposalList : NonCopyable {
 public:
  ~DisposalList() { hand_over(); }

  [[nodiscard]] bool empty() const noexcept { return top_ == nullptr; }

  void add(Disposable& thing) noexcept { thing.below_ = std::exchange(top_, &thing); }

  /// Does one piece. The list is not empty.
  void advance() noexcept;

  /// Does all pieces.
  void finish() noexcept {
    while (!empty()) advance();
  }

  /// For a request that is cut short: passes all that is left to `dispose`.
  void hand_over() noexcept {
    for (Disposable* rest = std::exchange(top_, nullptr); rest != nullptr;) {
      dispose(std::exchange(rest, rest->below_));
    }
  }

 private:
  Disposable* top_ = nullptr;
};

/// While it lives, each AlignedBuffer of at least `least` bytes that this thread frees is disposed
/// of, and what is disposed of goes to `list` if there is one.
class DisposalScope final : private BufferCollector {
 public:
  explicit DisposalScope(DisposalList* list = nullptr, Index least = least_bytes) noexcept
      : outer_collector_(std::exchange(current, static_cast<BufferCollector*>(this))),
        outer_list_(std::exchange(current_list, list)),
        least_(least) {}

  ~DisposalScope() {
    current = outer_collector_;
    current_list = outer_list_;
  }

 private:
  friend void dispose(Disposable* thing) noexcept;
  friend void dispose_of(AlignedBuffer&& buffer) noexcept;

  /// The memory of a destroyed `AlignedBuffer`, whose pages are yet to be given back. This object
  /// lies at the start of that memory, so that freeing never allocates.
  class FreedBuffer final : public Disposable {
   public:
    explicit FreedBuffer(Index bytes) noexcept : left_(bytes) {}

   private:
    std::byte* start() noexcept { return static_cast<std::byte*>(static_cast<void*>(this)); }

    /// Works backwards from the end. Pieces meet at page boundaries, so no page is left between
    /// two.
    bool destroy_part() noexcept override {
      constexpr Index own_bytes = sizeof(FreedBuffer);
      const Index piece = offset_within(start() + left_ - 1, discarded_bytes_per_piece) + 1;
      const Index end = std::exchange(left_, std::max(left_ - piece, own_bytes));
      discard_pages(start() + left_, end - left_);
      return left_ > own_bytes;
    }

    void destroy() noexcept override {
      std::byte* const memory = start();
      std::destroy_at(this);
      AlignedBuffer::deallocate(memory);
    }

    Index left_;
  };

  bool try_collect(std::byte* data, Index bytes) noexcept override {
    if (bytes < least_) return false;
    dispose(::new (data) FreedBuffer(bytes));
    return true;
  }

  [[gnu::visibility("default")]] static inline thread_local DisposalList* current_list = nullptr;

  BufferCollector* outer_collector_;
  DisposalList* outer_list_;
  Index least_;
};

inline TimePoint Disposable::advance(TimePoint /*now*/) noexcept {
  const DisposalScope scope;
  settle_allocator();
  if (destroy_part()) return {};
  destroy();
  return never;
}

inline void DisposalList::advance() noexcept {
  const DisposalScope scope(this);
  WEFT_ASSERT(!empty());
  Disposable& thing = *std::exchange(top_, top_->below_);
  settle_allocator();
  if (thing.destroy_part()) {
    add(thing);
  } else {
    thing.destroy();
  }
}

inline void dispose(Disposable* thing) noexcept {
  if (DisposalScope::current_list != nullptr) {
    DisposalScope::current_list->add(*thing);
  } else if (!try_defer(*thing)) {
    while (thing->advance(never) != never) {
    }
  }
}

/// Frees `buffer` in pieces, whether this thread is in a scope or not.
inline void dispose_of(AlignedBuffer&& buffer) noexcept {
  const DisposalScope scope(DisposalScope::current_list);
  const AlignedBuffer garbage(std::move(buffer));
}

/// For `destroy_part`: destroys up to `count` items from the back. Returns whether any are left, so
/// that a small object goes in one piece.
template <class Container>
bool destroy_last_items(Container& items, std::size_t count) noexcept {
  for (; count > 0 && !items.empty(); --count) items.pop_back();
  return !items.empty();
}

/// A vector also gives back the pages of its own array as that empties.
template <class T>
bool destroy_last_items(std::vector<T>& items, std::size_t count) noexcept {
  const auto pieces_in_use = [&] {
    return ceil_div(std::ssize(items) * Index{sizeof(T)}, discarded_bytes_per_piece);
  };
  const Index end = std::min(pieces_in_use() * discarded_bytes_per_piece,
                             static_cast<Index>(items.capacity() * sizeof(T)));
  for (; count > 0 && !items.empty(); --count) items.pop_back();
  const Index first = pieces_in_use() * discarded_bytes_per_piece;
  if (first > 0 && first < end) {
    discard_pages(static_cast<std::byte*>(static_cast<void*>(items.data())) + first, end - first);
  }
  return !items.empty();
}

}  // namespace weft::detail
