// Makes the process run out of memory, threads or descriptors at each possible point in turn.
#pragma once

#include <cstdint>
#include <functional>

#include "weft/core/arithmetic.hpp"

namespace weft::test {

enum class Scarce : std::uint8_t {
  one_allocation,  ///< One `operator new` fails, on whichever thread.
  memory,          ///< That one and all later ones fail.
  one_thread,      ///< One `pthread_create` fails.
  descriptors,     ///< RLIMIT_NOFILE is low.
};

class Shortage {
 public:
  Shortage(Scarce what, Index granted) noexcept : what_(what), granted_(granted) {}

  /// Runs `action` with only so much of the resource, and returns whether it threw. Any exception
  /// but `std::bad_alloc` or a `system` Error passes through. Assertions allocate, so make them
  /// afterwards. Call it once.
  bool refuses(const std::function<void()>& action);

  /// Whether anything was denied. A lack of descriptors shows only if `action` throws.
  [[nodiscard]] bool has_struck() const noexcept { return has_struck_; }

 private:
  Scarce what_;
  Index granted_;
  bool has_struck_ = false;
};

/// Runs `trial` with a shortage after 0, 1, 2... grants, until one does not strike, and checks that
/// no trial leaves a block of memory or a descriptor behind. Returns how many struck.
Index at_each_step(Scarce what, const std::function<void(Shortage&)>& trial);

}  // namespace weft::test
