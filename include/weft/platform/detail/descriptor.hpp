// An owned file descriptor, and the error for a system call that failed.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "weft/core/error.hpp"

namespace weft::detail {

/// Throws a `system` error made of `parts` and the meaning of `errno`.
template <class... Parts>
[[noreturn]] void fail_errno(const Parts&... parts) {
  const int error = errno;
  throw Error(ErrorKind::system, cat(parts..., ": ", std::generic_category().message(error)));
}

class Descriptor {
 public:
  Descriptor() noexcept = default;

  /// Takes over `number`. A negative one means none.
  explicit Descriptor(int number) noexcept : number_(number) {}

  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}

  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }

  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  explicit operator bool() const noexcept { return number_ >= 0; }
  [[nodiscard]] int get() const noexcept { return number_; }
  int release() noexcept { return std::exchange(number_, -1); }

 private:
  int number_ = -1;
};

}  // namespace weft::detail
