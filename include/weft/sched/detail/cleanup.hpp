// Housekeeping that no request waits for, such as giving a large block of memory back to the
// system.
//
// Freeing a hundred megabytes takes milliseconds, and a worker that did so in one piece would keep
// urgent work waiting. So the owner of the memory describes the work as a `Cleanup` that advances
// in short pieces, and hands it to the executor whose work the thread is doing. The workers run the
// pieces when they are idle, and between the tiles of work that is not urgent.
#pragma once

#include "weft/core/detail/non_copyable.hpp"
#include "weft/platform/clock.hpp"

namespace weft::detail {

/// Work that is done in pieces, each no longer than a tile. The executor does not own it.
class Cleanup : NonCopyable {
 public:
  /// Does one piece, and returns when the next is due. One thread calls it at a time.
  ///
  /// It returns `never` once it has finished. The executor does not touch it after that, so it may
  /// have destroyed itself. An executor that shuts down calls it with `never` as the time until it
  /// has finished, and so it must then stop waiting for later times.
  virtual TimePoint advance(TimePoint now) noexcept = 0;

 protected:
  ~Cleanup() = default;

 private:
  friend class CleanupQueue;
  Cleanup* next_ = nullptr;
  TimePoint due_;
};

/// The interface through which an executor accepts cleanups.
class CleanupSink : NonCopyable {
 public:
  /// Returns false if the executor has stopped.
  virtual bool try_add(Cleanup& cleanup, TimePoint due) noexcept = 0;

  /// The sink of the executor whose work this thread is doing, or null.
  [[gnu::visibility("default")]] static inline thread_local CleanupSink* current = nullptr;

 protected:
  ~CleanupSink() = default;
};

/// Has the workers run `cleanup` from `due` on. It neither allocates nor waits. Returns false if
/// this thread is not doing an executor's work: the caller then keeps no worker waiting, and can do
/// the work itself.
inline bool try_defer(Cleanup& cleanup, TimePoint due = {}) noexcept {
  return CleanupSink::current != nullptr && CleanupSink::current->try_add(cleanup, due);
}

}  // namespace weft::detail
