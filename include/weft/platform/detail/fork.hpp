// Tells an object that it is a copy in a forked child, where its threads do not exist.
#pragma once

#include <pthread.h>

#include <atomic>

#include "weft/core/error.hpp"

namespace weft::detail {

class ForkDetector {
 public:
  ForkDetector() {
    // Not a guarded static: a child that is forked during the guard would wait for it for ever. If
    // two threads both register, each fork counts twice, which does no harm.
    if (is_watching.load(std::memory_order_acquire)) return;
    if (pthread_atfork(nullptr, nullptr, [] { ++forks; }) != 0) throw std::bad_alloc();
    is_watching.store(true, std::memory_order_release);
  }

  /// Zero in the process that made this object, and greater in each child than in its parent.
  [[nodiscard]] unsigned generation() const noexcept {
    return forks_->load(std::memory_order_relaxed) - born_;
  }

  [[nodiscard]] bool in_child() const noexcept { return generation() != 0; }

 private:
  static inline std::atomic<unsigned> forks{0};
  static inline std::atomic<bool> is_watching{false};

  /// Each library with hidden symbols has a counter of its own, so an object keeps to its maker's.
  const std::atomic<unsigned>* forks_ = &forks;
  unsigned born_ = forks.load(std::memory_order_relaxed);
};

}  // namespace weft::detail
