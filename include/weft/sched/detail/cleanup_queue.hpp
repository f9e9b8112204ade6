// The cleanups that one executor's workers have yet to finish, in the order in which they are due.
#pragma once

#include <algorithm>
#include <atomic>

#include "weft/sched/detail/cleanup.hpp"
#include "weft/sched/detail/tuning.hpp"
#include "weft/sched/priority.hpp"
#include "weft/sync/detail/mutex.hpp"

namespace weft::detail {

/// Thread-safe. No lock is held while a cleanup runs.
class CleanupQueue {
 public:
  /// Returns false once it is closed.
  bool try_add(Cleanup& cleanup, TimePoint due, TimePoint now) noexcept {
    const Lock lock(mutex_);
    if (closed_) return false;
    insert(cleanup, due, now);
    return true;
  }

  /// The time from which a piece is due, or `never`. It is sequentially consistent with the counts
  /// in `Parking`, so a worker that goes to sleep either sees a new cleanup or is woken for it.
  [[nodiscard]] TimePoint next_due() const noexcept { return next_due_.load(); }

  /// Whether a thread that has work at `level` should run a piece first.
  [[nodiscard]] bool is_due(Priority level, TimePoint now) const noexcept {
    return next_due() <= (level == Priority::high ? now - tuning::longest_cleanup_wait : now);
  }

  /// Runs one piece, if one is due.
  void run_piece(TimePoint now) noexcept {
    Cleanup* const cleanup = take(now);
    if (cleanup == nullptr) return;
    const TimePoint due = cleanup->advance(now);
    const Lock lock(mutex_);
    if (due != never) insert(*cleanup, due, now);
    if (first_ == nullptr || first_->due_ > now) publish();
  }

  /// Finishes all cleanups, whenever they are due, and takes no more. The workers have stopped.
  void close() noexcept {
    {
      const Lock lock(mutex_);
      closed_ = true;
    }
    while (Cleanup* const cleanup = take(never)) {
      while (cleanup->advance(never) != never) {
      }
    }
  }

 private:
  /// Keeps the list sorted by due time. Cleanups that are already due go to the front, which needs
  /// no search however many there are.
  void insert(Cleanup& cleanup, TimePoint due, TimePoint now) noexcept {
    cleanup.due_ = due <= now ? TimePoint{} : due;
    Cleanup** link = &first_;
    while (*link != nullptr && (*link)->due_ < cleanup.due_) link = &(*link)->next_;
    cleanup.next_ = *link;
    *link = &cleanup;
    // `next_due_` only moves back here. While there are pieces due, it keeps the time at which the
    // first became due, so `is_due` can tell how long they have waited.
    if (const TimePoint from = std::max(due, now); from < next_due()) next_due_.store(from);
  }

  Cleanup* take(TimePoint now) noexcept {
    const Lock lock(mutex_);
    Cleanup* const cleanup = first_;
    if (cleanup == nullptr || cleanup->due_ > now) {
      publish();
      return nullptr;
    }
    first_ = cleanup->next_;
    return cleanup;
  }

  void publish() noexcept { next_due_.store(first_ != nullptr ? first_->due_ : never); }

  std::atomic<TimePoint> next_due_{never};
  Mutex mutex_;
  Cleanup* first_ = nullptr;
  bool closed_ = false;
};

}  // namespace weft::detail
