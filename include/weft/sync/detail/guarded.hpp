// A value behind a lock that a forked child can still take.
//
// A child has only the thread that called `fork`. If another thread held a lock at that moment,
// nobody will ever release it, and the value behind it may be half changed. The first thread of the
// child to come here finds that out, takes the lock over and starts afresh with a new value. The
// old one is left as it is, since it is not safe to destroy. So this suits caches and lists of
// spares, whose contents can be made again.
#pragma once

#include <sched.h>

#include <atomic>
#include <memory>

#include "weft/core/detail/non_copyable.hpp"
#include "weft/platform/detail/fork.hpp"
#include "weft/sync/detail/mutex.hpp"

namespace weft::detail {

/// Making a `T` neither allocates nor throws.
template <class T>
class Guarded {
 public:
  /// Holds the lock for as long as it lives.
  class Access : NonCopyable {
   public:
    explicit Access(Guarded& guarded) noexcept : guarded_(&guarded) { guarded.acquire(); }
    ~Access() { guarded_->mutex_.unlock(); }

    T& operator*() const noexcept { return guarded_->value_; }
    T* operator->() const noexcept { return &guarded_->value_; }

   private:
    Guarded* guarded_;
  };

  Guarded() = default;
  Guarded(const Guarded&) = delete;
  Guarded& operator=(const Guarded&) = delete;

  /// A child must not destroy a half changed value either.
  ~Guarded() {
    if (checked_.load(std::memory_order_relaxed) != fork_.generation()) acquire_after_fork();
  }

  [[nodiscard]] Access lock() noexcept { return Access(*this); }

 private:
  void acquire() noexcept {
    // Pairs with the release in `acquire_after_fork`.
    if (checked_.load(std::memory_order_acquire) == fork_.generation()) {
      mutex_.lock();
    } else {
      acquire_after_fork();
    }
  }

  [[gnu::noinline]] void acquire_after_fork() noexcept {
    const unsigned generation = fork_.generation();
    // One thread of the child checks the lock, and any others wait for it.
    if (claimed_.exchange(generation, std::memory_order_relaxed) == generation) {
      while (checked_.load(std::memory_order_acquire) != generation) sched_yield();
      mutex_.lock();
      return;
    }
    // No thread of this process has had the lock yet, so a holder is one of the parent's.
    if (!mutex_.try_lock()) std::construct_at(&value_);
    checked_.store(generation, std::memory_order_release);
  }

  Mutex mutex_;
  ForkDetector fork_;
  std::atomic<unsigned> claimed_{0};  ///< The last fork generation whose check has begun.
  std::atomic<unsigned> checked_{0};  ///< The last whose check has finished.
  T value_{};
};

}  // namespace weft::detail
