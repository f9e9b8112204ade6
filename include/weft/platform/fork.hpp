// Tells an object that it is a copy in a forked child, where its threads do not exist.
#pragma once

#include <pthread.h>

#include <atomic>

#include "weft/core/error.hpp"

namespace weft::detail {

class ForkDetector {
 public:
  ForkDetector() {
    [[maybe_unused]] static const bool watching = [] {
      if (pthread_atfork(nullptr, nullptr, [] { ++forks; }) != 0) throw std::bad_alloc();
      return true;
    }();
  }

  [[nodiscard]] bool in_child() const noexcept {
    return forks.load(std::memory_order_relaxed) != born_;
  }

 private:
  static inline std::atomic<unsigned> forks{0};

  unsigned born_ = forks.load(std::memory_order_relaxed);
};

}  // namespace weft::detail
