// The sources of one executor (see sched/source.hpp). One worker at a time polls them all. The set
// also counts the workers that are awake, to tell the sources when nobody is polling.
#pragma once

#include <atomic>
#include <vector>

#include "weft/core/detail/aligned_buffer.hpp"
#include "weft/sched/source.hpp"
#include "weft/sync/detail/mutex.hpp"

namespace weft::detail {

class SourceSet {
 public:
  explicit SourceSet(unsigned workers) noexcept : awake_(workers) {}

  /// Whether this thread is inside a source, which submits on behalf of another thread.
  static inline thread_local bool is_polling = false;

  void attach(Source& source) {
    const Lock lock(mutex_);
    sources_.push_back(&source);
    any_.store(true, std::memory_order_relaxed);
    source.set_polled(awake_ > 0);
  }

  void detach(Source& source) noexcept {
    const Lock lock(mutex_);
    std::erase(sources_, &source);
    any_.store(!sources_.empty(), std::memory_order_relaxed);
  }

  /// Returns whether a source wants an idle worker to stay awake. Skips if another is polling.
  bool poll() noexcept {
    if (!any_.load(std::memory_order_relaxed) || !mutex_.try_lock()) return false;
    const bool active = poll_each();
    mutex_.unlock();
    return active;
  }

  /// Polls even if that means waiting for another thread to finish its poll.
  void poll_exclusively() noexcept {
    const Lock lock(mutex_);
    poll_each();
  }

  /// Call it before a worker sleeps. The last worker tells the sources, and then polls once more
  /// for what arrived in between. If it returns true, the worker should not sleep after all. Either
  /// way, call `resume` next.
  bool pause() noexcept {
    const Lock lock(mutex_);
    WEFT_ASSERT(awake_ > 0);
    if (--awake_ > 0) return false;
    for (Source* source : sources_) source->set_polled(false);
    return poll_each();
  }

  void resume() noexcept {
    const Lock lock(mutex_);
    if (awake_++ > 0) return;
    for (Source* source : sources_) source->set_polled(true);
  }

 private:
  bool poll_each() noexcept {
    bool active = false;
    is_polling = true;
    for (Source* source : sources_) active = source->poll() || active;
    is_polling = false;
    return active;
  }

  std::atomic<bool> any_{false};
  alignas(cache_line) Mutex mutex_;
  std::vector<Source*> sources_;
  unsigned awake_;
};

}  // namespace weft::detail
