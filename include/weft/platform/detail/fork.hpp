// Tells an object whether it is a copy in a forked child, where its threads do not exist. A
// `pthread_atfork` handler counts the forks, so asking takes one load and no system call.
#pragma once

#include <pthread.h>

#include <atomic>
#include <new>

namespace weft::detail {

class ForkDetector {
 public:
  ForkDetector() {
    // A function-local static would take a lock, and a child that is forked while that is held
    // would wait for ever. With a flag, two threads may both register the handler. Each fork then
    // counts twice, which does no harm.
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

  /// Each shared library with hidden symbols has its own `forks`. An object must always read the
  /// one of the library that made it.
  const std::atomic<unsigned>* forks_ = &forks;
  unsigned born_ = forks.load(std::memory_order_relaxed);
};

}  // namespace weft::detail
